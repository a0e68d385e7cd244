#!/usr/bin/env bats
# Scores under a real kube-scheduler with the shipped configuration, on generated telemetry.

load helper

# Eight lightly loaded GPUs have two pods each. One GPU is busy and one is out of memory, with one pod each.
residents() {
    local i
    for i in {1..8}; do
        echo "dev first-$i quiet-$i 0 - 4 2000 23034"
        echo "dev second-$i quiet-$i 0 - 4 2000 23034"
    done
    echo "dev burner hot 0 - 85 2000 23034"
    echo "dev hoarder full 0 - 2 21000 23034"
    echo "dev trainer used 0 - 80 8000 81920"
}

# xid NODE CODE SECONDS-AGO: the GPU has shown this code since then, and 0 before. It went
# unscraped for 20 minutes, two hours ago.
xid() {
    awk -v node="$1" -v code="$2" -v ago="$3" -v now="$(date +%s)" 'BEGIN {
        for (t = now - 4 * 86400; t < now + 7200; t += 120)
            if (t < now - 8400 || t > now - 7200)
                printf "DCGM_FI_DEV_XID_ERRORS{Hostname=\"%s\",gpu=\"0\",UUID=\"GPU-%s-0\"} %d %d\n", node, node, t < now - ago ? 0 : code, t
    }'
}

setup_file() {
    local node
    cluster_create
    { residents | workload_telemetry && xid fallen 79 3600 && xid mended 79 259200 && xid empty 13 3600; } | load_telemetry
    start_prometheus
    start_control_plane
    {
        namespace dev
        for node in quiet-{1..8} hot full; do gpu_node "$node" time-slicing; done
        for node in used empty fallen mended; do gpu_node "$node" whole NVIDIA-A100-SXM4-80GB 8 81920; done
        residents | workload_pods
    } | create
    start_sliceward --prometheus-url "$(prometheus_url)" --client-ca "$CLUSTER/ca.crt"
    wait_for "the advice" mentions Expect placement "$(deployment_pod_name burner)"
}

teardown() { stop scheduler; }

placement() { kubectl -n dev get pod "$1" -o 'jsonpath={.metadata.annotations.sliceward\.io/gpu-placement}'; }
explain() { "$SLICEWARD" explain --kubeconfig "$CLUSTER/sliceward.kubeconfig" --prometheus-url "$(prometheus_url)" "$@"; }
nodes_of_burst() { kubectl -n dev get pods -l burst -o json | jq -r '[.items[].spec.nodeName] | sort | join(" ")'; }

SHARED='.spec.nodeSelector["nvidia.com/gpu.product"] = "NVIDIA-L4-SHARED"'
WHOLE='.spec.nodeSelector["nvidia.com/gpu.product"] = "NVIDIA-A100-SXM4-80GB"'
TRAINER='.metadata.ownerReferences = [{apiVersion: "apps/v1", kind: "ReplicaSet", name: "trainer-7d9c6b5f44", uid: "t"}]'

prefers() {
    echo ".spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution =
        [{weight: 1, preference: {matchExpressions: [{key: \"kubernetes.io/hostname\", operator: \"In\", values: [\"$1\"]}]}}]"
}

@test "explain gives the verdict, the score and its terms" {
    gpu_pod dev new 1 "$TRAINER" >"$CLUSTER/pod.json"
    run -0 explain -f "$CLUSTER/pod.json" -o json
    equals "$(jq -c '.pod | [.utilizationFrom, .memoryBytes / 1048576]' <<<"$output")" '["history",8000]'
    equals "$(jq -c '.items[0] | [.name, .verdict, .score]' <<<"$output")" '["empty","allow",10]'
    satisfies '.items[] | select(.name == "used") | .score == 7 and .terms.spread > 0' <<<"$output"
    equals "$(jq -c '[.items[] | select(.terms.xid) | [.name, .recentXid]]' <<<"$output")" '[["fallen",79]]'
    equals "$(jq -c '[.items[] | select(.terms.memory).name]' <<<"$output")" '["full"]'
    # 80% of an A100 is too much for each of the ten L4s.
    equals "$(jq '[.items[] | select(.terms.overload)] | length' <<<"$output")" 10

    run -0 explain -f - < <(gpu_pod dev two 2)
    contains "$output" "hot: multi-replica: "
    run -2 explain missing -n dev
    contains "$output" 'there is no pod "missing" in namespace "dev"'
}

@test "explain reads what check reads: folders, and the namespaces in them" {
    mkdir "$BATS_TEST_TMPDIR/app"
    namespace shop '{"env": "prod"}' >"$BATS_TEST_TMPDIR/app/namespace.json"
    gpu_pod shop "" 1 '.metadata.generateName = "api-"' >"$BATS_TEST_TMPDIR/app/pod.json"
    run -0 explain api- -f "$BATS_TEST_TMPDIR/app"
    contains "$output" "hot: shared-in-production: "
}

@test "a bound pod is explained without competing with itself" {
    run -0 explain "$(deployment_pod_name burner)" -n dev -o json
    equals "$(jq -c '[.pod.node, (.items[] | select(.name == "hot") | .terms.overload)]' <<<"$output")" '["hot",null]'
}

@test "eight heavy pods in a burst take the eight lightly loaded GPUs" {
    local i
    for i in {1..8}; do
        gpu_pod dev "heavy-$i" 1 "$SHARED | $TRAINER | .metadata.labels.burst = \"yes\""
    done | create
    start_shipped_scheduler
    wait_for "the burst" prints "$(echo quiet-{1..8})" nodes_of_burst
    wait_for "the annotation" mentions "It shares the node's GPU with 2 other pods: first-" placement heavy-1
    kubectl -n dev delete pods -l burst
}

@test "preferred affinity beats packing, and yields to a risk" {
    start_shipped_scheduler
    {
        gpu_pod dev packed 1 "$WHOLE"
        gpu_pod dev choosy 1 "$WHOLE | $(prefers empty)"
        gpu_pod dev rash 1 "$SHARED | $(prefers hot)"
    } | create
    wait_for "packing" prints used node_of dev packed
    wait_for "the preference" prints empty node_of dev choosy
    wait_for "the risk" mentions quiet- node_of dev rash
}

@test "a service outside production is packed onto two nodes, though the scheduler would spread it further" {
    local i
    gpu_pod dev serving 1 '{apiVersion: "apps/v1", kind: "ReplicaSet", metadata,
        spec: {selector: {matchLabels: {burst: "yes"}}, template: {metadata: {labels: {burst: "yes"}}, spec}}}' | create
    for i in {1..4}; do
        gpu_pod dev "serving-$i" 1 "$WHOLE"' | .metadata += {labels: {burst: "yes"},
            ownerReferences: [{apiVersion: "apps/v1", kind: "ReplicaSet", name: "serving", uid: "s", controller: true}]}'
    done | create
    start_shipped_scheduler
    wait_for "the pods" prints "empty used used used" nodes_of_burst
}

plan_of() { kubectl get nts "$1" -o json | jq -cSr ".status.plan | $2"; }
removable() { kubectl get node "$1" -o 'jsonpath={.metadata.annotations.sliceward\.io/removable}'; }

@test "a node that can go says so and gets no new pod, until a local volume ties a pod to it" {
    local on_t4='.spec.nodeSelector["nvidia.com/gpu.product"] = "Tesla-T4"' node
    install_crds
    {
        for node in spare pinned; do gpu_node "$node" whole Tesla-T4 8 15360; done
        gpu_pod dev bare 1 "$on_t4"' | .spec.nodeName = "pinned"'
        gpu_pod dev store-0 3 "$on_t4"' | .spec += {nodeName: "spare", volumes: [{name: "v", persistentVolumeClaim: {claimName: "data"}}]}
            | .metadata.ownerReferences = [{apiVersion: "apps/v1", kind: "StatefulSet", name: "store", uid: "s", controller: true}]'
    } | create
    wait_for "the NodeTwin" prints remove plan_of spare .action
    wait_for "the annotation" mentions "first: This node can be removed." kubectl get node spare \
        -o 'jsonpath=first: {.metadata.annotations.sliceward\.io/gpu-advice}'
    same "$(plan_of spare .)" "$("$SLICEWARD" report nodes --kubeconfig "$CLUSTER/sliceward.kubeconfig" \
        --prometheus-url "$(prometheus_url)" -o json | jq -cS '.items[] | select(.name == "spare").plan')"

    # Packing alone would choose the fuller node.
    gpu_pod dev next 1 "$on_t4" | explain -f - -o json | satisfies '.items[1] | .name == "spare" and .terms.removal > 25'
    start_shipped_scheduler
    gpu_pod dev next 1 "$on_t4" | create
    wait_for "the pod" prints pinned node_of dev next

    jq -n '{accessModes: ["ReadWriteOnce"]} as $modes
        | {apiVersion: "v1", kind: "PersistentVolume", metadata: {name: "disk"}, spec: ($modes + {capacity: {storage: "1Gi"}, hostPath: {path: "/data"}})},
          {apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: {namespace: "dev", name: "data"},
           spec: ($modes + {volumeName: "disk", resources: {requests: {storage: "1Gi"}}})}' | create
    wait_for "the volume to count" prints keep plan_of spare .action
    wait_for "the annotation to go" prints "" removable spare
}

@test "under an older role and CRD, a node that can go still says so" {
    kubectl get clusterrole sliceward -o json | jq 'del(.rules[] | select(.resources | index("persistentvolumes")))' | kubectl replace -f -
    wait_for "the role" mentions Forbidden kubectl get pv --as sliceward
    stop_sliceward
    kubectl patch crd nodetwins.sliceward.io --type json \
        -p '[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/plan"}]'
    wait_for "the older CRD" prints null plan_of spare .
    start_sliceward --prometheus-url "$(prometheus_url)" --client-ca "$CLUSTER/ca.crt"
    wait_for "the annotation" prints true removable spare
    wait_for "the log" grep -q 'older than this release, and drops status.plan' "$CLUSTER/sliceward.log"
    run -0 explain next -n dev
    contains "$output" "warning: continuing without persistentvolumes"
}

@test "doctor names the GPU nodes that have no taint" {
    kubectl taint node --all nvidia.com/gpu=present:NoSchedule
    kubectl taint node hot nvidia.com/gpu-
    run "$SLICEWARD" doctor --kubeconfig "$CLUSTER/admin.kubeconfig" -o json
    equals "$(sed -n '/^{/,$p' <<<"$output" | jq -c '[.items[] | select(.check == "placement").subjects[]]')" '["hot"]'
}

@test "the scheduler goes on while sliceward is down" {
    stop_sliceward
    start_shipped_scheduler
    gpu_pod dev alone 1 | create
    wait_for "the pod" node_of dev alone
}

@test "the simulations run on any pod list, and honour its gpu_spec" {
    local packing=$BUILD/tests/bench/placement/packing
    printf '%s\n' sn,cpu_milli,memory_mib,gpu,model a,96000,400000,8,T4 b,96000,400000,8,V100 >"$CLUSTER/nodes.csv"
    printf '%s\r\n' name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec 'p,1000,1000,1,500,T4|A10' >"$CLUSTER/pods.csv"
    for policy in default MostAllocated best-fit FGD sliceward; do
        prints "50.000 0 0" "$packing" "$CLUSTER/nodes.csv" "$CLUSTER/pods.csv" fractional "$policy" 10 1
    done
}
