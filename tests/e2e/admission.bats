#!/usr/bin/env bats
# These tests call /validate through a real kube-apiserver.

load helper

setup_file() {
    cluster_create
    echo '{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "verbs": ["create"]}]}' >"$CLUSTER/audit.json"
    start_control_plane --audit-policy-file "$CLUSTER/audit.json" --audit-log-path "$CLUSTER/audit.log"
    {
        gpu_node l4 time-slicing
        gpu_node a100 whole NVIDIA-A100-SXM4-80GB 8 81920
        for name in dev prod capped audited; do namespace "$name"; done
    } | create
    configure ''
    start_sliceward --config "$CLUSTER/config.yaml"
    enable_validation
}

configure() {
    printf '%s\n' 'namespaces: {capped: {replicaCap: 5}, audited: {rules: {multi-replica: audit}}}' "$1" >"$CLUSTER/config.new"
    mv "$CLUSTER/config.new" "$CLUSTER/config.yaml"
}

# workload KIND NAME: a production workload whose pods could only land on the shared node.
workload() {
    gpu_pod prod "$2" 1 "$(on_node l4)" | jq --arg kind "$1" '
        {metadata: {labels: {app: "a"}}, spec} as $template
        | {selector: {matchLabels: {app: "a"}}, template: $template} as $apps
        | {template: ($template | .spec.restartPolicy = "Never")} as $job
        | {metadata, kind: $kind} + ({
            Job: {apiVersion: "batch/v1", spec: $job},
            CronJob: {apiVersion: "batch/v1", spec: {schedule: "@daily", jobTemplate: {spec: $job}}}
        }[$kind] // {apiVersion: "apps/v1", spec: $apps})'
}

@test "two replicas of a time-sliced GPU are denied, with the fix" {
    is_denied 'multi-replica: container "server" asks for 2 nvidia.com/gpu, but every node it can run on (1 node, NVIDIA-L4) is time-sliced' \
        dev two 2 "$(on_node l4)"
    is_clean dev one 1 "$(on_node l4)"
    is_clean dev fixed 2 '.spec.nodeSelector["nvidia.com/gpu.product"] = "NVIDIA-A100-SXM4-80GB"'
}

@test "counts are read in every spelling that the API server passes on" {
    for count in 2e0 +2 2. 2000m 1k 1Ki 1E 1e30; do
        is_denied multi-replica dev odd "$count" "$(on_node l4)"
    done
    is_clean dev zero 0 "$(on_node l4)"
}

@test "a pod that could land on either kind gets a warning" {
    mentions 'Warning: shared-in-production: container "server" should stay off 1 of its 2' try < <(gpu_pod prod either 1)
}

@test "a namespace is production from its first moment" {
    for i in {1..20}; do
        namespace "fresh-$i" '{"env": "prod"}'
        gpu_pod "fresh-$i" first 1 "$(on_node l4)"
    done >"$CLUSTER/fresh.json"
    run -1 create <"$CLUSTER/fresh.json"
    equals "$(grep -c 'shared-in-production: .* is production' <<<"$output")" 20
}

@test "relabelling a node changes the verdict" {
    gpu_node t4 whole Tesla-T4 2 | create
    wait_for "the node" is_clean prod a 1 "$(on_node t4)"
    kubectl label node t4 --overwrite nvidia.com/gpu.sharing-strategy=time-slicing
    wait_for "the label" is_denied shared-in-production prod a 1 "$(on_node t4)"
    kubectl delete node t4
    wait_for "the deletion" mentions no-candidates eval "gpu_pod prod a 1 '$(on_node t4)' | try"
}

@test "a node stays shared while its device plugin and its labels are missing" {
    gpu_node upgraded time-slicing | create
    wait_for "the node" is_denied shared-in-production prod a 1 "$(on_node upgraded)"
    set_gpus upgraded 0
    kubectl label node upgraded marker=seen nvidia.com/gpu.{product,count,memory,replicas,sharing-strategy}-
    wait_for "the change" is_denied shared-in-production prod a 1 '.spec.nodeSelector.marker = "seen"'
    kubectl delete node upgraded
}

@test "a node whose labels are late causes no denial" {
    gpu_node late time-slicing | jq '.metadata.labels |= {"kubernetes.io/hostname"}' | create
    wait_for "the node" mentions 'not labelled yet' eval "gpu_pod prod a 1 '$(on_node late)' | try"
    gpu_pod prod a 1 "$(on_node late)" | try
    kubectl delete node late
}

@test "nodeName decides alone, and a scheduling gate turns a denial into a warning" {
    is_denied 'node "l4" (NVIDIA-L4) is time-sliced' prod a 1 '.spec.nodeName = "l4"'
    gpu_pod prod a 1 "$(on_node l4) | .spec.schedulingGates = [{name: \"queue\"}]" | try
}

@test "fractions are denied in production for each sharing mechanism" {
    local limits='.spec.containers[0].resources.limits'
    is_denied HAMi prod a 1 "${limits}[\"nvidia.com/gpumem\"] = 3000"
    is_denied KAI prod a 1 "del($limits) | .metadata.annotations[\"gpu-fraction\"] = \"0.5\""
    is_denied Volcano prod a 1 "$limits = {\"volcano.sh/vgpu-number\": 1, \"volcano.sh/vgpu-memory\": 3000}"
    RESOURCE=aliyun.com/gpu-mem is_denied Aliyun prod a 3
}

# bats test_tags=dra
@test "a claim is judged by its strategy, and by who else names it" {
    local uses='del(.spec.containers[0].resources) | .spec.resourceClaims = [{name: "gpu", resourceClaimName: .metadata.name[0:3]}]'
    { gpu_claim prod mps MPS && gpu_claim prod own; } | create
    is_denied 'sharing strategy MPS' prod mps 1 "$uses"
    gpu_pod prod own-1 1 "$uses" | create
    wait_for "the first pod" is_denied 'also used by pod "own-1"' prod own-2 1 "$uses"
}

@test "a single instance, with no Lease, holds the cap through a burst of 50 pods" {
    equals "$(burst capped 50 '.spec.nodeName = "l4"' | sort | uniq -c | xargs)" "5 201 45 403"
    is_denied replica-cap capped next 1 "$(on_node l4)"

    kubectl -n capped delete --force "$(kubectl -n capped get pods -o name | head -n 1)"
    wait_for "the freed replica" is_clean capped next 1 "$(on_node l4)"
}

@test "a debug container that takes GPUs is noticed" {
    gpu_pod dev plain 0 | create
    mentions 'device-bypass: container "shell"' kubectl replace --raw /api/v1/namespaces/dev/pods/plain/ephemeralcontainers -f - < <(
        kubectl -n dev get pod plain -o json |
            jq 'del(.metadata.resourceVersion) | .spec.ephemeralContainers = [{name: "shell", image: "a", env: [{name: "NVIDIA_VISIBLE_DEVICES", value: "all"}]}]'
    )
}

@test "workloads are warned, or by a setting denied, but can always be scaled down and deleted" {
    for kind in Deployment StatefulSet DaemonSet Job CronJob; do
        run -0 create < <(workload "$kind" early | jq '.metadata.finalizers = ["example.com/hold"]')
        contains "$output" "Warning: its pods will be denied: shared-in-production"
    done

    configure 'workloads: deny'
    wait_for "the reload" mentions "denied the request" eval 'workload Deployment late | try'
    run -1 kubectl -n prod set image deployment/early server=newer
    contains "$output" shared-in-production
    kubectl -n prod label deployment early team=a
    kubectl -n prod patch deployment early -p '{"spec": {"replicas": 0}}'
    kubectl -n prod delete deployment early --wait=false
    kubectl -n prod patch deployment early --type merge -p '{"metadata": {"finalizers": null}}'
}

@test "audit mode leaves an annotation, a metric and one log line, and a dry run leaves none" {
    local findings='sliceward_findings_total{subject="pod",rule="multi-replica",mode="audit",outcome="audit"}'
    is_clean audited dry 2 "$(on_node l4)"
    prints "" metric "$findings"

    for name in a b c; do
        equals "$(gpu_pod audited "$name" 2 "$(on_node l4)" | create)" "pod/$name created"
    done
    equals "$(metric "$findings")" 3
    equals "$(grep -c 'audit Pod audited/' "$CLUSTER/sliceward.log")" 1
    equals "$(grep -o 'audited/[a-z]*' "$CLUSTER/sliceward.log")" audited/a
    wait_for "the audit log" grep -F '"gpu-pods.sliceward.io/multi-replica":"audit: multi-replica: ' "$CLUSTER/audit.log"
    curl -fsS "$(ops_url)/metrics" | "$CLUSTER/bin/promtool" check metrics
}

@test "the config reloads, and a bad file keeps the last good one" {
    configure 'production: {namespaces: [dev]}'
    wait_for "the reload" is_denied shared-in-production dev a 1 "$(on_node l4)"

    configure 'prodution: {}'
    wait_for "the failed reload" prints 0 metric sliceward_config_last_reload_successful
    grep -F 'config.yaml:2: unknown key "prodution"; did you mean "production"?' "$CLUSTER/sliceward.log"
    is_denied shared-in-production dev a 1 "$(on_node l4)"

    configure 'pools: [{name: spare, nodeLabels: {pool: spare}, sharing: mps}]'
    wait_for "the next reload" is_denied '(pool spare) is shared by MPS' dev a 2 '.spec.nodeSelector.pool = "spare"'
    equals "$(metric sliceward_config_last_reload_successful)" 1
}

@test "while the API server hangs, bindings that need it do not pile up" {
    local binding='{"request": {"uid": "u", "kind": {"kind": "Binding"}, "namespace": "dev",
        "object": {"metadata": {"name": "unseen"}, "target": {"name": "l4"}}}}'
    kill -STOP "$(<"$CLUSTER/apiserver.pid")"
    # Were each to wait out its own fetch, they would take 150 s.
    run curl -s --parallel --parallel-immediate --parallel-max 300 --no-progress-meter --max-time 60 --cacert "$CLUSTER/ca.crt" \
        -d "$binding" -o "$BATS_TEST_TMPDIR/reply-#1" -w '%{http_code} %{exitcode}\n' "$(sliceward_url)/validate?[1-600]"
    kill -CONT "$(<"$CLUSTER/apiserver.pid")"
    # On a busy machine, curl is too slow for some of its handshakes. Its exit code 28 is a timeout.
    # shellcheck disable=SC2016 # awk expands these
    prints "" awk '$2 == 28 || ($1 != 503 && $1 != "000")' <<<"$output"
    (($(grep -c '^503 0$' <<<"$output") > 400))
    wait_for "the API server" is_validating
}

@test "while sliceward is down, only GPU pods wait" {
    stop_sliceward
    run -1 try < <(gpu_pod dev gpu 1)
    contains "$output" "failed calling webhook"
    is_clean dev cpu 1 'del(.spec.containers[0].resources)'
}
