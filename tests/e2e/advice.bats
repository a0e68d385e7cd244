#!/usr/bin/env bats
# These tests follow generated telemetry from a real Prometheus to scores, objects and annotations.

load helper

setup_file() {
    cluster_create
    {
        grep -v l4-1 "$ROOT/manifests/demo/workloads.txt" | workload_telemetry
        grep l4-1 "$ROOT/manifests/demo/workloads.txt" | HONOR_LABELS=yes workload_telemetry
        # The exporter puts its own pod's name on the series of a GPU that no pod holds.
        echo 'gpu-operator nvidia-dcgm-exporter a100-1 7 - 0 0 81920' | HONOR_LABELS=yes workload_telemetry
        spike
    } | load_telemetry
    # This limit is too low for a day of these series, so the reads must be split.
    start_prometheus --query.max-samples 3000
    start_control_plane
    {
        namespace research
        namespace checkout '{"environment": "production"}'
        demo_nodes
        gpu_node silent whole
        gpu_pod research unseen 1 '.spec.nodeName = "silent"'
        gpu_node cpu whole | jq 'del(.metadata.labels, .status)'
        workload_pods <"$ROOT/manifests/demo/workloads.txt"
    } | create
    start_sliceward --prometheus-url "$(prometheus_url)"
}

# Prints one sample of high memory, a day ago and between the ends of two steps.
spike() {
    local now reading
    now=$(date +%s)
    for reading in USED=30000 FREE=51920; do
        printf 'DCGM_FI_DEV_FB_%s{Hostname="a100-1",UUID="GPU-a100-1-0",namespace="research",pod="%s"} %d %d\n' \
            "${reading%=*}" "$(deployment_pod_name embedder)" "${reading#*=}" $((now - now % 300 - 86400 + 17))
    done
}

annotation() { kubectl get "${@:2}" -o "jsonpath={.metadata.annotations.sliceward\.io/gpu-$1}"; }
twin() { kubectl get nts "$1" -o json | jq -cr ".status | $2"; }
profile() { kubectl -n research get wp "$1" -o json | jq -cr ".status.gpu | $2"; }
promql() { curl -fsS "$(prometheus_url)/api/v1/query" --data-urlencode "query=$1" | jq -r '.data.result[0].value[1]'; }
is_near() { jq -en "($1 - $2) | fabs < 0.05" || { say "$1 is not near $2" && return 1; }; }

# Counts the writes that the API server has received for the kinds that sliceward publishes to.
writes() {
    kubectl get --raw /metrics | awk '/^apiserver_request_total.*resource="(nodes|pods|nodetwins|workloadprofiles)"/ &&
        !/verb="(GET|LIST|WATCH)"/ { sum += $NF } END { print sum }'
}

@test "missing CRDs stop nothing else, and are named once" {
    wait_for "the node's advice" mentions "Use MIG: 2 x 3g.40gb on all but 2 of the GPUs, 12 slices in all." annotation advice node a100-1
    wait_for "the pod's advice" mentions "Idle: " annotation advice -n research pod "$(deployment_pod_name notebook)"
    equals "$(grep -c 'no nodetwins are published until their CRD exists' "$CLUSTER/sliceward.log")" 1
}

@test "eight A100s with mostly medium workloads are advised slices of half a GPU" {
    install_crds
    wait_for "the NodeTwin" prints '["mig","3g.40gb",2,16]' twin a100-1 '.gpuSlicingRecommendation | [.mode, .sliceType, .slicesPerGPU, .totalSlices]'
    equals "$(twin a100-1 '[.gpuSlicingRecommendation.displaced[].name]')" '["fraud-model","fine-tune"]'
    equals "$(twin a100-1 '.hardware | [.count, .memoryBytes, .sharing, .slicing.modes]')" '[8,85899345920,"none",["mig","time-slicing"]]'
}

@test "a node without telemetry gets no advice, and a node without GPUs no NodeTwin" {
    wait_for "the NodeTwin" prints '[null,"NoSeries","NoData"]' twin silent '[.gpuSlicingRecommendation.mode, .conditions[].reason]'
    prints "" kubectl get nts cpu --ignore-not-found
    prints "" annotation advice node cpu
}

@test "a workload's figures match PromQL" {
    local series
    series="DCGM_FI_DEV_GPU_UTIL{exported_pod=\"$(deployment_pod_name embedder)\"}[7d]"
    wait_for "the profile" prints '["under-used","medium",1]' profile deployment-embedder '[.status, .intensity, .gpus]'
    is_near "$(profile deployment-embedder .utilizationP95)" "$(promql "quantile_over_time(0.95, $series)")"
    is_near "$(profile deployment-embedder .utilizationAvg)" "$(promql "avg_over_time($series)")"
    equals "$(profile deployment-embedder '[.memoryUsedP95Bytes, .memoryUsedPeakBytes, .memoryTotalBytes] | map(. / 1048576)')" '[21000,30000,81920]'
    (($(profile deployment-embedder .samples) >= 2015))
}

@test "plain pod labels, shared GPUs and MIG slices are all read" {
    wait_for "pod labels" prints '["high",true]' profile deployment-renderer '[.intensity, .upperBound]'
    wait_for "a slice" prints '["under-used","1g.10gb",20]' profile deployment-spell-check '[.status, .migProfile, (.utilizationAvg | round)]'
}

# The report also lists workloads that are known only from their series. Those get no WorkloadProfile.
@test "the exporter's own pod is not taken for a workload" {
    run -0 --separate-stderr "$SLICEWARD" report workloads -o json --window 2h \
        --kubeconfig "$CLUSTER/admin.kubeconfig" --prometheus-url "$(prometheus_url)"
    equals "$(jq -c '[.items[].namespace] | unique' <<<"$output")" '["checkout","research"]'
}

@test "the least loaded GPU scores highest, and gets the pod" {
    gpu_pod research new 1 '.spec.nodeSelector["nvidia.com/gpu.product"] = "NVIDIA-L4-SHARED"' >"$CLUSTER/pod.json"
    jq '{Pod: ., NodeNames: ["l4-1", "l4-2", "l4-3"]}' "$CLUSTER/pod.json" | post /prioritize |
        satisfies 'map(.Score) | 0 <= .[0] and .[0] < .[1] and .[1] < .[2] and .[2] <= 10'

    start_scheduler nodes
    create <"$CLUSTER/pod.json"
    wait_for "the pod" prints l4-3 node_of research new
    stop scheduler
}

@test "kubectl describe shows every line that is meant for people whole" {
    run -0 kubectl describe nodes
    contains "$output" "Keep whole GPUs for research/fine-tune"
    kubectl get nodes,pods -A -o json | satisfies '[.items[].metadata.annotations // {} | del(."sliceward.io/gpu-labels")[] | split("\n")[] | length] | length > 20 and max < 130'
}

@test "pods that cannot be written to hold up no others" {
    jq -n --arg url "$(sliceward_url)/missing" '{
        apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingWebhookConfiguration", metadata: {name: "broken"},
        webhooks: [{name: "broken.example.com", clientConfig: {url: $url}, admissionReviewVersions: ["v1"], sideEffects: "None",
            namespaceSelector: {matchLabels: {environment: "production"}},
            rules: [{apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["UPDATE"]}]}]}' | create
    wait_for "the webhook" mentions "failed calling webhook" kubectl -n checkout label pods --all --dry-run=server a=b
    { gpu_pod checkout stuck 1 '.spec.nodeName = "silent"' && gpu_pod research free 1 '.spec.nodeName = "silent"'; } | create
    wait_for "the other pod's annotation" mentions "No data" annotation usage -n research pod free

    kubectl delete validatingwebhookconfiguration broken
    kubectl -n checkout delete pod stuck
    kubectl -n research delete pod free
}

@test "objects and advice go with their node or workload" {
    kubectl -n research get wp/deployment-upscaler nts/l4-2
    mentions "No data" annotation usage -n research pod unseen
    kubectl -n research delete pod new "$(deployment_pod_name upscaler)"
    kubectl -n research patch pod unseen --subresource status --type merge -p '{"status": {"phase": "Succeeded"}}'
    kubectl delete node l4-2
    wait_for "the profile to go" mentions NotFound kubectl -n research get wp deployment-upscaler
    wait_for "the NodeTwin to go" mentions NotFound kubectl get nts l4-2
    wait_for "the finished pod's annotation to go" prints "" annotation usage -n research pod unseen
    wait_for "the empty node's advice" prints time-slicing twin silent .gpuSlicingRecommendation.mode
    wait_for "its annotation" mentions "Leave the node as it is" annotation advice node silent
    wait_for "the last profile" prints 0 profile pod-unseen .pods
}

# A write that we provoke, on the kind that is published last, shows that a full pass has run.
@test "a restart on an unchanged cluster writes nothing, and repairs only what was changed" {
    local before pod
    pod=$(deployment_pod_name notebook)
    stop_sliceward
    start_sliceward --prometheus-url "$(prometheus_url)"
    for _ in settle count; do
        before=$(writes)
        stop_sliceward
        kubectl -n research annotate pod "$pod" --overwrite sliceward.io/gpu-advice=edited
        start_sliceward --prometheus-url "$(prometheus_url)"
        wait_for "the repair" mentions "Idle: " annotation advice -n research pod "$pod"
    done
    equals "$(($(writes) - before))" 2
}

status_writes() { curl -fsS "$(ops_url)/metrics" | awk '/^sliceward_writes_total.*WorkloadProfile/ { sum += $NF } END { print sum }'; }
spoil() { kubectl -n research patch wp "$1" --subresource status --type merge -p '{"status": {"gpu": {"pods": 99}}}' >/dev/null; }

prunes_own() {
    kubectl -n research get wp deployment-embedder -o json | jq '.status.gpu.own = {method: "dedicated"}' |
        kubectl replace --dry-run=server --validate=false --subresource status -o json -f - | satisfies '.status.gpu.own == null'
}

# Each repair needs a pass over all the profiles, which would rewrite the others too.
@test "fields that an older CRD prunes are not written again and again" {
    local gpu=/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/gpu/properties profiles
    stop_sliceward
    kubectl patch crd workloadprofiles.sliceward.io --type json \
        -p "$(jq -n --arg gpu "$gpu" '[{op: "remove", path: ($gpu + ("/own", "/suggestions/items/properties/target"))}]')"
    wait_for "the older CRD" prunes_own
    profiles=$(kubectl delete wp -A --all --wait=false -o name | wc -l)
    start_sliceward --prometheus-url "$(prometheus_url)"
    wait_for "the profiles" prints "$profiles" status_writes
    grep -q 'older than this release, and drops .*status.gpu.suggestions.target' "$CLUSTER/sliceward.log"
    for _ in first second; do
        spoil deployment-embedder
        wait_for "the repair" prints 1 profile deployment-embedder .pods
    done
    wait_for "only the repairs to be counted" prints $((profiles + 2)) status_writes

    # The next write shows that the CRD was upgraded, and every profile then gets the fields.
    kubectl apply -f "$ROOT/manifests/crds/workloadprofiles.yaml"
    wait_for "the newer CRD" eval '! prunes_own'
    spoil deployment-embedder
    wait_for "another profile's own use" prints dedicated profile deployment-spell-check .own.method
}

@test "a restart without Prometheus keeps what is published, says so where nothing is, and the filter still works" {
    stop_sliceward
    stop prometheus
    kubectl delete nts a100-1
    kubectl annotate node a100-1 sliceward.io/gpu-advice- sliceward.io/gpu-usage-
    start_sliceward --prometheus-url "$(prometheus_url)"
    wait_for "the NodeTwin" prints '[null,"NoPrometheus","NoData"]' twin a100-1 '[.gpuSlicingRecommendation.mode, .conditions[].reason]'
    wait_for "the annotation" mentions "No data: Prometheus cannot be read" annotation advice node a100-1
    equals "$(twin l4-1 '.conditions[0].reason')" Current
    contains "$(annotation advice -n research pod "$(deployment_pod_name notebook)")" "Idle: "
    equals "$(gpu_pod checkout a 1 '{Pod: ., NodeNames: ["l4-1", "a100-1"]}' | post /filter | jq -c .NodeNames)" '["a100-1"]'

    start_prometheus
    wait_for "the advice to return" prints mig twin a100-1 .gpuSlicingRecommendation.mode
}
