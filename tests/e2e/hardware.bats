#!/usr/bin/env bats
# What DCGM's series in a real Prometheus add to a node's labels.

load helper

setup_file() {
    cluster_create
    {
        gpu_series aks 0 'NVIDIA A100 80GB PCIe' 81920
        gpu_series mixed 0 'NVIDIA L4' 23034
        gpu_series mixed 1 'Tesla T4' 15360
    } | load_telemetry
    start_prometheus

    # The API server dates a node itself, and series count only for a node that is older than they
    # are. So the node is read from a snapshot.
    {
        namespace checkout '{"environment": "production"}'
        gpu_node mixed whole | jq '.metadata.creationTimestamp = "2020-01-01T00:00:00Z"
            | .status[]["nvidia.com/gpu"] = "2"'
    } >"$CLUSTER/snapshot.json"
}

teardown() { stop_sliceward; }

# gpu_series NODE INDEX MODEL MIB: an idle GPU, from an hour ago to an hour ahead.
gpu_series() {
    local now labels="Hostname=\"$1\",UUID=\"GPU-$1-$2\",modelName=\"$3\"" reading
    now=$(date +%s)
    for reading in "GPU_UTIL 0" "FB_USED 0" "FB_FREE $4"; do
        seq $((now - 3600)) 60 $((now + 3600)) | sed "s/^/DCGM_FI_DEV_${reading% *}{$labels} ${reading#* } /"
    done
}

check() { gpu_pod checkout api 1 | "$SLICEWARD" check -f - --snapshot "$CLUSTER/snapshot.json" "$@"; }

is_allowed() {
    gpu_pod checkout api 1 | jq '{apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request: {
        uid: "1", operation: "CREATE", namespace: "checkout", object: .,
        kind: {group: "", version: "v1", kind: "Pod"}, resource: {group: "", version: "v1", resource: "pods"}
    }}' | post /validate | jq .response.allowed
}

@test "admission, check and the reports all learn that a node with two models is not shared" {
    local prometheus=(--prometheus-url "$(prometheus_url)")
    launch_sliceward --snapshot "$CLUSTER/snapshot.json" "${prometheus[@]}"
    wait_for "an allow" prints true is_allowed
    check "${prometheus[@]}"
    "$SLICEWARD" report nodes --snapshot "$CLUSTER/snapshot.json" "${prometheus[@]}" -o json |
        satisfies '.items[0].hardware | .count == 2 and .sharing == "none"'
}

@test "without the series that node counts as shared" {
    launch_sliceward --snapshot "$CLUSTER/snapshot.json"
    wait_for "a denial" prints false is_allowed
    run -1 check
    contains "$output" shared-in-production
    run -1 check --prometheus-url "$(prometheus_url)/nothing-here"
    contains "$output" "warning: continuing without DCGM's series"
}

@test "a NodeTwin has the model and the memory that a bare type leaves open" {
    start_control_plane
    install_crds
    gpu_node aks whole | jq '.metadata.labels = {
        "karpenter.azure.com/sku-gpu-name": "A100", "karpenter.azure.com/sku-gpu-count": "1"}' | create
    start_sliceward --prometheus-url "$(prometheus_url)"
    wait_for "the NodeTwin" prints 'NVIDIA A100 80GB PCIe 85899345920' \
        kubectl get nts aks -o 'jsonpath={.status.hardware.model} {.status.hardware.memoryBytes}'
}
