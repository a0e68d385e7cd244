#!/usr/bin/env bats
# Steering and caps under the real scheduler and controllers, with two instances. Each reviews half
# of the pods, so a cap holds only if they agree.

load helper
load instances

# set_caps CAP [OTHER-NAMESPACES]: CAP is for every namespace whose name starts with "capped".
set_caps() {
    echo "{namespaces: {'capped*': {replicaCap: $1}${2:+, $2}}}" >"$CLUSTER/config.new"
    mv "$CLUSTER/config.new" "$CLUSTER/config.yaml"
}

start_both() {
    local name
    for name in a b; do
        launch_instance "$name" --lease default/sliceward --config "$CLUSTER/config.yaml" \
            --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key"
    done
    wait_for_instances a b
}

# register NAME: a webhook file in manifests/examples. Pods go to an instance by the end of their name.
register() {
    sed -e "s|SLICEWARD_CA|$(base64 -w0 "$CLUSTER/ca.crt")|" -e "s|SLICEWARD_URL|https://instance|" "$ROOT/manifests/examples/$1.yaml" |
        kubectl create --dry-run=client -o json -f - | jq --arg a "$(instance_url a)" --arg b "$(instance_url b)" '
        def only($name; $url; $not): .name = "\($name).\(.name)" | .clientConfig.url |= sub("https://instance"; $url)
            | .matchConditions += [{name: "half", expression: ($not + "object.metadata.?name.orValue(\"\").matches(\"[02468b-m]$\")")}];
        .webhooks |= map(only("a"; $a; ""), only("b"; $b; "!"))' | kubectl apply -f -
}

is_steering() { mentions shared.sliceward.io kubectl create --dry-run=server -o json -f - < <(gpu_pod prod probe 1); }

setup_file() {
    cluster_create
    start_instances_cluster
    kubectl delete node whole
    grant leases --verb get,create,update --resource leases
    { namespace prod && namespace other; } | create
    kubectl create priorityclass urgent --value 1000
    set_caps 2
    start_both
    register binding-guard
    register validating-webhook
    register steering-webhook
    start_controllers
    start_kubelet_stand_in
    start_scheduler
    wait_for "steering" is_steering
}

setup() {
    NS=capped-$BATS_TEST_NUMBER
    namespace "$NS" | create
}

teardown() {
    kubectl delete deployments,daemonsets,replicasets --all -A --wait=false &&
        kubectl delete pods --all -A --grace-period 0 --force --wait=false &&
        kubectl delete nodes --all --wait=false &&
        sanitizers_are_quiet
}

teardown_file() {
    local status=0
    stop_instances || status=1
    cluster_destroy || status=1
    return "$status"
}

# count NAMESPACE JQ-CONDITION
count() { api_get "/api/v1/namespaces/$1/pods" | jq "[.items[] | select($2)] | length"; }
REFUSED='any(.status.conditions[]?; .status == "False")'
UNSCHEDULABLE='any(.status.conditions[]?; .reason == "Unschedulable")'
URGENT='.spec.priorityClassName = "urgent"'

has_label() { api_get "/api/v1/nodes/$1" | satisfies ".metadata.labels | has(\"$2\")"; }
lacks_label() { api_get "/api/v1/nodes/$1" | satisfies ".metadata.labels | has(\"$2\") | not"; }

# add_node GPU_NODE-ARGUMENT...: waits until the leader has labelled a shared node.
add_node() {
    gpu_node "$@" | create
    [[ $2 == whole ]] || wait_for "the node's label" has_label "$1" shared.sliceward.io/gpu
}

# place NAMESPACE NODE POD...
place() {
    local name
    for name in "${@:3}"; do
        gpu_pod "$1" "$name" 1 ".spec.nodeName = \"$2\""
    done | create
}

# both_deny NAMESPACE TEXT: each instance says this of a new pod on the node "sliced".
both_deny() {
    local name body
    body=$(review "$(gpu_pod "$1" probe 1 '.spec.nodeName = "sliced"')")
    for name in a b; do
        mentions "$2" curl -sS --cacert "$CLUSTER/ca.crt" --data-binary "$body" "$(instance_url "$name")/validate" || return
    done
}

# workload KIND NAMESPACE NAME [JQ-FILTER]
workload() {
    gpu_pod "$2" "$3" 1 | jq --arg kind "$1" '{apiVersion: "apps/v1", kind: $kind, metadata,
        spec: {selector: {matchLabels: {app: .metadata.name}}, template: {metadata: {labels: {app: .metadata.name}}, spec}}}
        | '"${4:-.}"
}

@test "a burst of pods with nodeName gets exactly the cap, and a deletion frees its share at once" {
    add_node sliced time-slicing NVIDIA-L4 8
    equals "$(burst "$NS" 24 '.spec.nodeName = "sliced"' | grep -c 201)" 2
    kubectl get lease "sliceward-cap-$NS" -o json | satisfies ".metadata.ownerReferences[0].name == \"$NS\""

    kubectl -n "$NS" delete pods --all
    WAIT_SECONDS=10 wait_for "room under the cap" place "$NS" sliced next-1
}

# A kubelet that restarts makes this check, and fails each pod that does not pass it.
placed_pods_match_their_nodes() {
    # shellcheck disable=SC2016
    jq -s '(.[0].items | map({(.metadata.name): .metadata.labels}) | add) as $nodes
        | all(.[1].items[] | select(.spec.nodeName and .spec.affinity); $nodes[.spec.nodeName] as $labels
            | any(.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[];
                all(.matchExpressions[]; $labels[.key] as $value | {
                    Exists: ($value != null), DoesNotExist: ($value == null),
                    In: any(.values[]?; . == $value), NotIn: all(.values[]?; . != $value)
                }[.operator])))' <(api_get /api/v1/nodes) <(api_get "/api/v1/namespaces/$NS/pods") | satisfies .
}

@test "a burst of pods fills the cap and then the whole GPUs, and the rest run when there is room" {
    add_node sliced time-slicing NVIDIA-L4 8
    add_node whole whole NVIDIA-L4 2
    equals "$(burst "$NS" 12 | sort -u)" 201
    wait_for "the rest to wait" prints 8 count "$NS" "$UNSCHEDULABLE"
    equals "$(count "$NS" '.spec.nodeName == "sliced"') $(count "$NS" '.spec.nodeName == "whole"')" "2 2"
    mentions "replica-cap: the pod is kept off shared GPUs" kubectl -n "$NS" describe pods
    has_label sliced "full.sliceward.io/$NS"
    placed_pods_match_their_nodes

    set_caps 9
    wait_for "the raised cap" prints 9 count "$NS" '.spec.nodeName == "sliced"'
    set_caps 2
    wait_for "the last pod to wait" prints 1 count "$NS" "$UNSCHEDULABLE"
    wait_for "the old cap" both_deny "$NS" "of its 2 shared"
}

@test "a rolling update completes at a full cap" {
    add_node sliced time-slicing
    workload Deployment "$NS" web '.spec.replicas = 2' | create
    wait_for "the first pods" prints 2 count "$NS" '.status.phase == "Running"'
    wait_for "the full cap" has_label sliced "full.sliceward.io/$NS"
    kubectl -n "$NS" set image deployment/web server=next
    kubectl -n "$NS" rollout status deployment/web --timeout 60s
    wait_for "the old pods to go" prints 2 count "$NS" true
}

@test "a DaemonSet's surge rollout completes at a full cap" {
    add_node sliced-1 time-slicing
    add_node sliced-2 time-slicing
    workload DaemonSet "$NS" agent '.spec.updateStrategy.rollingUpdate = {maxSurge: 1, maxUnavailable: 0}' | create
    wait_for "the first pods" prints 2 count "$NS" '.status.phase == "Running"'
    wait_for "the full cap" has_label sliced-2 "full.sliceward.io/$NS"
    kubectl -n "$NS" set image daemonset/agent server=next
    wait_for "the new pods" prints 2 count "$NS" '.status.phase == "Running" and .spec.containers[0].image == "next"'
}

@test "pods that a quota refuses, and gated pods, take nothing from the cap" {
    add_node sliced time-slicing
    kubectl -n "$NS" create quota none --hard pods=0
    wait_for "the quota" prints 0 kubectl -n "$NS" get quota none -o 'jsonpath={.status.hard.pods}'
    is_refused() { gpu_pod "$NS" probe 1 | mentions "exceeded quota" try; }
    wait_for "the API server to enforce it" is_refused
    equals "$(burst "$NS" 6 | sort -u)" 403
    kubectl -n "$NS" delete quota none
    is_created() { equals "$(burst "$NS" 1 '.spec.schedulingGates = [{name: "example.com/queue"}]')" 201; }
    wait_for "the quota to go" is_created
    is_created
    equals "$(burst "$NS" 2 | sort -u)" 201
    wait_for "the pods" prints 2 count "$NS" .spec.nodeName
}

@test "a pod that the cap holds back preempts nobody" {
    add_node sliced time-slicing
    gpu_node whole whole | jq '.spec.unschedulable = true' | create
    place "$NS" sliced holder-1 holder-2
    place other sliced bystander-1 bystander-2
    wait_for "the full cap" has_label sliced "full.sliceward.io/$NS"
    workload Deployment "$NS" urgent ".spec.template |= ($URGENT)" | create
    wait_for "the scheduler to give up" mentions "Preemption is not helpful" api_get "/api/v1/namespaces/$NS/pods"
    kubectl uncordon whole
    wait_for "the whole GPU" prints 1 count "$NS" '.spec.nodeName == "whole"'
    equals "$(count other '.metadata.deletionTimestamp == null')" 2
}

# Stands in for an autoscaler: adds a shared node for each pod that the scheduler cannot place.
autoscale() {
    local i
    for ((i = $(count "$NS" "$UNSCHEDULABLE"); i > 0; i--)); do
        gpu_node "auto-$SRANDOM" time-slicing | jq '.metadata.labels["karpenter.sh/nodepool"] = "shared"' | create
    done
}

@test "an autoscaler adds no nodes without end for pods that the cap holds back" {
    equals "$(burst "$NS" 4 | sort -u)" 201
    wait_for "the pods to wait" prints 4 count "$NS" "$UNSCHEDULABLE"
    autoscale
    is_settled() {
        equals "$(count "$NS" .spec.nodeName) $(count "$NS" 'any(.status.conditions[]?; .message // "" | test("denied the request"))')" "2 2"
    }
    wait_for "the cap to fill" is_settled

    # The leader has caught up once it has labelled a node that no autoscaler made.
    gpu_node fixed time-slicing | jq '.spec.unschedulable = true' | create
    wait_for "the leader" has_label fixed "full.sliceward.io/$NS"
    refusals() { api_get /metrics | awk '/^apiserver_admission_webhook_rejection_count.*bindings/ { sum += $NF } END { print sum + 0 }'; }
    local before
    before=$(refusals)
    has_retried() { autoscale && (($(refusals) >= before + 2)); }
    wait_for "more tries by the scheduler" has_retried
    equals "$(kubectl get nodes -l karpenter.sh/nodepool -o name | wc -l)" 4
}

@test "a pod that waits for a whole pool that does not grow runs once the cap has room" {
    add_node sliced time-slicing
    gpu_node whole whole | jq '.metadata.labels["karpenter.sh/nodepool"] = "whole"' | create
    place other whole filler
    place "$NS" sliced holder-1 holder-2
    wait_for "the full cap" both_deny "$NS" "already holds 2"
    for _ in 1 2; do
        gpu_pod "$NS" third 1 | kubectl apply -f -
    done
    mentions "$NS.full.sliceward.io/room-" api_get "/api/v1/namespaces/$NS/pods/third"
    wait_for "the pod to wait" prints 1 count "$NS" "$UNSCHEDULABLE"

    # Its copy in another namespace does not wait for this one's cap.
    kubectl -n "$NS" get pod third -o json |
        jq '{apiVersion, kind, spec, metadata: {name: "copy", namespace: "other", annotations: .metadata.annotations}}' | create
    wait_for "the copy" prints sliced node_of other copy

    kubectl -n "$NS" delete pod holder-1 --grace-period 0 --force
    wait_for "the pod" prints sliced node_of "$NS" third
    wait_for "the cap to fill" has_label sliced "full.sliceward.io/$NS"
    placed_pods_match_their_nodes
}

@test "production pods wait for a new node's labels, say why, and then run there" {
    gpu_node new whole NVIDIA-L4 2 | jq '.metadata.labels = {}' | create
    wait_for "the label" has_label new shared.sliceward.io/gpu
    equals "$(burst prod 2 | sort -u)" 201
    wait_for "the pods to wait" prints 2 count prod "$UNSCHEDULABLE"
    mentions "shared-in-production: this pod must not share a GPU" kubectl -n prod describe pods
    mentions "Wait for the node's GPU labels" place prod new named
    mentions "has not seen the node yet" place prod later named

    kubectl patch node new --type merge -p "$(gpu_node new whole NVIDIA-L4 2 | jq '{metadata}')"
    wait_for "the pods" prints 2 count prod '.spec.nodeName == "new"'
    lacks_label new shared.sliceward.io/gpu
}

@test "pods that were waiting when their namespace got a cap, or became production, take the whole GPUs" {
    local prefers_shared='.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution =
        [{weight: 100, preference: {matchExpressions: [{key: "nvidia.com/gpu.replicas", operator: "In", values: ["4"]}]}}]'
    { namespace promoted && namespace limited; } | create
    { gpu_pod promoted early 1 "$prefers_shared" && gpu_pod limited early 1 "$prefers_shared"; } | create
    kubectl label namespace promoted environment=production
    set_caps 2 'limited: {replicaCap: 0}'
    wait_for "the cap" both_deny limited replica-cap
    wait_for "the label" both_deny promoted shared-in-production

    add_node sliced time-slicing
    { gpu_node whole-1 whole && gpu_node whole-2 whole; } | create
    wait_for "the production pod" mentions whole- node_of promoted early
    wait_for "the capped pod" mentions whole- node_of limited early
}

@test "a production DaemonSet gets its pods on the whole GPUs among many shared ones" {
    {
        gpu_node sliced time-slicing | jq 'range(30) as $i | .metadata.name = "sliced-\($i)"'
        gpu_node whole whole | jq 'range(3) as $i | .metadata.name = "whole-\($i)"'
    } | jq '.metadata.labels["kubernetes.io/hostname"] = .metadata.name' | create
    workload DaemonSet prod agent | create
    wait_for "each pod to be placed or to wait" prints 33 count prod ".spec.nodeName or $REFUSED"
    equals "$(count prod '.spec.nodeName') $(count prod '.spec.nodeName // "" | startswith("whole")')" "3 3"
}

@test "a steered pod's manifest can be applied again, but not changed" {
    local own='.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms =
        [{matchExpressions: [{key: "site", operator: "NotIn", values: ["a"]}]}]'
    add_node whole whole
    for _ in 1 2; do
        gpu_pod prod client-side 1 "$own" | kubectl apply -f -
        gpu_pod "$NS" server-side 1 "$own" | kubectl apply --server-side -f -
    done
    mentions "pod updates may not change" kubectl apply -f - < <(gpu_pod prod client-side 1 "${own/\"a\"/\"b\"}")
}

@test "instances that start while a shared node's labels are away know that it is shared" {
    add_node sliced time-slicing
    stop_instances
    kubectl label node sliced nvidia.com/gpu.{product,count,memory,replicas,sharing-strategy}-
    start_both
    is_denied "is time-sliced" prod probe-1 1 '.spec.nodeName = "sliced"'
    is_denied "is time-sliced" prod probe-2 1 '.spec.nodeName = "sliced"'
}

@test "a binding is refused if its share of the cap cannot be reserved" {
    add_node sliced time-slicing
    kubectl patch clusterrole leases --type json -p '[{"op": "add", "path": "/rules/0/resourceNames", "value": ["sliceward"]}]'
    wait_for "the permission to go" mentions no kubectl auth can-i get "lease/sliceward-cap-$NS" --as a --as-group instances
    gpu_pod "$NS" waiting 1 | create
    wait_for "the refusal" mentions "could not reserve" api_get "/api/v1/namespaces/$NS/pods"
    mentions "grant get, create and update on leases" instance_log a

    kubectl patch clusterrole leases --type json -p '[{"op": "remove", "path": "/rules/0/resourceNames"}]'
    wait_for "the pod" node_of "$NS" waiting
}

# spread NAMESPACE [JQ-FILTER]: the number of pods on each node that has some, or on each group of
# nodes whose names the filter makes equal. It prints "waiting" while a pod has no node.
spread() {
    api_get "/api/v1/namespaces/$1/pods" | jq -r '[.items[].spec.nodeName]
        | if all then map('"${2:-.}"') | group_by(.) | map(length) | sort | join(" ") else "waiting" end'
}

# Which node is the fullest depends on when the old pods go, so any split will do.
four_pods_are_apart() { [[ $(spread "$1") =~ ^(1\ 3|2\ 2|1\ 1\ 2|1\ 1\ 1\ 1)$ ]]; }

@test "with the extender, services stay spread through a burst and a rolling update, and a Job is packed" {
    local node
    for node in east-1 east-2 west-1 west-2; do
        gpu_node "$node" whole NVIDIA-A100-SXM4-80GB 16 81920 |
            jq '.metadata.labels["topology.kubernetes.io/zone"] = (.metadata.name | split("-")[0])'
    done | create
    stop scheduler
    # shellcheck disable=SC2317 # start_scheduler calls it
    sliceward_url() { instance_url a; }
    start_scheduler names

    workload Deployment prod api '.spec.replicas = 2' | create
    wait_for "a pod in each zone" prints "1 1" spread prod 'split("-")[0]'
    kubectl -n prod scale deployment api --replicas 8
    wait_for "the burst" prints "2 2 2 2" spread prod
    kubectl -n prod rollout restart deployment api
    kubectl -n prod rollout status deployment api --timeout 60s
    wait_for "the old pods to go" prints "2 2 2 2" spread prod

    workload Deployment other api '.spec.replicas = 4' | create
    wait_for "two nodes" prints "1 3" spread other
    kubectl -n other rollout restart deployment api
    kubectl -n other rollout status deployment api --timeout 60s
    wait_for "the new pods alone, on two nodes or more" four_pods_are_apart other
    workload Job "$NS" train '.apiVersion = "batch/v1" | .spec |= {parallelism: 4, template: (.template | .spec.restartPolicy = "Never")}' | create
    wait_for "the Job's pods" prints 4 spread "$NS"
    kubectl -n "$NS" delete job train --wait=false
}
