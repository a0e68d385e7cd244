#!/usr/bin/env bats
# A mixed fleet under a real kube-scheduler, guarded in each of the three ways alone.

load helper

setup_file() {
    cluster_create
    start_control_plane
    {
        namespace dev
        namespace prod
        namespace capped
        namespace growing
        gpu_node whole-1 whole NVIDIA-A100-SXM4-80GB 8 81920
        gpu_node whole-2 whole NVIDIA-A100-SXM4-80GB 8 81920
        # Shared nodes are larger, so that the default scheduler prefers them.
        {
            gpu_node shared-sliced time-slicing
            gpu_node shared-mps mps
            gpu_node shared-unlabelled unlabelled
            gpu_node shared-old time-slicing | jq 'del(.metadata.labels["nvidia.com/gpu.sharing-strategy"])'
            gpu_node shared-gke time-slicing | jq '.metadata.labels |= {"kubernetes.io/hostname",
                "cloud.google.com/gke-accelerator": "nvidia-l4", "cloud.google.com/gke-gpu-sharing-strategy": "time-sharing"}'
            gpu_node shared-declared whole NVIDIA-L4 4 | jq '.metadata.labels.pool = "cheap"'
        } | jq '.status.allocatable.cpu = "960"'
    } | create
    echo '{pools: [{nodeLabels: {pool: cheap}, sharing: time-slicing}], namespaces: {capped: {replicaCap: 3}, growing: {replicaCap: 1}}}' >"$CLUSTER/config.yaml"
    start_sliceward --config "$CLUSTER/config.yaml"
}

teardown() {
    stop scheduler &&
        kubectl delete validatingwebhookconfigurations,mutatingwebhookconfigurations --all &&
        wait_for "the webhooks to go" is_unguarded &&
        kubectl delete pods --all -A --wait=false &&
        wait_for "the pods to go" prints "" kubectl get pods -A -o name
}

is_steering() { mentions NotIn kubectl create --dry-run=server -o json -f - < <(gpu_pod prod probe 1); }

# bind PATH NAMESPACE POD NODE
bind() {
    jq -n --arg pod "$3" --arg node "$4" '{apiVersion: "v1", kind: "Binding", metadata: {name: $pod}, target: {name: $node}}' |
        kubectl create --raw "/api/v1/namespaces/$2/$1" -f -
}

try_binding() {
    gpu_pod prod probe 1 '.spec.schedulerName = "nobody"' | create
    bind 'pods/probe/binding?dryRun=All' prod probe shared-sliced
}

is_unguarded() { ! is_steering && ! is_validating && mentions Success try_binding; }

enable_guard() {
    register_webhook binding-guard
    wait_for "the guard" mentions shared-in-production try_binding
    kubectl -n prod delete pod probe
}

WANTS_CPU='.spec.containers[0].resources.requests.cpu = "8"'

# Creates four production pods and four that ask for two GPUs. Half of them have affinity of their own.
create_protected_pods() {
    local i own='.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms = [
        {matchExpressions: [{key: "kubernetes.io/hostname", operator: "Exists"}]},
        {matchFields: [{key: "metadata.name", operator: "In", values: ["shared-sliced"]}]}]'
    for i in 1 2; do
        gpu_pod prod "plain-$i" 1 "$WANTS_CPU"
        gpu_pod prod "choosy-$i" 1 "$WANTS_CPU | $own"
        gpu_pod dev "plain-$i" 2 "$WANTS_CPU"
        gpu_pod dev "choosy-$i" 2 "$WANTS_CPU | $own"
    done | create
}

# count JQ-CONDITION
count() { kubectl get pods -A -o json | jq "[.items[] | select($1)] | length"; }
on() { count "(.spec.nodeName // \"\") | startswith(\"$1\")"; }
REFUSED='any(.status.conditions[]?; .status == "False")'

all_land_on_whole_gpus() {
    create_protected_pods
    wait_for "all to be placed" prints 8 count .spec.nodeName
    equals "$(on whole-)" 8
}

@test "without sliceward, these pods land on shared GPUs" {
    start_scheduler
    create_protected_pods
    wait_for "all to be placed" prints 8 count .spec.nodeName
    (($(on shared-) > 0))
}

@test "the extender alone keeps them off shared GPUs, given node names" {
    start_scheduler names
    all_land_on_whole_gpus
}

@test "the extender alone keeps them off shared GPUs, given whole nodes" {
    start_scheduler nodes
    all_land_on_whole_gpus
}

@test "steering alone keeps them off shared GPUs" {
    register_webhook steering-webhook
    wait_for "steering" is_steering
    wait_for "the label" mentions shared.sliceward.io kubectl get node shared-unlabelled --show-labels
    start_scheduler
    all_land_on_whole_gpus

    gpu_pod dev may-share 1 "$WANTS_CPU" | create
    wait_for "a pod that may share" mentions shared- node_of dev may-share
}

@test "steering leaves a pod that can only share to be denied, and does not change a steered pod again" {
    register_webhook steering-webhook
    enable_validation
    wait_for "steering" is_steering
    is_denied shared-in-production prod only-shared 1 "$(on_node shared-unlabelled)"
    is_clean prod steered 1

    local once twice
    once=$(gpu_pod prod a 1 | kubectl create --dry-run=server -o json -f - | jq -S .spec)
    twice=$(gpu_pod prod a 1 ".spec = $once" | kubectl create --dry-run=server -o json -f - | jq -S .spec)
    contains "$once" affinity
    equals "$twice" "$once"
}

has_repeated_refusals() { (($(metric 'sliceward_repeated_binding_refusals_total{rule="multi-replica"}') > 0)); }

@test "the binding guard alone keeps them off shared GPUs" {
    enable_guard
    start_scheduler
    create_protected_pods
    wait_for "each to be placed or refused" prints 8 count ".spec.nodeName or $REFUSED"
    wait_for "a repeated refusal" mentions "refused 2 times or more. The scheduler may pick this node again" kubectl get pods -A -o json
    equals "$(on shared-)" 0
    wait_for "the metric" has_repeated_refusals
}

# put_nuls_in NAMESPACE POD: wherever the API server takes one after admission.
put_nuls_in() {
    kubectl -n "$1" get pod "$2" -o json | jq 'del(.metadata.resourceVersion) | .spec.ephemeralContainers = [{name: "shell", image: "a",
        env: [{name: "NVIDIA_VISIBLE_DEVICES", value: "\u0000"}]}]' | kubectl replace --raw "/api/v1/namespaces/$1/pods/$2/ephemeralcontainers" -f -
    kubectl -n "$1" patch pod "$2" --type merge -p '{"metadata": {
        "annotations": {"sliceward.io/a": "\u0000", "gpu-memory": "\u0000", "cdi.k8s.io/a": "\u0000"},
        "ownerReferences": [{"apiVersion": "v1", "kind": "a\u0000", "name": "b\u0000", "uid": "c"}]}}'
}

@test "a NUL that is patched into a pod hides it from neither the guard, the filter nor audit" {
    enable_guard
    gpu_pod prod hidden 1 | create
    put_nuls_in prod hidden
    mentions shared-in-production bind bindings prod hidden shared-sliced
    equals "$(kubectl -n prod get pod hidden -o json | jq '{Pod: ., NodeNames: ["shared-sliced", "whole-1"]}' |
        post /filter | jq -c .NodeNames)" '["whole-1"]'

    gpu_pod prod running 1 '.spec.nodeName = "shared-sliced"' | create
    put_nuls_in prod running
    kubectl get nodes,namespaces,pods -A -o json >"$BATS_TEST_TMPDIR/snapshot.json"
    mentions shared-in-production "$SLICEWARD" audit --kubeconfig "$CLUSTER/admin.kubeconfig"
    mentions shared-in-production "$SLICEWARD" audit --snapshot "$BATS_TEST_TMPDIR/snapshot.json"

    # sliceward restores the annotation only if the pod is still in its cache.
    kubectl -n prod annotate pod running --overwrite sliceward.io/gpu-usage=edited
    is_restored() { kubectl -n prod get pod running -o json | satisfies '.metadata.annotations["sliceward.io/gpu-usage"] | length > 0 and . != "edited"'; }
    wait_for "the annotation" is_restored
}

# bats test_tags=dra
@test "the guard covers the older bindings resource, and claims that came late" {
    local uses='del(.spec.containers[0].resources) | .spec.resourceClaims = [{name: "gpu", resourceClaimName: .metadata.name}]'
    enable_guard
    { gpu_pod prod old 1 && gpu_pod prod sliced 1 "$uses" && gpu_pod prod own 1 "$uses"; } | create
    mentions shared-in-production bind bindings prod old shared-mps
    bind bindings prod old whole-1

    mentions "is missing or unreadable" bind bindings prod own whole-1
    { gpu_claim prod sliced TimeSlicing && gpu_claim prod own; } | create
    mentions "sharing strategy TimeSlicing" bind pods/sliced/binding prod sliced whole-1
    bind pods/own/binding prod own whole-1
}

@test "the extender alone holds a cap through a burst" {
    local i
    for i in {1..10}; do
        gpu_pod capped "burst-$i" 1 '.spec.nodeSelector["nvidia.com/gpu.product"] = "NVIDIA-L4-SHARED"'
    done | create
    start_scheduler names
    wait_for "each to be placed or refused" prints 10 count ".spec.nodeName or $REFUSED"
    equals "$(on shared-)" 3
}

@test "a pod that the extender refused runs once its cap is raised, with no other change in the cluster" {
    # The cap has room for a smaller pod, so no node's label changes either.
    gpu_pod growing large 1 "$(on_node shared-sliced) | .spec.containers += [.spec.containers[0] | .name = \"second\"]" | create
    start_scheduler names
    wait_for "the refusal" mentions "rule replica-cap" kubectl -n growing get pods -o json
    sed -i 's/growing: {replicaCap: 1}/growing: {replicaCap: 2}/' "$CLUSTER/config.yaml"
    wait_for "the pod" node_of growing large
}

@test "preemption evicts nobody on a node that the filter would refuse" {
    kubectl create priorityclass urgent --value 1000
    kubectl create priorityclass modest --value 10
    {
        gpu_pod dev cheapest-victim 4 '.spec.nodeName = "shared-sliced"'
        gpu_pod dev victim 8 '.spec.nodeName = "whole-1" | .spec.priorityClassName = "modest"'
        gpu_pod prod urgent 1 '.spec.priorityClassName = "urgent" | .spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
            .nodeSelectorTerms = [{matchExpressions: [{key: "kubernetes.io/hostname", operator: "In", values: ["shared-sliced", "whole-1"]}]}]'
    } | create
    start_scheduler names
    wait_for "the urgent pod" prints whole-1 node_of prod urgent
    equals "$(kubectl -n dev get pods -o name)" pod/cheapest-victim
}

@test "with the extender, a burst of urgent pods preempts only for those that the cap has room for" {
    local i
    kubectl create priorityclass burst --value 1000
    {
        for i in {1..4}; do
            gpu_pod dev "sliced-$i" 1 '.spec.nodeName = "shared-sliced"'
            gpu_pod dev "mps-$i" 1 '.spec.nodeName = "shared-mps"'
        done
        for i in {1..6}; do
            gpu_pod capped "urgent-$i" 1 '.spec.priorityClassName = "burst" | .spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
                .nodeSelectorTerms = [{matchExpressions: [{key: "kubernetes.io/hostname", operator: "In", values: ["shared-sliced", "shared-mps"]}]}]'
        done
    } | create
    start_scheduler names
    wait_for "the cap to fill" prints 3 count '.metadata.namespace == "capped" and .spec.nodeName'
    wait_for "the rest to wait" prints 3 count "$REFUSED"

    # The scheduler sometimes preempts twice for one pod, so this counts the pods for which it did.
    preemptors() { kubectl -n dev get events --field-selector reason=Preempted -o json | jq '[.items[].related.name | select(startswith("urgent-"))] | unique | length'; }
    wait_for "the events" prints 3 preemptors
}

@test "with the shipped config, an urgent pod preempts on the one whole node among hundreds of shared ones" {
    {
        gpu_node many time-slicing | jq 'range(300) as $i | .metadata.name = "many-\($i)" | .metadata.labels.many = "yes"'
        gpu_node many-whole whole | jq '.metadata.labels.many = "yes"'
        gpu_pod dev batch 4 | jq 'range(300) as $i | .metadata.name = "batch-\($i)" | .spec.nodeName = "many-\($i)"'
    } | create >/dev/null
    start_shipped_scheduler

    # The stock setting tries 100 nodes, from a random one on.
    local round
    for round in 1 2 3; do
        gpu_pod dev "victim-$round" 1 '.spec.nodeName = "many-whole"' | create
        gpu_pod prod urgent 1 '.spec.priorityClassName = "urgent" | .spec.nodeSelector.many = "yes"' | create
        wait_for "the urgent pod" prints many-whole node_of prod urgent
        kubectl -n prod delete pod urgent
    done
    kubectl delete --raw /api/v1/namespaces/dev/pods >/dev/null
}
