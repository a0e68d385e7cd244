#!/usr/bin/env bats
# Two sliceward instances share a Lease, and the API server's audit log shows which of them wrote.
# The tests run in order.

load helper
load instances

setup_file() {
    cluster_create
    grep ' l4-1 ' "$ROOT/manifests/demo/workloads.txt" >"$CLUSTER/workloads.txt"
    workload_telemetry <"$CLUSTER/workloads.txt" | load_telemetry
    start_prometheus
    jq -n '{apiVersion: "audit.k8s.io/v1", kind: "Policy", omitStages: ["RequestReceived"], rules: [
        {level: "None", resources: [{group: "coordination.k8s.io"}]},
        {level: "Metadata", userGroups: ["instances"], verbs: ["create", "update", "patch", "delete"]}]}' >"$CLUSTER/audit.json"
    start_instances_cluster --audit-policy-file "$CLUSTER/audit.json" --audit-log-path "$CLUSTER/audit.log"
    install_crds
    {
        cut -d ' ' -f 1 "$CLUSTER/workloads.txt" | sort -u | while read -r name; do namespace "$name"; done
        demo_nodes | jq 'select(.metadata.name == "l4-1")'
        workload_pods <"$CLUSTER/workloads.txt"
    } | create
}

launch() {
    launch_instance "$1" --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key" --lease default/sliceward \
        --prometheus-url "$(prometheus_url)" --config "$ROOT/manifests/examples/prices.yaml" --log-format json "${@:2}"
}

lease() { kubectl get lease sliceward -o json | jq -r ".spec.$1"; }
readiness() { curl -s -o /dev/null -w '%{http_code}' "$(instance_ops "$1")/readyz"; }
b_has_validated() { (($(instance_metric b 'sliceward_requests_total{route="/validate",code="200"}') > 0)); }

# written_by INSTANCE: the name of the object, for each write.
written_by() { audit_events "select(.user.username == \"$1\").objectRef.name"; }

# publishes NODE: adds a node, and waits until everything has been published for it.
publishes() {
    gpu_node "$1" whole | create
    wait_for "a NodeTwin for $1" has_twin "$1"
    wait_for "an annotation on $1" mentions sliceward.io/ kubectl get node "$1" -o 'jsonpath={.metadata.annotations}'
}

@test "without permission for the Lease, an instance answers, writes nothing, and says what to grant" {
    launch a --shutdown-delay 1m
    wait_for_instances a
    wait_for "the advice" mentions "grant create on leases, and get and update on this one" instance_log a
    wait_for "the engine" prints 1 instance_metric a 'sliceward_node_telemetry{state="fresh"}'
    equals "$(instance_metric a sliceward_leader)" 0
    prints "" written_by a
}

@test "a quota that refuses the Lease is not taken for a missing permission" {
    kubectl create quota no-leases --hard count/leases.coordination.k8s.io=0
    kubectl patch quota no-leases --subresource status --type merge \
        -p '{"status": {"hard": {"count/leases.coordination.k8s.io": "0"}, "used": {"count/leases.coordination.k8s.io": "0"}}}'
    grant new-leases --verb create --resource leases
    grant own-lease --verb get,update --resource leases --resource-name sliceward
    wait_for "the refusal" mentions "exceeded quota" instance_log a
    equals "$(instance_log a | grep "exceeded quota" | jq -r .level)" warning
    kubectl delete quota no-leases
}

@test "only the holder writes" {
    wait_for "a leader" leads a
    contains "$(lease holderIdentity)" "$(uname -n)_"
    launch b
    wait_for_instances b
    wait_for "the engine" prints 1 instance_metric b 'sliceward_node_telemetry{state="fresh"}'
    publishes first
    contains "$(written_by a)" first
    prints "" written_by b
    equals "$(instance_metric b sliceward_leader)" 0
}

@test "the metrics pass promtool, and a follower's figures match the report" {
    local report series
    curl -fsS "$(instance_ops b)/metrics" | "$CLUSTER/bin/promtool" check metrics
    report=$("$SLICEWARD" report workloads -o json --kubeconfig "$CLUSTER/admin.kubeconfig" \
        --prometheus-url "$(prometheus_url)" --config "$ROOT/manifests/examples/prices.yaml")
    jq -en --argjson cost "$(instance_metric b sliceward_monthly_cost_usd)" \
        --argjson unused "$(instance_metric b sliceward_unused_monthly_cost_usd)" \
        'input | $cost > 0 and ([.items[].gpu.monthlyCostUSD] | add - $cost | fabs < 0.1) and
            ([.items[].gpu.unusedMonthlyCostUSD] | add - $unused | fabs < 1)' <<<"$report"
    for status in idle under-used ok no-data; do
        equals "$(instance_metric b "sliceward_workloads{status=\"$status\"}")" \
            "$(jq --arg status "$status" '[.items[] | select(.gpu.status == $status)] | length' <<<"$report")"
    done
    equals "$(instance_metric b 'sliceward_node_telemetry{state="no-series"}')" 2
    equals "$(instance_metric b "sliceward_build_info{version=\"$("$SLICEWARD" --version | cut -d ' ' -f 2)\"}")" 1
    for series in 'sliceward_cache_age_seconds{kind="Node"}' sliceward_telemetry_age_seconds; do
        instance_metric b "$series" | satisfies '. >= 0 and . < 600'
    done
}

@test "on SIGTERM the Lease is handed on, and no request is lost while clients move" {
    local bundle
    wait_for "the pods' annotations" prints "$(wc -l <"$CLUSTER/workloads.txt")" \
        jq -rs '[.[] | select(.objectRef.resource == "pods") | .objectRef.name] | unique | length' "$CLUSTER/audit.log"
    bundle=$(base64 -w0 "$CLUSTER/ca.crt")
    webhook_config Validating "$bundle" a | create
    wait_for "the API server to call it" is_validating
    start_traffic

    signal TERM a
    wait_for "readiness to fail" prints 503 readiness a
    wait_for "the release" mentions "released the Lease" instance_log a
    wait_for "the other to lead" leads b
    RESOURCE=nvidia.com/gpu.shared is_denied multi-replica default probe 2

    # As a Service would drop an endpoint that is not ready.
    webhook_config Validating "$bundle" b | kubectl replace -f -
    wait_for "the API server to move" b_has_validated
    more_traffic
    stop a TERM
    check_traffic

    equals "$(lease leaseTransitions)" 1
    publishes second
    equals "$(written_by b | sort -u)" second
}

@test "every line of the log is JSON" {
    stop_instances
    prints "" lease holderIdentity
    jq -es 'length > 5 and all(.level | IN("info", "warning", "error")) and all(.time | fromdate > 0) and all(.message)' \
        "$CLUSTER/a.log" "$CLUSTER/b.log"
    equals "$(grep -c 'grant create on leases' "$CLUSTER/a.log")" 1
}
