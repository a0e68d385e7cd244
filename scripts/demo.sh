#!/usr/bin/env bash
# Shows sliceward refusing, placing, advising and planning on a real control plane. Run it with `make demo`.
# `scripts/demo.sh stop FOLDER` ends a demo that KEEP=1 left running.
set -euo pipefail

# shellcheck source=scripts/lib/cluster.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib/cluster.sh"

DEMO=$ROOT/manifests/demo
PRICES=$ROOT/manifests/examples/prices.yaml
ON_L4='.spec.nodeSelector["nvidia.com/gpu.product"] = "NVIDIA-L4-SHARED"'

heading() { printf '\n== %s\n' "$*"; }

# show ARGUMENT...: prints a kubectl command, and runs it in the demo's folder.
show() {
    printf '$ kubectl %s\n' "$*"
    (cd "$CLUSTER" && kubectl "$@" 2>&1)
}

# show_denial FILE RULE
show_denial() {
    local output
    output=$(show create -f "$1") || true
    fold -s -w 120 <<<"$output"
    [[ $output == *"denied the request: $2:"* ]] || die "$1 should have been denied by $2"
}

# show_annotations ARGUMENT...: the part of `kubectl describe` that sliceward writes.
show_annotations() {
    printf '$ kubectl describe %s\n' "$*"
    kubectl describe "$@" | awk '/^[A-Z]/ { shown = /^(Name|Annotations):/ } shown'
}

# show_sliceward ARGUMENT...
show_sliceward() {
    printf '$ sliceward %s --config prices.yaml --prometheus-url %s\n' "$*" "$(prometheus_url)"
    "$SLICEWARD" "$@" --config "$PRICES" --prometheus-url "$(prometheus_url)" --kubeconfig "$CLUSTER/sliceward.kubeconfig"
}

has_advice() { kubectl get "$@" -o 'jsonpath={.metadata.annotations.sliceward\.io/gpu-advice}' | grep -q .; }

is_published() {
    local nodes workloads
    nodes=$(grep -vc '^#' "$DEMO/nodes.txt") workloads=$(grep -vc '^#' "$DEMO/workloads.txt")
    ! serves_dra || ((++nodes, ++workloads))
    [[ $(kubectl get nts,wp -A -o json |
        jq '[.items[].status | .gpuSlicingRecommendation.mode // .gpu.intensity // empty] | length') == $((nodes + workloads)) ]] &&
        has_advice node a100-1 && has_advice -n research pod "$(deployment_pod_name notebook)"
}

# A node that has only NVIDIA's DRA driver, which offers its GPU as four shares. The scheduler gives
# one of them to a pod that started a day ago. No series names that pod.
load_dra_node() {
    local claims='del(.spec.containers[0].resources) | .spec.resourceClaims = [{name: "gpu", resourceClaimName: .metadata.name}]'
    {
        device_class gpu.nvidia.com gpu
        dra_node l4-dra 4 NVIDIA-L4 1 23034 g6.xlarge
        gpu_claim research transcriber
        gpu_claim checkout payments
        gpu_pod research transcriber 1 "$claims"
    } | kubectl create -f - >/dev/null
    wait_for "the claim to be allocated" node_of research transcriber
    kubectl -n research patch pod transcriber --subresource status --type merge \
        -p "{\"status\": {\"startTime\": \"$(date -u -d yesterday +%FT%TZ)\"}}" >/dev/null
    gpu_pod checkout payments 1 "$claims" >"$CLUSTER/production-claim.json"
}

load_cluster() {
    {
        namespace research
        namespace checkout '{"environment": "production"}'
        demo_nodes
        workload_pods <"$DEMO/workloads.txt"
    } | kubectl create -f - >/dev/null

    gpu_pod research two-replicas 2 "$ON_L4" >"$CLUSTER/two-replicas.json"
    gpu_pod checkout payments 1 "$ON_L4" >"$CLUSTER/production-on-l4.json"
    gpu_pod research experiment 1 "$ON_L4" >"$CLUSTER/experiment.json"
}

start_everything() {
    echo "Starting etcd, kube-apiserver, kube-scheduler, Prometheus and sliceward on 127.0.0.1."
    echo "There is no GPU here: the nodes are API objects, and their week of telemetry is generated."
    local gates=
    ! serves_dra || gates=DRAConsumableCapacity=true
    { cat "$DEMO/workloads.txt" && echo '- - l4-dra 0 - 14 3500 23034'; } | HOURS_AHEAD=24 workload_telemetry | load_telemetry
    start_prometheus
    start_control_plane --feature-gates "$gates"
    install_crds
    load_cluster
    start_sliceward --config "$PRICES" --prometheus-url "$(prometheus_url)"
    SCHEDULER_GATES=$gates start_scheduler names
    ! serves_dra || load_dra_node
    enable_validation
    wait_for "sliceward's advice" is_published
}

# They come last, so that the tables before the plan stay short. Prometheus finds their series when
# it starts.
load_more_nodes() {
    stop prometheus
    HOURS_AHEAD=24 workload_telemetry <"$DEMO/more-workloads.txt" | load_telemetry
    start_prometheus
    { demo_nodes more-nodes.txt && workload_pods <"$DEMO/more-workloads.txt"; } | kubectl create -f - >/dev/null
}

tour() {
    heading "Two time slices of one GPU are not two GPUs"
    show_denial two-replicas.json multi-replica

    heading "Production gets no shared GPU"
    show_denial production-on-l4.json shared-in-production

    if serves_dra; then
        heading "The same rules hold under DRA, where only the node's ResourceSlice shows the sharing"
        show_denial production-claim.json shared-in-production
    fi

    heading "A new pod goes to the least loaded GPU: l4-1 runs at about 80%, l4-2 at 36% and l4-3 at 10%"
    show create -f experiment.json
    wait_for "the pod to be placed" node_of research experiment
    show -n research get pod experiment -o custom-columns=NAME:.metadata.name,NODE:.spec.nodeName
    [[ $(node_of research experiment) == l4-3 ]] || die "the pod should have gone to l4-3"
    show_sliceward explain experiment -n research

    heading "How each node should be sliced"
    show get nts

    heading "How each workload uses its GPUs"
    show -n checkout get wp

    heading "The same advice, in the annotations that kubectl describe shows"
    show_annotations node a100-1
    echo
    show_annotations -n research pod "$(deployment_pod_name notebook)"

    heading "What is wasted, at example list prices"
    show_sliceward report workloads
    echo
    show_sliceward report nodes

    heading "How to apply one node's advice, and undo it"
    show_sliceward plan a100-1

    heading "Three more nodes of A100s join, with 11 small services. What is the cheapest fleet for all of this?"
    load_more_nodes
    show_sliceward plan
}

leave_running() {
    trap - EXIT
    heading "The demo is still running"
    cat <<TEXT
To reach it:  export KUBECONFIG=$CLUSTER/admin.kubeconfig PATH=$CLUSTER/bin:\$PATH
sliceward:    $(sliceward_url), with health and metrics on $(ops_url)
Prometheus:   $(prometheus_url) (the generated telemetry runs out in a day)
Logs:         $CLUSTER/*.log
To stop it:   $ROOT/scripts/demo.sh stop $CLUSTER
TEXT
}

if [[ ${1:-} == stop ]]; then
    CLUSTER=${2:-}
    CLUSTER=${CLUSTER%/}
    [[ -e $CLUSTER/admin.kubeconfig && -e $CLUSTER/tokens.csv ]] || die "\"$CLUSTER\" is not the folder of a demo"
    cluster_destroy
    exit
fi

SLICEWARD=${SLICEWARD:-$ROOT/build/sliceward}
CLUSTER=
# Bash also runs this on Ctrl-C. Do not add a trap for INT: bash 5.2 fails to parse one that fires
# while it is reading a command substitution.
trap 'trap "" INT TERM HUP; [[ -z $CLUSTER ]] || cluster_destroy' EXIT
cluster_create
start_everything
tour
if [[ ${KEEP:-0} != 0 ]]; then
    leave_running
else
    printf '\nStopping everything. To look around instead, run: make demo KEEP=1\n'
fi
