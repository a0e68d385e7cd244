#!/usr/bin/env bats
# The alert rules, and the dashboard on a Prometheus that scrapes sliceward and holds the demo's
# generated telemetry.

load helper
load chart

setup_file() {
    cluster_create
    # Prometheus drops scrapes that are older than its blocks, so these end now and are looked back at.
    HOURS_AHEAD=0 workload_telemetry <"$ROOT/manifests/demo/workloads.txt" | load_telemetry
    render --set monitoring.alerts.enabled=true,monitoring.dashboard.enabled=true,monitoring.serviceMonitor.enabled=true |
        kubectl label --local -o json -f - a=b >"$CLUSTER/objects.json"
    jq 'select(.kind == "PrometheusRule").spec' "$CLUSTER/objects.json" >"$CLUSTER/alerts.yaml"
    jq -r '.data["sliceward.json"] // empty' "$CLUSTER/objects.json" >"$CLUSTER/dashboard.json"

    cat >"$CLUSTER/prometheus.yaml" <<YAML
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alerts.yaml]
scrape_configs: [{job_name: sliceward, static_configs: [{targets: ["127.0.0.1:$(port sliceward-ops)"]}]}]
YAML
    start prometheus "$CLUSTER/bin/prometheus" --config.file "$CLUSTER/prometheus.yaml" --query.lookback-delta 30m \
        --storage.tsdb.path "$CLUSTER/tsdb" --web.listen-address "127.0.0.1:$(port prometheus)"
    wait_until_up prometheus "$(prometheus_url)/-/ready"

    start_control_plane
    {
        namespace research
        namespace checkout '{"environment": "production"}'
        demo_nodes
        workload_pods <"$ROOT/manifests/demo/workloads.txt"
        gpu_pod checkout waiting 1
    } | create
    start_sliceward --config "$ROOT/manifests/examples/prices.yaml" --prometheus-url "$(prometheus_url)" \
        --client-ca "$CLUSTER/ca.crt"
    CERTIFICATE_DAYS=10 issue_certificate client /CN=kube-scheduler extendedKeyUsage=clientAuth
    gpu_pod research new 1 | jq '{Pod: ., NodeNames: ["l4-1"]}' |
        post /filter --fail --cert "$CLUSTER/client.crt" --key "$CLUSTER/client.key"
}

# Sends one review of each kind that the metrics count.
send_reviews() {
    local review
    review=$(gpu_pod checkout new 1 | jq '{request: {uid: "u", namespace: "checkout", object: .}}')
    post /mutate <<<"$review"
    post /validate <<<"$review"
    post /validate <<<'{"request": {"uid": "u", "namespace": "checkout", "kind": {"kind": "Binding"},
        "object": {"metadata": {"name": "waiting"}, "target": {"name": "l4-1"}}}}'
}

# has_data QUERY
has_data() {
    send_reviews >/dev/null
    curl -fsS "$(prometheus_url)/api/v1/query" --data-urlencode "query=$1" | satisfies 'any(.data.result[]; .value[1] != "NaN")'
}

rule_health() { curl -fsS "$(prometheus_url)/api/v1/rules" | jq -c '[.data.groups[].rules[] | .lastError // .health] | unique'; }

@test "each alert fires when it should, and not otherwise" {
    local alerts alert
    cp "$BATS_TEST_DIRNAME/alerts-test.yaml" "$CLUSTER"
    "$CLUSTER/bin/promtool" check rules "$CLUSTER/alerts.yaml"
    "$CLUSTER/bin/promtool" test rules "$CLUSTER/alerts-test.yaml"
    alerts=$(jq -r '.groups[].rules[].alert // empty' "$CLUSTER/alerts.yaml" | grep .)
    for alert in $alerts; do
        grep -q "alertname: $alert" "$CLUSTER/alerts-test.yaml"
        grep -q "\`$alert\`" "$ROOT/docs/operations.md"
    done
}

@test "every query of the dashboard has data" {
    local queries query
    mapfile -t queries < <(jq -r '.panels[].targets[]?.expr | sub("\\$__rate_interval"; "1m")' "$CLUSTER/dashboard.json")
    ((${#queries[@]} >= 20))
    for query in "${queries[@]}"; do
        wait_for "$query" has_data "$query"
    done
    # The two pods on l4-3 each report their GPU's load of about 10%.
    has_data "($(grep -m 1 GPU_UTIL < <(printf '%s\n' "${queries[@]}"))) < 12 and on (node) label_replace(vector(1), \"node\", \"l4-3\", \"\", \"\")"
}

@test "the alerts read metrics that sliceward exports, and every rule can be evaluated" {
    local names name
    names=$(jq -r '.groups[].rules[].expr' "$CLUSTER/alerts.yaml" | grep -oP '(?<!:)sliceward_\w+' | sort -u)
    for name in $names; do
        wait_for "$name" has_data "$name"
    done
    wait_for "the records" has_data 'gpu:sliceward_memory_used:mib{node="a100-mig"} and gpu:sliceward_memory_free:mib'
    wait_for "every rule to be evaluated" prints '["ok"]' rule_health
}

@test "doctor tells when the certificate that the scheduler showed expires" {
    local expiry
    expiry=$(date +%s -d "$(openssl x509 -in "$CLUSTER/client.crt" -noout -enddate | cut -d= -f2)")
    wait_for "the metric" has_data "sliceward_client_certificate_expiry_timestamp_seconds == $expiry"
    run "$SLICEWARD" doctor --kubeconfig "$CLUSTER/admin.kubeconfig" --prometheus-url "$(prometheus_url)"
    contains "$output" "The scheduler's client certificate expires in"
    lacks "$output" "has stopped calling"
}

@test "the ServiceMonitor selects the Service, and its port of metrics" {
    jq -es '(.[] | select(.kind == "ServiceMonitor").spec) as $monitor | .[] | select(.kind == "Service")
        | (.metadata.labels | contains($monitor.selector.matchLabels))
        and any(.spec.ports[]; .name == $monitor.endpoints[0].port and .targetPort == "metrics")' "$CLUSTER/objects.json"
}
