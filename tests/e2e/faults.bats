#!/usr/bin/env bats
# Each test causes one fault while every webhook is on and pods are being created. It starts a fresh
# sliceward instance, "a". faults.bash sets up the servers.

load helper
load instances
load faults

# Only the GPU pods' webhooks fail closed.
WHILE_SLICEWARD_IS_DOWN='^status 500 .* (good|forbidden)-.* failed calling webhook'

# With no watch cache for nodes, etcd's compaction expires their watches.
apiserver_flags() {
    printf '%s\n' --watch-cache-sizes=nodes#0 "--audit-policy-file=$CLUSTER/audit.json" "--audit-log-path=$CLUSTER/audit.log"
}

# Prometheus holds one node's series, and reads the other's from a second one, as Thanos does from
# a store. Without that one, it answers with a warning and what it has.
start_two_prometheuses() {
    echo 'dev stored whole-2 0 - 30 9000 23034' | tee "$CLUSTER/workloads.txt" | workload_telemetry | load_telemetry
    mv "$CLUSTER/tsdb" "$CLUSTER/store-tsdb"
    echo 'dev local whole-1 0 - 60 9000 23034' | tee -a "$CLUSTER/workloads.txt" | workload_telemetry | load_telemetry
    echo '{}' >"$CLUSTER/store.yaml"
    start store "$CLUSTER/bin/prometheus" --config.file "$CLUSTER/store.yaml" \
        --storage.tsdb.path "$CLUSTER/store-tsdb" --web.listen-address "127.0.0.1:$(port store)"
    PROMETHEUS_CONFIG="{remote_read: [{url: http://127.0.0.1:$(port remote)/api/v1/read, read_recent: true}]}"
    export PROMETHEUS_CONFIG
    start_prometheus
    wait_until_up store "http://127.0.0.1:$(port store)/-/ready"
}

setup_file() {
    local flags
    cluster_create
    start_two_prometheuses
    jq -n '{apiVersion: "audit.k8s.io/v1", kind: "Policy", omitStages: ["RequestReceived"],
        rules: [{level: "Metadata", userGroups: ["system:serviceaccounts:instances"]}]}' >"$CLUSTER/audit.json"
    mapfile -t flags < <(apiserver_flags)
    start_control_plane "${flags[@]}"
    install_crds
    create_accounts
    {
        namespace dev
        namespace prod
        large_node whole-1 whole
        large_node whole-2 whole
        large_node shared-1 time-slicing
        large_node shared-2 unlabelled
        workload_pods <"$CLUSTER/workloads.txt"
    } | create
    start_relay service sliceward
    start_relay api api
    start_relay metrics metrics
    start_relay remote remote
    register_webhook binding-guard
    register_webhook steering-webhook
    register_webhook validating-webhook
    start_shipped_scheduler
    prepare_stream
    prepare_probes
}

setup() {
    : | tee "$CLUSTER"/{a,b}.log
    echo $(($(wc -c <"$CLUSTER/audit.log") + 1)) >"$CLUSTER/audit.start"
    route service a
    route api apiserver
    route metrics prometheus
    route remote store
}

begin() {
    launch a
    wait_for "the API server to call it" probe guarded
    start_stream
    pods_keep_landing
}

teardown() {
    local status=0
    stop_stream || status=1
    [[ ${BATS_TEST_COMPLETED:-} ]] || grep -v ' info: \(warn\|deny\) ' "$CLUSTER"/[ab].log
    stop_instances || status=1
    kubectl delete pods -A -l round --wait=false >/dev/null || status=1
    return "$status"
}

# move_service INSTANCE: as when a Service drops the other endpoint.
move_service() {
    route service "$1"
    cut_connections service
}

# recreate OBJECT
recreate() { kubectl replace --force --wait=false -f - <<<"$1"; }

passes() { gpu_pod prod probe 1 "{Pod: ., NodeNames: [\"$1\"]}" | post /filter | jq -c .NodeNames; }

@test "the check fails for a misplaced pod, a wrong answer, a waiting pod and an instance that is behind" {
    begin
    gpu_pod kube-system exempt 2 '.metadata.labels = {round: "0", needs: "whole"} | .spec.nodeName = "shared-1"' | create
    run -1 none_is_misplaced
    contains "$output" "kube-system/exempt shared-1"

    kubectl label namespace dev environment=production
    kubectl label namespace prod pod-security.kubernetes.io/enforce=restricted
    wait_for "a good pod to be denied" mentions good-sharer all_replies_are_expected "$WHILE_SLICEWARD_IS_DOWN"
    wait_for "a plain pod to be blocked" mentions plain- all_replies_are_expected "$WHILE_SLICEWARD_IS_DOWN"
    kubectl label namespace dev environment-
    kubectl label namespace prod pod-security.kubernetes.io/enforce-
    stop_stream

    gpu_pod dev stuck 1 '.metadata.labels.round = "0" | .spec.schedulerName = "nobody"' | create
    WAIT_SECONDS=0 run -1 none_is_waiting
    contains "$output" dev/stuck

    wait_for "telemetry" has_telemetry_for a 2
    silence api
    WAIT_SECONDS=2 run ! is_current a
    contains "$output" "timed out waiting for the new node's NodeTwin"
    probe depart
}

@test "the API server is killed, and comes back" {
    local flags
    begin
    stop apiserver
    logs a "cannot watch nodes"
    curl -fsS "$(instance_ops a)/readyz"
    equals "$(passes shared-2)$(passes whole-1)" '[]["whole-1"]'

    mapfile -t flags < <(apiserver_flags)
    start_apiserver "${flags[@]}"
    WAIT_SECONDS=120 has_recovered a '^status 000|namespaces .* not found|not yet ready to handle request'
}

# bind_twice PATH NODE: binds the pod named "twice".
bind_twice() {
    api_get /api/v1/namespaces/prod/pods/twice |
        jq --arg node "$2" '{apiVersion: "v1", kind: "Binding", metadata: (.metadata | {name, uid}), target: {name: $node}}' |
        kubectl create --raw "/api/v1/namespaces/prod/$1" -f -
}

@test "the watches go silent, and a pod is recreated under its name meanwhile" {
    local path
    gpu_pod prod twice 0 '.metadata.labels.round = "0" | .spec.schedulerName = "nobody"' | create
    begin
    silence api
    pods_keep_landing

    recreate "$(gpu_pod prod twice 1 '.metadata.labels = {round: "0", needs: "whole"} | .spec.schedulerName = "nobody"')"
    for path in pods/twice/binding bindings; do
        wait_for "a refusal" mentions shared-in-production bind_twice "$path?dryRun=All" shared-1
    done
    bind_twice bindings whole-1
    has_called a '.verb == "get" and .objectRef.name == "twice"'

    # sliceward would give up on them itself after 150 s, which a unit test covers.
    cut_connections api
    wait_for "the new pod's annotation" has_annotation namespaces/prod/pods/twice
    has_recovered a
}

@test "a watch expires, and a node is recreated under its name meanwhile" {
    local revision etcd
    etcd=http://127.0.0.1:$(port etcd)
    large_node shared-3 whole '.spec.unschedulable = true | .metadata.labels.pool = "none"' | create
    begin
    wait_for "the old node's NodeTwin" has_twin shared-3
    equals "$(passes shared-3)" '["shared-3"]'

    silence api
    recreate "$(large_node shared-3 time-slicing '.status.allocatable.cpu = "96000"')"
    pods_keep_landing
    revision=$(curl -fsS "$etcd/v3/maintenance/status" -d '{}' | jq .header.revision)
    curl -fsS "$etcd/v3/kv/compaction" -d "{\"revision\": $revision}"
    cut_connections api

    wait_for "the new node's NodeTwin" prints time-slicing kubectl get nts shared-3 -o 'jsonpath={.status.hardware.sharing}'
    wait_for "the new node's annotation" has_annotation nodes/shared-3
    equals "$(passes shared-3)" '[]'
    equals "$(calls a '.verb == "list" and .objectRef.resource == "nodes"' | wc -l)" 2
    has_recovered a
    kubectl delete node shared-3
}

@test "API Priority and Fairness answers every call with 429" {
    local as_b=(--cacert "$CLUSTER/ca.crt" --oauth2-bearer "$(<"$CLUSTER/b.token")"
        "https://127.0.0.1:$(port apiserver)/apis/coordination.k8s.io/v1/namespaces/instances/leases")
    begin
    create <<'YAML'
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: throttled}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: throttled}
spec:
  matchingPrecedence: 2
  priorityLevelConfiguration: {name: throttled}
  rules:
    - subjects: [{kind: Group, group: {name: "system:serviceaccounts:instances"}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
YAML
    wait_for "the level to apply" mentions "$(kubectl get prioritylevelconfiguration throttled -o 'jsonpath={.metadata.uid}')" \
        curl "${as_b[@]}" --include
    # Even this level has one seat. A request whose body never comes takes it.
    start slow-client curl "${as_b[@]}" --verbose --http1.1 --fail --retry 100 --expect100-timeout 60 \
        -H 'Expect: 100-continue' -H 'Content-Type: application/json' -H 'Content-Length: 2' -d '{'
    logs slow-client "100 Continue"
    cut_connections api
    logs a "cannot watch pods: the API server answered 429"
    pods_keep_landing

    stop slow-client
    kubectl delete flowschema,prioritylevelconfiguration throttled --wait=false
    has_recovered a
}

@test "the token is revoked, and a new one comes later" {
    kubectl -n instances delete secret a
    new_token a
    begin
    kubectl -n instances delete secret a
    logs a "answered 401"
    cut_connections api
    pods_keep_landing

    new_token a
    has_recovered a
}

@test "its permissions are taken away, and the log says once what to grant" {
    local kind
    begin
    kubectl delete clusterrolebinding instances
    wait_for "a 403" has_called a '.responseStatus.code == 403'
    cut_connections api
    for kind in namespaces nodes pods nodetwins; do
        logs a "grant get, list and watch on $kind"
    done
    pods_keep_landing

    grant_cluster_role
    has_recovered a
    for kind in namespaces nodes pods nodetwins; do
        logged_once a "grant get, list and watch on $kind"
    done
}

@test "the CRDs are deleted, and the log says once what to apply" {
    local advice="are published until their CRD exists: kubectl apply -f manifests/crds/"
    begin
    kubectl delete -f "$ROOT/manifests/crds"
    logs a "no nodetwins $advice"
    logs a "no workloadprofiles $advice"
    pods_keep_landing

    install_crds
    has_recovered a
    wait_for "a profile" kubectl -n dev get wp deployment-local
    logged_once a "no nodetwins $advice"
    logged_once a "no workloadprofiles $advice"
}

@test "a GPU operator upgrade takes each node's GPUs and labels, and brings them back" {
    local node was
    begin
    for node in shared-1 whole-1 shared-2; do
        was=$(kubectl get node "$node" -o json)
        set_gpus "$node" 0
        kubectl patch node "$node" -p "$(jq '{metadata: {labels: (.metadata.labels | with_entries(select(.key | startswith("nvidia")) | .value = null))}}' <<<"$was")"
        pods_keep_landing
        # The labels by which steering excludes a node are still missing.
        set_gpus "$node" "$(jq -r '.status.allocatable["nvidia.com/gpu"]' <<<"$was")"
        pods_keep_landing
        kubectl patch node "$node" -p "$(jq '{metadata: {labels: .metadata.labels}}' <<<"$was")"
    done
    has_recovered a
}

samples() { kubectl -n dev get wp "deployment-$1" -o json | jq .status.gpu.samples; }
has_a_week() { (($(samples "$1") > 2000)); }

@test "Prometheus has only part of the data, then goes down, and the whole history comes back" {
    route remote nothing
    cut_connections remote
    begin
    logs a "Prometheus warns"
    logs a "DCGM series from Prometheus" # Advice from the newest hours alone is not published.
    wait_for "the part" has_telemetry_for a 1

    stop prometheus
    logs a "cannot read Prometheus"
    wait_for "the advice to be stale" mentions Stale kubectl get nts whole-1 -o 'jsonpath={.status.conditions}'
    has_a_week local

    route remote store
    start_prometheus
    has_recovered a
    wait_for "the rest" has_a_week stored
}

@test "Prometheus hangs" {
    signal STOP prometheus
    begin
    run -0 instance_metric a 'sliceward_node_telemetry{state="fresh"}'
    equals "${output:-0}" 0
    signal CONT prometheus
    has_recovered a
}

@test "Prometheus returns something that is not JSON, and then half a reply" {
    plan metrics 'HTTP/1.1 200 OK\r\n\r\n<html>\xff Sign in</html>'
    launch a
    logs a "cannot read Prometheus"
    plan metrics 'HTTP/1.1 200 OK\r\n\r\n{"status": "success", "data": {"resultType": "matrix", "result": [{"metric": {"Hostname": "whole-1"}, "values": [[1, "5'
    start_stream
    wait_for "another try" has_had_over metrics "$(connections metrics)"
    pods_keep_landing
    has_telemetry_for a 0

    route metrics prometheus
    has_recovered a
    logged_once a "cannot read Prometheus"
}

# A new NodeTwin takes two writes. This webhook holds up the second.
hold_status_of() {
    jq -n --arg url "https://127.0.0.1:$(port holder)" --arg name "$1" '{
        apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingWebhookConfiguration", metadata: {name: "holder"},
        webhooks: [{name: "holder.example.com", clientConfig: {url: $url}, timeoutSeconds: 30,
            admissionReviewVersions: ["v1"], sideEffects: "None",
            matchConditions: [{name: "chosen", expression: "request.dryRun || request.name == \($name | tojson)"}],
            rules: [{apiGroups: ["sliceward.io"], apiVersions: ["*"], resources: ["nodetwins/status"], operations: ["UPDATE"]}]}]}' | create
    wait_for "the webhook" mentions "failed calling webhook" \
        kubectl patch nts whole-1 --subresource status --type merge -p '{}' --dry-run=server
    start_relay holder holder
}

@test "the leader gets SIGKILL in the middle of a write, and the other finishes it" {
    begin
    wait_for "a leader" leads a
    launch b
    hold_status_of half
    large_node half whole '.spec.unschedulable = true' | create
    wait_for "the write" has_had_over holder 0

    stop a
    kubectl delete validatingwebhookconfiguration holder
    stop holder
    equals "$(kubectl get nts half -o json | jq -c '[.kind, .status]')" '["NodeTwin",null]'
    wait_for "a GPU pod to be held back" mentions "failed calling webhook" all_replies_are_expected
    gpu_pod prod meanwhile 0 '.metadata.labels.round = "0"' | create
    wait_for "a pod without GPUs" node_of prod meanwhile

    move_service b
    pods_keep_landing
    wait_for "the NodeTwin" has_twin half
    has_recovered b "$WHILE_SLICEWARD_IS_DOWN"
    kubectl delete node half
}

@test "the leader is paused past its lease, and writes nothing when it wakes" {
    local before writes='.objectRef.resource != "leases" and (.verb | IN("create", "patch", "delete"))'
    begin
    wait_for "a leader" leads a
    launch b
    signal STOP a
    gpu_pod prod meanwhile 0 '.metadata.labels.round = "0"' | create
    wait_for "a pod without GPUs" node_of prod meanwhile

    move_service b
    pods_keep_landing
    wait_for "the other to lead" leads b
    before=$(calls a "$writes")
    [[ $before ]]
    signal CONT a
    equals "$(instance_metric a sliceward_leader)" 0
    logs a "no longer leading"

    route service a
    has_recovered b "$WHILE_SLICEWARD_IS_DOWN"
    equals "$(passes shared-1)$(curl -fsS "$(instance_ops a)/readyz" >/dev/null && echo ready)" '[]ready'
    equals "$(calls a "$writes")" "$before"
}
