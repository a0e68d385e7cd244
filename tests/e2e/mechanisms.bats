#!/usr/bin/env bats
# Sharing mechanisms, changes to pods and shared claims, under the chart's own match conditions.
# The tests follow one release, and run in order.

load helper
load chart

NO_GPU='del(.spec.containers[0].resources)'
PLACED='.spec.nodeName = "whole"'
CONFIG='"namespaces": {"capped": {"replicaCap": 1}}, "rules": {"privileged-on-shared": "enforce"}'
PRIVILEGED='securityContext: {privileged: true}'
NAMES_DEVICES='env: [{name: "NVIDIA_VISIBLE_DEVICES", value: "all"}]'

# A DeviceClass and a ResourceSlice for each of two drivers, with devices on the node "whole".
devices() {
    jq -n '("gpu.nvidia.com", "nic.example.com") as $driver | {apiVersion: "resource.k8s.io/v1", metadata: {name: $driver}}
        | . + {kind: "DeviceClass", spec: {selectors: [{cel: {expression: "device.driver == \"\($driver)\""}}]}},
          . + {kind: "ResourceSlice", spec: {$driver, nodeName: "whole", pool: {name: "whole", generation: 1, resourceSliceCount: 1},
              devices: [range(8) | {name: "device-\(.)"}]}}'
}

setup_file() {
    cluster_create
    start_control_plane
    kubectl delete clusterrole,clusterrolebinding sliceward
    kubectl create -f "$ROOT/manifests/plain/namespace.yaml"
    {
        for name in dev prod capped; do namespace "$name"; done
        namespace shop '{"env": "Production"}'
        gpu_node whole whole NVIDIA-A100-SXM4-80GB 8 81920
        gpu_node shared time-slicing
        ! serves_dra || devices
        gpu_pod dev plain 1 "$NO_GPU | $PLACED"
        gpu_pod prod plain 1 "$NO_GPU | $PLACED"
        gpu_pod dev whole 1 "$PLACED"' | .metadata.finalizers = ["example.com/a"]'
        gpu_pod dev sliced 1 '.spec.nodeName = "shared"'
        gpu_pod dev half 1 "$NO_GPU | $PLACED"' | .metadata.annotations = {"gpu-fraction": "0.5"}'
        gpu_pod capped renamed 1 "$NO_GPU | $PLACED"' | .metadata.annotations = {"example.com/part": "0.5"}'
    } | create
    deploy install --set-json "config={$CONFIG}"
    start_instances 1
    wait_for "enforcement" is_denied multi-replica dev probe 2 "$(on_node shared)"
}

# calls WEBHOOK COMMAND...: the API server calls just that webhook while the command runs, or none for "".
calls() {
    local before
    before=$(webhook_calls)
    "${@:2}" || [[ $1 ]] || return
    equals "$(webhook_calls | join -a 1 - <(echo "$before") | awk '$2 > $3 + 0 { sub(/[.].*/, "", $1); print $1 }')" "$1"
}

# annotate NAMESPACE POD CHANGE...
annotate() { kubectl -n "$1" annotate pod "${@:2}" --overwrite --dry-run=server; }

# debug NAMESPACE POD [FIELDS-FOR-JQ]
debug() {
    kubectl -n "$1" patch pod "$2" --subresource ephemeralcontainers --dry-run=server \
        -p "$(jq -n "{spec: {ephemeralContainers: [{name: \"shell\", image: \"a\", ${3:-}}]}}")"
}

# claimant NAMESPACE POD CLAIM [JQ-FILTER]
claimant() { gpu_pod "$1" "$2" 1 "$NO_GPU | .spec.resourceClaims = [{name: \"a\", resourceClaimName: \"$3\"}] | ${4:-.}"; }
scheduling_of() { kubectl -n "$1" get pod "$2" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].message}'; }

@test "KAI's annotations for a container and Volcano's memory are fractions, and all of HAMi's cores are not" {
    local key
    for key in request limit; do
        calls gpu-pods try < <(gpu_pod dev p 1 "$NO_GPU | .metadata.annotations[\"nvidia.com/container.server.gpu-memory.$key\"] = \"8Gi\"")
    done
    is_denied "asks KAI" prod p 1 "$NO_GPU"' | .metadata.annotations["nvidia.com/container.server.gpu-memory.limit"] = "8Gi"'
    RESOURCE=volcano.sh/gpu-memory is_denied "asks Volcano" prod p 1024
    calls gpu-pods try < <(RESOURCE=volcano.sh/gpu-number gpu_pod dev p 1)
    is_clean prod p 1 "$PLACED"' | .spec.containers[0].resources.limits += {"nvidia.com/gpumem": 1000, "nvidia.com/gpucores": 100}'
}

@test "an unknown part of a GPU is reported at admission, by check and by audit, and other devices are never sent" {
    local resource
    for resource in tencent.com/vcuda-core example.com/vGPU; do
        run -0 calls other-pods try < <(RESOURCE=$resource gpu_pod dev p 1)
        contains "$output" "Warning: unknown-gpu-resource: container \"server\" asks for $resource"
    done
    for resource in amd.com/gpu gpu.intel.com/i915 rdma/hca_shared_devices_a; do
        calls "" try < <(RESOURCE=$resource gpu_pod dev p 1)
    done

    RESOURCE=example.com/gpu-mem gpu_pod dev reported 1000 "$PLACED" | tee "$BATS_TEST_TMPDIR/pod.json" | create
    mentions unknown-gpu-resource "$SLICEWARD" check --kubeconfig "$CLUSTER/admin.kubeconfig" -f "$BATS_TEST_TMPDIR/pod.json"
    mentions unknown-gpu-resource "$SLICEWARD" audit --kubeconfig "$CLUSTER/admin.kubeconfig"
}

@test "only the changes to a pod that can break a rule are sent" {
    calls "" annotate dev whole sliceward.io/gpu-usage=a note=b gpu-memory=40GB cdi.k8s.io/nic=example.com/nic=0
    calls "" annotate dev half sliceward.io/gpu-usage=a
    calls "" annotate dev plain sliceward.io/shared-gpu=never
    calls "" kubectl -n dev patch pod whole --dry-run=server --type merge -p '{"metadata": {"finalizers": null}}'
    calls "" kubectl -n dev patch pod half --dry-run=server --subresource status -p '{"status": {"phase": "Running"}}'
    calls "" debug dev sliced
    calls "" debug dev plain "$PRIVILEGED"

    local change
    for change in gpu-fraction=0.5 gpu-memory=2000 nvidia.com/container.server.gpu-memory.request=1Gi \
        cdi.k8s.io/a=nvidia.com/gpu=0 nvidia.cdi.k8s.io/a=b; do
        calls gpu-updates annotate dev plain "$change"
    done
    for change in gpu-fraction- gpu-fraction=0.25 gpu-fraction-num-devices=2 sliceward.io/shared-gpu=Never; do
        calls gpu-updates annotate dev half "$change"
    done
    calls gpu-updates debug dev sliced "$PRIVILEGED"
    calls gpu-updates debug dev whole "$NAMES_DEVICES"
    calls other-updates debug dev plain "$NAMES_DEVICES"
}

@test "an annotation that is added later is judged, also when it comes with the pod's status" {
    run -1 annotate prod plain gpu-fraction=0.5
    contains "$output" "denied the request: shared-in-production"
    run -1 kubectl -n prod patch pod plain --subresource status -p '{"metadata": {"annotations": {"gpu-fraction": "0.5"}}}'
    contains "$output" "denied the request: shared-in-production"
    run -0 annotate dev plain cdi.k8s.io/a=nvidia.com/gpu=0
    contains "$output" "Warning: device-bypass"
    run -1 annotate dev sliced sliceward.io/shared-gpu=never
    contains "$output" "denied the request: shared-in-production"
}

@test "a privileged ephemeral container is refused under every way of sharing, and allowed on a whole GPU" {
    local pod pods=(sliced half hami)
    gpu_pod dev hami 1 "$PLACED"' | .spec.containers[0].resources.limits["nvidia.com/gpumem"] = 1000' | create
    if serves_dra; then
        { gpu_claim dev debugged MPS && claimant dev claimed debugged "$PLACED"; } | create
        pods+=(claimed)
    fi
    for pod in "${pods[@]}"; do
        run -1 debug dev "$pod" "$PRIVILEGED"
        contains "$output" "denied the request: privileged-on-shared"
    done
    prints "pod/whole patched" debug dev whole "$PRIVILEGED"
}

@test "a renamed mechanism is declared without a restart, and its existing pods then count" {
    local renamed='"example.com/part": "gpu-fraction", "example.com/mib": "nvidia.com/gpumem",
        "example.com/*.bytes": "nvidia.com/container.*.gpu-memory.limit"'
    local half="$NO_GPU"' | .metadata.annotations["gpu-fraction"] = "0.5"'
    RESOURCE=example.com/mib is_clean prod p 1000
    is_clean capped p 1 "$half"

    deploy upgrade --set-json "config={$CONFIG, \"sharingMechanisms\": {\"renamed\": {$renamed}}}"
    mount_volumes "instance-$(instances)"
    RESOURCE=example.com/mib wait_for "the new names" is_denied "asks HAMi for part of a GPU (example.com/mib" prod p 1000
    is_denied "asks KAI" prod p 1 "$NO_GPU"' | .metadata.annotations["example.com/server.bytes"] = "1Gi"'
    wait_for "the pods to be read again" is_denied "already holds 1 of its 1" capped p 1 "$half"

    run -1 annotate capped renamed example.com/part-
    contains "$output" "denied the request: replica-cap: the update takes back"
}

@test "while sliceward is down, changes that concern a GPU wait, and others do not" {
    kill_instances
    mentions "failed calling webhook" annotate prod plain gpu-fraction=0.5
    mentions "failed calling webhook" debug dev sliced "$PRIVILEGED"
    annotate dev half note=a
    debug dev sliced
    debug dev plain "$PRIVILEGED"
    RESOURCE=example.com/gpu-mem is_clean dev p 1
}

# bats test_tags=dra
@test "while sliceward is down, a shared claim gets no node, and other claims do" {
    local pod
    {
        gpu_claim prod sliced TimeSlicing && claimant prod by-name sliced
        gpu_claim shop sliced TimeSlicing && claimant shop by-label sliced
        gpu_claim dev sliced TimeSlicing && claimant dev by-annotation sliced '.metadata.annotations["sliceward.io/shared-gpu"] = "never"'
        gpu_claim dev allowed TimeSlicing && claimant dev allowed allowed
        gpu_claim prod own && claimant prod own own
        gpu_claim prod nic | jq '.spec.devices.requests[0].exactly.deviceClassName = "nic.example.com"'
        claimant prod nic-1 nic && claimant prod nic-2 nic
        gpu_pod prod cpu 1 "$NO_GPU"
    } | create
    start_scheduler
    for pod in own nic-1 nic-2 cpu; do
        wait_for "$pod to be placed" node_of prod "$pod"
    done
    claimant prod second own | create

    local refused=("prod by-name" "shop by-label" "dev by-annotation" "prod second")
    for pod in "${refused[@]}" "dev allowed"; do
        wait_for "$pod to be tried" mentions "shared-claims.sliceward.io" scheduling_of "${pod% *}" "${pod#* }"
    done

    start_instances 1
    wait_for "the pod that may share to be placed" node_of dev allowed
    for pod in "${refused[@]}"; do
        wait_for "$pod to be judged" mentions "shared-in-production" scheduling_of "${pod% *}" "${pod#* }"
        run -1 node_of "${pod% *}" "${pod#* }"
    done
}
