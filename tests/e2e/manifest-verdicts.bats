#!/usr/bin/env bats
# `check` and the review of a workload must give what a real kube-apiserver then does with the pod.

load helper

TOLERATION='{"key": "batch", "operator": "Exists"}'

setup_file() {
    cluster_create
    start_control_plane
    {
        gpu_node l4 time-slicing | jq '.metadata.labels.tier = "cheap"'
        gpu_node a100 whole NVIDIA-A100-SXM4-80GB 8 81920 | jq '.spec.taints = [{key: "batch", effect: "NoSchedule"}]'
        for name in prod gpu-operator; do namespace "$name"; done
    } | create
    echo 'workloads: deny' >"$CLUSTER/config.yaml"
    start_sliceward --config "$CLUSTER/config.yaml"
    enable_validation
}

# runtime_class NAME SCHEDULING-AS-JSON
runtime_class() {
    jq -n --arg name "$1" --argjson scheduling "$2" \
        '{apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", metadata: {name: $name}, handler: "nvidia", scheduling: $scheduling}'
}

# Both read a pod, and print a workload that has it as its template.
as_deployment() {
    jq '{apiVersion: "apps/v1", kind: "Deployment", metadata,
        spec: {selector: {matchLabels: {app: "a"}}, template: {metadata: {labels: {app: "a"}}, spec}}}'
}
as_queued_job() {
    jq '{apiVersion: "batch/v1", kind: "Job", metadata: (.metadata + {labels: {"kueue.x-k8s.io/queue-name": "training"}}),
        spec: {suspend: true, template: {spec: (.spec + {restartPolicy: "Never"})}}}'
}

# verdict [FLAG...]: what `check` says of standard input, by default as the cluster's administrator.
verdict() {
    (($# > 0)) || set -- --kubeconfig "$CLUSTER/admin.kubeconfig"
    { "$SLICEWARD" check -f - -o json "$@" || (($? == 1)); } | jq -r '.items[].verdict'
}

# admission: what the API server says of standard input, in the same words.
admission() {
    local output
    if output=$(try); then
        [[ $output == *Warning:* ]] && echo warn || echo allow
    else
        contains "$output" "denied the request" && echo deny
    fi
}

# both_say VERDICT MANIFEST
both_say() { equals "$(admission <<<"$2") $(verdict <<<"$2")" "$1 $1"; }

@test "check knows the namespaces that the webhooks exempt, from the cluster or a snapshot" {
    local pod
    pod=$(gpu_pod gpu-operator validator 2)
    equals "$(admission <<<"$pod")" allow
    equals "$(verdict <<<"$pod")" exempt
    both_say deny "$(gpu_pod default validator 2)"

    cd "$BATS_TEST_TMPDIR"
    kubectl get nodes,namespaces,pods,runtimeclasses -A -o yaml >cluster.yaml
    kubectl get validatingwebhookconfigurations -o json | jq 'del(.items[].webhooks[]?.clientConfig, .items[].metadata.annotations)' >webhooks.json
    equals "$(verdict --snapshot cluster.yaml <<<"$pod")" deny
    run -0 "$SLICEWARD" check -f - -o json --snapshot cluster.yaml --snapshot webhooks.json <<<"$pod"
    satisfies '.exemptNamespaces == ["gpu-operator"]' <<<"$output"
}

@test "check judges every namespace if it may not read the webhooks" {
    run -1 kubectl auth can-i list validatingwebhookconfigurations --as sliceward
    prints deny verdict --kubeconfig "$CLUSTER/sliceward.kubeconfig" < <(gpu_pod gpu-operator validator 2)
}

@test "a RuntimeClass's tolerations and selector count for a pod and for its Deployment" {
    local pod
    runtime_class tolerant "{\"tolerations\": [$TOLERATION], \"nodeSelector\": {\"kubernetes.io/hostname\": \"a100\"}}" | create
    pod=$(gpu_pod prod api 1 '.spec.runtimeClassName = "tolerant"')
    both_say allow "$(as_deployment <<<"$pod")"
    both_say allow "$pod"

    runtime_class cheap '{"nodeSelector": {"tier": "cheap"}}' | create
    pod=$(gpu_pod prod api 1 ".spec.runtimeClassName = \"cheap\" | .spec.tolerations = [$TOLERATION]")
    both_say deny "$(as_deployment <<<"$pod")"
    both_say deny "$pod"
    mentions "(remove runtimeClassName cheap)" try <<<"$pod"
}

@test "a queued Job is admitted, and is judged again when its queue starts it" {
    local start='{"spec": {"suspend": false, "template": {"spec": {"nodeSelector": {"kubernetes.io/hostname": "NODE"}, "tolerations": ['$TOLERATION']}}}}'
    both_say warn "$(gpu_pod prod train 1 | as_queued_job)"
    both_say deny "$(gpu_pod prod train 1 | as_queued_job | jq 'del(.metadata.labels)')"

    gpu_pod prod train 1 | as_queued_job | create
    run -1 kubectl -n prod patch job train -p "${start/NODE/l4}"
    contains "$output" shared-in-production
    prints "job.batch/train patched" kubectl -n prod patch job train -p "${start/NODE/a100}"

    # The label on the pod itself gains it nothing.
    is_denied shared-in-production prod train 1 '.metadata.labels["kueue.x-k8s.io/queue-name"] = "training"'
}

# bats test_tags=dra
@test "a Deployment whose rolling update would share its claim gets a warning" {
    local deployment
    gpu_claim prod model | create
    deployment=$(gpu_pod prod api 1 'del(.spec.containers[0].resources) | .spec.resourceClaims = [{name: "gpu", resourceClaimName: "model"}]' | as_deployment)
    both_say warn "$deployment"
    mentions 'in a rolling update the old pod and the new pod share claim "model"' try <<<"$deployment"
    both_say allow "$(jq '.spec.strategy.type = "Recreate"' <<<"$deployment")"
}

@test "a fix passes over a cordoned pool, and works as it is written" {
    local cheap='.spec.nodeSelector.tier = "cheap"'
    {
        gpu_node t4 whole Tesla-T4 1 15360
        gpu_node a30 whole NVIDIA-A30 1 24576
    } | create
    wait_for "the new nodes" is_denied "nvidia.com/gpu.product: Tesla-T4 (remove nodeSelector tier)" prod api 1 "$cheap"
    kubectl cordon t4
    wait_for "the cordon" is_denied "nvidia.com/gpu.product: NVIDIA-A30 (remove nodeSelector tier)" prod api 1 "$cheap"
    is_clean prod api 1 '.spec.nodeSelector["nvidia.com/gpu.product"] = "NVIDIA-A30"'
    kubectl delete node t4 a30
}

@test "serve works without permission to read RuntimeClasses" {
    kubectl get clusterrole sliceward -o json | jq 'del(.rules[] | select(.resources == ["runtimeclasses"]))' | kubectl replace -f -
    wait_for "the role" mentions Forbidden kubectl get runtimeclasses --as sliceward
    runtime_class unread "{\"tolerations\": [$TOLERATION]}" | create
    stop_sliceward
    start_sliceward --config "$CLUSTER/config.yaml"

    equals "$(gpu_pod default api 1 '.spec.runtimeClassName = "unread"' | as_deployment | admission)" allow
    equals "$(gpu_pod prod api 1 '.spec.runtimeClassName = "unread"' | as_deployment | admission)" deny
    wait_for "the log" grep -q "grant get, list and watch on runtimeclasses" "$CLUSTER/sliceward.log"
}
