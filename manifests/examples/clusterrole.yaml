# Generated from manifests/chart by `make manifests`. Do not edit.
---
# What `sliceward serve` needs across the cluster. The other commands need only `list`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sliceward
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, deviceclasses, resourceslices]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  # A plan keeps a pod where its volumes can be attached. Only `plan` reads the budgets.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # These describe pools that have no nodes. A cluster need not have any of them.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: [cloud.google.com]
    resources: [computeclasses]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinesets]
    verbs: [list, watch]
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies]
    verbs: [list, watch]
  - apiGroups: [sliceward.io]
    resources: [nodetwins, workloadprofiles]
    verbs: [list, watch, create, delete]
  - apiGroups: [sliceward.io]
    resources: [nodetwins/status, workloadprofiles/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
