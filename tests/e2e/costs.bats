#!/usr/bin/env bats
# The past stays fixed: what sliceward and kube-state-metrics recorded, in a real Prometheus, which
# also scrapes sliceward as the chart's ServiceMonitor says.

load helper
load chart

# span SERIES VALUE FROM TO: a sample every 30 s, between those seconds before $END.
span() { seq $((END - $3 + 10)) 30 $((END - $4)) | awk -v series="$1" -v value="$2" '{ print series, value, $1 }'; }

# ran NAME NODE RESOURCE FROM TO LISTED-TO: a pod, as two jobs have scraped it from kube-state-metrics.
ran() {
    local job pod
    for job in a b; do
        pod="job=\"$job\",namespace=\"lab\",pod=\"$1\",uid=\"$1\""
        span "kube_pod_container_resource_requests{$pod,container=\"main\",node=\"$2\",resource=\"$3\"}" 1 "$4" "$6"
        span "kube_pod_start_time{$pod}" $((END - $4)) "$4" "$6"
        span "kube_pod_completion_time{$pod}" $((END - $5)) "$5" "$6"
        span "kube_pod_owner{$pod,owner_kind=\"Job\",owner_name=\"$1\",owner_is_controller=\"true\"}" 1 "$4" "$6"
        span "kube_pod_labels{$pod,label_example_com_cost_center=\"$1\"}" 1 "$4" "$6"
    done
}

# In the four hours before $END, "recorded" was whole at $2 for one hour and shared at $4 for the next.
# Only kube-state-metrics knew "spot", which had two GPUs for one hour. Both are gone.
history() {
    local instance node
    for instance in a b; do
        node="instance=\"$instance\",node=\"recorded\""
        span "sliceward_node_gpus{$node,model=\"NVIDIA-L4\",pool=\"p\"}" 1 14400 7200
        span "sliceward_node_hourly_price_usd{$node}" 2 14400 10800
        span "sliceward_node_hourly_price_usd{$node}" 4 10800 7200
        span "sliceward_node_gpu_replicas{$node,resource=\"nvidia.com/gpu\",sharing=\"none\"}" 1 14400 10800
        span "sliceward_node_gpu_replicas{$node,resource=\"nvidia.com/gpu\",sharing=\"mps\"}" 4 10800 7200
    done
    span 'kube_node_status_capacity{node="spot",resource="nvidia_com_gpu"}' 2 7200 3600
    span 'kube_node_labels{node="spot",label_node_kubernetes_io_instance_type="small",label_eks_amazonaws_com_capacity_type="SPOT"}' 1 7200 3600
    # Earlier, OpenCost priced three nodes for an hour. It knew no real price for "owned", and saw no GPU on "blind".
    for node in priced owned blind; do
        span "kube_node_status_capacity{node=\"$node\",resource=\"nvidia_com_gpu\"}" 1 36000 32400
        span "node_total_hourly_cost{node=\"$node\"}" 7 36000 32400
    done
    span 'node_gpu_hourly_cost{node="priced"}' 6 36000 32400
    span 'node_gpu_hourly_cost{node="owned"}' 0.95 36000 32400
    span 'node_gpu_count{node="blind"}' 0 36000 32400
    span 'kube_node_labels{node="priced",label_node_kubernetes_io_instance_type="p3.2xlarge"}' 1 36000 32400
    span 'kube_node_labels{node="blind",label_node_kubernetes_io_instance_type="g4dn.2xlarge"}' 1 36000 32400
    ran whole recorded nvidia_com_gpu 14400 12600 12000
    ran replica recorded nvidia_com_gpu 10800 7200 7000
    ran short spot nvidia_com_gpu 7000 6964 6900
    ran deleted spot nvidia_com_gpu 6000 5640 5640
}

setup_file() {
    cluster_create
    export END=$((($(date +%s) - 3 * 3600) / 300 * 300))
    history | sort -s -k 1,1 | load_telemetry
    echo 'prices: {instanceTypes: {small: {onDemand: 30, spot: 20}}}' >"$CLUSTER/config.yaml"
    render --set monitoring.serviceMonitor.enabled=true --show-only templates/monitoring.yaml |
        kubectl label --local -o json -f - a=b >"$CLUSTER/objects.json"

    start_control_plane
    {
        namespace sliceward
        jq 'select(.kind != "ServiceMonitor")' "$CLUSTER/objects.json"
        gpu_node shared time-slicing NVIDIA-L4 1 23034 small
        gpu_node unpriced whole
    } | create
    # No controller runs here to fill in the Secret, so this asks for a token of the same account.
    kubectl -n sliceward create token "$(scraper_account)" >"$CLUSTER/scraper.token"
    start_sliceward --config "$CLUSTER/config.yaml"
    PROMETHEUS_CONFIG=$(endpoint | jq --arg folder "$CLUSTER" --arg target "127.0.0.1:$(port sliceward)" '
        {scrape_configs: [{job_name: "nodes", scrape_interval: "1s", metrics_path: .path, scheme, honor_labels: .honorLabels,
            authorization: {credentials_file: "\($folder)/scraper.token"}, tls_config: {ca_file: "\($folder)/ca.crt"},
            static_configs: [{targets: [$target]}]}]}') start_prometheus
}

endpoint() { jq 'select(.kind == "ServiceMonitor").spec.endpoints[] | select(.port == "https")' "$CLUSTER/objects.json"; }

scraper_account() {
    jq -r --arg secret "$(endpoint | jq -r .authorization.credentials.name)" \
        'select(.kind == "Secret" and .metadata.name == $secret).metadata.annotations["kubernetes.io/service-account.name"]' "$CLUSTER/objects.json"
}

# ask JQ-FILTER REPORT [FLAG...]
ask() {
    "$SLICEWARD" report "${@:2}" -o json --kubeconfig "$CLUSTER/admin.kubeconfig" --config "$CLUSTER/config.yaml" \
        --prometheus-url "$(prometheus_url)" 2>>"$CLUSTER/report.log" | jq -c "$1"
}
ask_past() { ask "$@" --window 4h --at "$(date -u -d "@$END" +%FT%TZ)"; }

scrape() { curl -sS --cacert "$CLUSTER/ca.crt" "${@:2}" "$(sliceward_url)$1"; }

@test "nodes and pods that are gone are billed as they were, once, and keep their labels" {
    equals "$(ask_past '[.billUSD, .gpuHoursBySource, (.items | map({(.name): .costUSD}) | add)]' chargeback --by-label example.com/costCenter)" \
        '[26,{"sliceward":2,"kubeStateMetrics":2,"presentNodes":0,"series":0},{"deleted":0.99,"replica":1,"short":0.1,"whole":1,"unallocated":22.91}]'
    equals "$(ask_past '.items | map({("\(.kind)/\(.name)"): .gpu.windowCostUSD}) | add' workloads)" \
        '{"Job/deleted":0.99,"Job/replica":1,"Job/short":0.1,"Job/whole":1}'
    equals "$(ask_past '.idleByModel | map([.model, .idleGPUHours])' nodes)" '[["unknown",1.89],["L4",1.25]]'
}

@test "OpenCost's real prices come before list prices, and the output names both" {
    equals "$(ask '[.billUSD, .priceSources[-2:]]' chargeback --window 2h --at "$(date -u -d "@$((END - 30000))" +%FT%TZ)")" \
        '[7.75,["OpenCost","AWS list prices (us-east-1, on demand, 2026-07-20)"]]'
}

@test "the chart's token reads the nodes' metrics and nothing else, and the open port names no node" {
    local token=(--oauth2-bearer "$(<"$CLUSTER/scraper.token")") metrics
    metrics=$(scrape /v1/nodes/metrics "${token[@]}")
    "$CLUSTER/bin/promtool" check metrics <<<"$metrics"
    contains "$metrics" 'sliceward_node_hourly_price_usd{node="shared"} 30'
    contains "$metrics" 'sliceward_node_gpu_replicas{node="shared",resource="nvidia.com/gpu",mig_profile="",sharing="time-slicing"} 4'
    lacks "$metrics" 'usd{node="unpriced"}'
    equals "$(scrape /v1/nodes "${token[@]}" -o /dev/null -w '%{http_code}')" 403
    equals "$(scrape /v1/nodes/metrics -o /dev/null -w '%{http_code}')" 401
    lacks "$(curl -fsS "$(ops_url)/metrics")" 'node="'
}

@test "a node that Prometheus has scraped stays in the bill once it is deleted" {
    wait_for "a scrape" prints true ask '.gpuHoursBySource.sliceward > 0' chargeback --window 1h
    kubectl delete node shared
    equals "$(ask '.billUSD >= 2.5 and .estimatedBillUSD == 0' chargeback --window 1h)" true
}
