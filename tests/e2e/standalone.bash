# shellcheck shell=bash
# For tests that need no control plane: each gets a new sliceward on a snapshot of one time-sliced
# node, and $CLUSTER/review.json is a pod that it denies.

setup_file() {
    cluster_create
    gpu_node l4 time-slicing >"$CLUSTER/snapshot.json"
    gpu_pod dev a 2 '{request: {uid: "u", kind: {kind: "Pod"}, operation: "CREATE", namespace: "dev", object: .}}' >"$CLUSTER/review.json"
}

setup() { launch_sliceward --snapshot "$CLUSTER/snapshot.json"; }
teardown() { stop_sliceward; }
