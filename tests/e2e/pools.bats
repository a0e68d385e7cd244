#!/usr/bin/env bats
# These tests read the autoscalers' and the GPU Operator's objects through a real API server. Their
# CRDs have the real names and no schemas. They run in order.

load helper
load chart

# crd GROUP VERSION KIND PLURAL SCOPE
crd() {
    jq -n --arg group "$1" --arg version "$2" --arg kind "$3" --arg plural "$4" --arg scope "$5" '{
        apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "\($plural).\($group)"},
        spec: {group: $group, scope: $scope, names: {kind: $kind, plural: $plural}, versions: [{
            name: $version, served: true, storage: true,
            schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}'
}

# apply: reads YAML, whose CRD may have just been created.
apply() {
    local yaml
    yaml=$(cat)
    wait_for "the objects to be accepted" apply_text "$yaml"
}
apply_text() { kubectl apply -f - <<<"$1"; }

# node_pool NAME LABELS [MORE-OF-THE-TEMPLATE'S-SPEC]
node_pool() {
    cat <<YAML
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: $1}
spec:
  template:
    metadata: {labels: {$2}}
    spec:
      requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [g6]}]
      ${3:-}
YAML
}

selecting() { echo ".spec.nodeSelector[\"$1\"] = \"$2\""; }
in_pool() { selecting karpenter.sh/nodepool "$1"; }
is_unmatched() { mentions no-candidates try < <(gpu_pod prod a 1 "$1"); }
doctor() { "$SLICEWARD" doctor --kubeconfig "$CLUSTER/sliceward.kubeconfig" 2>&1; }
logged() { grep -c -- "$1" "$CLUSTER/sliceward.log"; }

# binding_namespace [HELM-ARGUMENT...]: where an install into this cluster would let sliceward read ConfigMaps.
binding_namespace() {
    render --dry-run=server --set fullnameOverride=other -s templates/gpu-operator-rbac.yaml "$@" 2>>"$CLUSTER/helm.log" |
        sed -n 's/^  namespace: //p'
}

setup_file() {
    cluster_create
    start_control_plane
    {
        namespace prod
        namespace nvidia
        crd nvidia.com v1 ClusterPolicy clusterpolicies Cluster
        crd cloud.google.com v1 ComputeClass computeclasses Cluster
        crd cluster.x-k8s.io v1beta1 MachineDeployment machinedeployments Namespaced
    } | create
    start_sliceward
    enable_validation
}

@test "absent kinds are no error, even to a user who may not list them" {
    prints 1 logged 'serves no nodepools'
    run -1 logged 'ec2nodeclasses\|configmaps'

    kubectl create serviceaccount reader
    kubectl create clusterrole reader --verb list --resource nodes,namespaces,pods
    kubectl create clusterrolebinding reader --clusterrole reader --serviceaccount default:reader
    write_kubeconfig reader "{token: $(kubectl create token reader)}"
    wait_for "the binding" "$SLICEWARD" audit --kubeconfig "$CLUSTER/reader.kubeconfig"
    run "$SLICEWARD" doctor --kubeconfig "$CLUSTER/reader.kubeconfig"
    contains "$output" 'they may not be listed.
    - clusterpolicies.nvidia.com
    - computeclasses.cloud.google.com
    - machinedeployments.cluster.x-k8s.io
    Fix: Grant list and watch'
    lacks "$output" nodepools
}

@test "the chart binds ConfigMaps in no namespace that does not exist" {
    prints "" binding_namespace --set gpuOperator.namespace=later
    prints '"nvidia"' binding_namespace --set gpuOperator.namespace=nvidia
    mentions 'namespace: "later"' render --set gpuOperator.namespace=later
}

@test "NodePools are read when their CRD appears, and one whose config is forbidden allows nothing" {
    {
        crd karpenter.sh v1 NodePool nodepools Cluster
        crd karpenter.k8s.aws v1 EC2NodeClass ec2nodeclasses Cluster
    } | create
    {
        cat <<'YAML'
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata: {name: cluster-policy}
spec: {devicePlugin: {config: {name: plugin}}}
status: {namespace: nvidia}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: plugin, namespace: nvidia}
data: {four-way: "sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}"}
YAML
        node_pool shared 'nvidia.com/device-plugin.config: four-way'
        node_pool whole ''
    } | apply
    wait_for "the whole pool" is_clean prod a 1 "$(in_pool whole)"
    wait_for "the refusal in the log" prints 1 logged 'warning: cannot list configmaps.*grant list and watch'
    wait_for "the pool in the log" logged 'passing over NodePool shared: its device plugin config "four-way"'
    is_unmatched "$(in_pool shared)"
    mentions '- configmaps in nvidia' doctor
    mentions 'gpuOperator.namespace=nvidia' doctor
}

@test "with the chart's role in the operator's namespace, a shared pool is denied and a node's config counts" {
    prints '"nvidia"' binding_namespace
    render -s templates/gpu-operator-rbac.yaml | create
    kubectl -n nvidia create rolebinding sliceward --clusterrole sliceward-configs --user sliceward
    gpu_node bare unlabelled | jq '.metadata.labels = {"kubernetes.io/hostname": "bare", "nvidia.com/device-plugin.config": "four-way"}' | create

    wait_for "the shared pool" is_denied '(pool shared) is time-sliced' prod a 1 "$(in_pool shared)"
    is_denied 'e.g. nodeSelector karpenter.sh/nodepool: whole' prod a 1 "$(in_pool shared)"
    wait_for "the node" is_denied 'is time-sliced' prod a 1 "$(on_node bare)"
    mentions 'NodePool shared: nvidia.com/gpu on L4, time-slicing' doctor
    run -1 "$SLICEWARD" check --kubeconfig "$CLUSTER/sliceward.kubeconfig" -f - < <(gpu_pod prod a 1 "$(in_pool shared)")
    contains "$output" '(pool shared) is time-sliced'

    kubectl -n nvidia patch configmap plugin -p '{"data": {"four-way": ""}}'
    wait_for "the edit" is_clean prod a 1 "$(in_pool shared)"
    is_denied 'is time-sliced' prod a 1 "$(on_node bare)"
}

@test "Bottlerocket's settings, a compute class and a MachineDeployment each give a shared pool" {
    {
        node_pool rocket '' 'nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: rocket}'
        cat <<'YAML'
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: rocket}
spec:
  userData: |
    [settings.kubelet-device-plugins.nvidia]
    device-sharing-strategy = "time-slicing"
    time-slicing.rename-by-default = false
---
apiVersion: cloud.google.com/v1
kind: ComputeClass
metadata: {name: mps}
spec: {priorities: [{gpu: {type: nvidia-l4, count: 2, gpuSharing: {sharingStrategy: MPS, maxSharedClientsPerGPU: 2}}}]}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: machines
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "3"
    capacity.cluster-autoscaler.kubernetes.io/gpu-count: "1"
    capacity.cluster-autoscaler.kubernetes.io/labels: pool=machines,nvidia.com/gpu.replicas=2
spec: {clusterName: here}
YAML
    } | apply
    wait_for "the node class" is_denied '(pool rocket) is time-sliced' prod a 1 "$(in_pool rocket)"
    wait_for "the compute class" is_denied '(pool mps) is shared by MPS' prod a 1 "$(selecting cloud.google.com/compute-class mps)"
    wait_for "the machines" is_denied '(pool machines) is time-sliced' prod a 1 "$(selecting pool machines)"
}

@test "an object that cannot be understood is logged once, and named by doctor" {
    local cause='NodePool whole: spec.template.spec.requirements: expected a list'
    kubectl patch nodepool whole --type merge -p '{"spec": {"template": {"spec": {"requirements": "all"}}}}'
    wait_for "the pool to go" is_unmatched "$(in_pool whole)"
    mentions "$cause" doctor

    kubectl patch nodepool whole --type merge -p '{"status": {"nodes": 1}}'
    kubectl delete nodepool rocket
    wait_for "the deletion" is_unmatched "$(in_pool rocket)"
    wait_for "the log" prints 1 logged "passing over $cause"
}
