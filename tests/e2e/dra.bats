#!/usr/bin/env bats
# bats file_tags=dra
# The real scheduler allocates hand-written ResourceSlices, beside a device plugin's node. The tests
# follow one cluster, and run in order.

load helper

GATES=DRAConsumableCapacity=true,DRAPartitionableDevices=true,DRAExtendedResource=true
NO_GPU='del(.spec.containers[0].resources)'

# One A100 that can be had whole, or as two 3g.40gb slices that are made on demand.
dynamic_mig_node() {
    dra_node mig none NVIDIA-A100-SXM4-80GB 1 81920 | jq '
        def uses($halves): {consumesCounters: [{counterSet: "gpu-0", counters: ($halves | map({(.): {value: "1"}}) | add)}]};
        if .kind == "Node" then .spec.taints = [{key: "mig", effect: "NoSchedule"}] else
            .spec.sharedCounters = [{name: "gpu-0", counters: {low: {value: "1"}, high: {value: "1"}}}]
            | .spec.devices[0] += uses(["low", "high"])
            | .spec.devices += [("low", "high") | {name: ., attributes: {
                type: {string: "mig"}, profile: {string: "3g.40gb"}, parentUUID: {string: "GPU-mig-0"}}} + uses([.])]
        end'
}

# Three hours of load on the GPUs of the nodes with shares. No series names a pod.
telemetry() {
    printf '%s\n' '- - shares-a 0 - 85 4000 23034' '- - shares-b 0 - 12 4000 23034' | HOURS_AHEAD=1 workload_telemetry |
        awk -v since=$(($(date +%s) - 10800)) '$NF >= since'
}

setup_file() {
    cluster_create
    telemetry | load_telemetry
    start_prometheus
    start_control_plane --feature-gates "$GATES"
    install_crds
    {
        for name in dev prod capped; do namespace "$name"; done
        device_class gpu.nvidia.com gpu '.spec.extendedResourceName = "nvidia.com/gpu"'
        device_class mig.nvidia.com mig
        dra_node whole-a none NVIDIA-L4 2
        dra_node whole-b none NVIDIA-L4 2
        dra_node shares-a 4 NVIDIA-L4 1 23034 g6.xlarge
        dra_node shares-b 4
        dynamic_mig_node
        gpu_node plugin time-slicing
        for name in dev prod capped; do
            gpu_claim "$name" gpu | jq '.kind = "ResourceClaimTemplate" | .spec = {spec}'
        done
    } | create
    echo '{namespaces: {capped: {replicaCap: 1}}, prices: {instanceTypes: {g6.xlarge: {onDemand: 1}}}}' >"$CLUSTER/config.yaml"
    start_sliceward --config "$CLUSTER/config.yaml" --prometheus-url "$(prometheus_url)"
    register_webhook binding-guard
    enable_validation
    start_controllers --feature-gates "$GATES"
    SCHEDULER_GATES=$GATES start_scheduler names
}

# claimant NAMESPACE NAME [JQ-FILTER]: a pod with a claim of its own, made from the template.
claimant() { gpu_pod "$1" "$2" 1 "$NO_GPU | .spec.resourceClaims = [{name: \"gpu\", resourceClaimTemplateName: \"gpu\"}] | ${3:-.}"; }

# named_claimant NAMESPACE NAME CLAIM-FILTER [POD-FILTER]: a claim, and a pod that names it.
named_claimant() {
    gpu_claim "$1" "$2" | jq "$3"
    claimant "$1" "$2" ".spec.resourceClaims = [{name: \"gpu\", resourceClaimName: \"$2\"}] | ${4:-.}"
}

among() {
    echo ".spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms =
        [{matchExpressions: [{key: \"kubernetes.io/hostname\", operator: \"In\", values: (\"$*\" | split(\" \"))}]}]"
}

is_placed() { wait_for "$2 to be placed" node_of "$1" "$2" && contains "$(node_of "$1" "$2")" "$3"; }
scheduling_of() { kubectl -n "$1" get pod "$2" -o 'jsonpath={.status.conditions[?(@.type=="PodScheduled")].message}'; }
report() { "$SLICEWARD" "$@" --kubeconfig "$CLUSTER/admin.kubeconfig" --config "$CLUSTER/config.yaml" -o json; }

@test "a claim, an extended resource or a class that only shares can meet is denied in production" {
    local pod
    for pod in "$(claimant prod p "$(on_node shares-a)")" "$(gpu_pod prod p 1 "$(on_node shares-a)")" \
        "$(RESOURCE=deviceclass.resource.kubernetes.io/gpu.nvidia.com gpu_pod prod p 1 "$(on_node shares-a)")"; do
        run -1 try <<<"$pod"
        contains "$output" shared-in-production
        jq '.metadata.namespace = "dev"' <<<"$pod" | try
    done
    is_clean prod p 2 "$(on_node whole-a)"

    run -1 create < <(named_claimant dev two '.spec.devices.requests += [.spec.devices.requests[0] | .name = "more"]' "$(on_node shares-a)")
    contains "$output" 'multi-replica: the pod'\''s claim "two" has the requests "gpu" and "more"'
}

@test "production pods get whole GPUs, and are packed onto the node that is in use" {
    claimant prod first "$(on_node whole-b)" | create
    is_placed prod first whole-b
    claimant prod second | create
    is_placed prod second whole-b
    gpu_pod prod third 1 | create
    is_placed prod third whole-a
}

@test "a share goes to the less loaded GPU, and its pod is measured and priced by its claim" {
    wait_for "telemetry" prints Current kubectl get nts shares-a -o 'jsonpath={.status.conditions[?(@.type=="TelemetryCurrent")].reason}'
    claimant dev busy "$(on_node shares-a)" | create
    is_placed dev busy shares-a
    claimant dev light "$(among shares-a shares-b)" | create
    is_placed dev light shares-b

    kubectl -n dev patch pod busy --subresource status --type merge -p "{\"status\": {\"startTime\": \"$(date -u -d '-2 hours' +%FT%TZ)\"}}"
    report report workloads --prometheus-url "$(prometheus_url)" |
        satisfies '.items[] | select(.name == "busy").gpu | .utilizationAvg > 70 and .upperBound and .monthlyCostUSD == 182.5'
    kubectl get nts shares-a -o json | satisfies '.status.hardware | .model == "NVIDIA-L4" and .sharing == "time-slicing" and .resources[0].replicas == 4'
}

@test "dynamic MIG slices are not shared, and use up their GPU's counters" {
    local slice='.spec.devices.requests[0].exactly.deviceClassName = "mig.nvidia.com"' tolerates='.spec.tolerations = [{key: "mig", operator: "Exists"}]'
    named_claimant prod slice "$slice" "$tolerates" | create
    is_placed prod slice mig
    claimant prod p "$tolerates" | report explain -f - | satisfies '.items[] | select(.name == "mig").reason | contains("too few free GPUs")'
}

@test "shares count against a cap" {
    claimant capped one "$(on_node shares-b)" | create
    is_placed capped one shares-b
    another() { claimant capped two "$(on_node shares-b)" | try; }
    wait_for "the cap to fill" mentions replica-cap another
}

@test "a claim is read, whatever its driver's parameters hold" {
    local deep
    deep=$(printf '[%.0s' {1..200})$(printf ']%.0s' {1..200})
    gpu_claim prod odd | jq -c '.spec.devices.config = [{opaque: {driver: "gpu.nvidia.com",
        parameters: {"a\u0000": "DEEP", sharing: {strategy: "MPS"}}}}]' | sed "s/\"DEEP\"/$deep/" >"$CLUSTER/odd.json"
    kubectl create --raw /apis/"$(sed -E 's/.*"apiVersion":"([^"]*)".*/\1/' "$CLUSTER/odd.json")"/namespaces/prod/resourceclaims -f "$CLUSTER/odd.json"
    claimant prod p '.spec.resourceClaims = [{name: "gpu", resourceClaimName: "odd"}]' >"$CLUSTER/pod.json"
    run -1 try <"$CLUSTER/pod.json"
    contains "$output" "has the sharing strategy MPS"
    run -1 report check -f "$CLUSTER/pod.json"
    contains "$output" "has the sharing strategy MPS"
}

@test "without the extender, the guard refuses a share, and steering sends the next pod to a whole GPU" {
    stop scheduler
    SCHEDULER_GATES=$GATES start_scheduler
    kubectl cordon whole-a
    claimant prod unsteered | create
    wait_for "the refusal" mentions "was given a share of device" scheduling_of prod unsteered
    run -1 node_of prod unsteered
    kubectl -n prod delete pod unsteered

    register_webhook steering-webhook
    wait_for "steering" mentions shared.sliceward.io/claims eval 'claimant prod p | kubectl create --dry-run=server -o json -f -'
    claimant prod steered | create
    wait_for "the pod to wait" mentions "didn't match Pod's node affinity" scheduling_of prod steered
    kubectl uncordon whole-a
    is_placed prod steered whole-a
}

@test "a slice that cannot be understood is named by doctor, and gives production no share" {
    dra_node odd 4 | jq 'if .kind == "Node" then . else .spec.devices += [{name: "slice", attributes: {type: {string: "mig"}}}] end' | create
    run --separate-stderr report doctor
    satisfies 'any(.items[] | select(.check == "dra").subjects[]; startswith("ResourceSlice \"odd\"") and contains("profile"))' <<<"$output"

    gpu_pod prod odd 1 "$(on_node odd)" | create
    wait_for "the refusal" mentions "was given a share of device" scheduling_of prod odd
    run -1 node_of prod odd
    kubectl -n prod delete pod odd
    kubectl delete resourceslice odd
}

@test "audit finds the shares of a namespace that became production" {
    report audit | satisfies '.items == []'
    kubectl label namespace dev environment=production
    run -1 report audit
    satisfies '[.items[] | [.name, .rule, .nodes[]]] == [["busy", "shared-in-production", "shares-a"], ["light", "shared-in-production", "shares-b"]]' <<<"$output"
}
