# One team's share of the pools in pools.yaml. Where replicas are not renamed, a quota cannot tell
# them from whole GPUs; use sliceward's replicaCap there.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: gpus
  namespace: research
spec:
  hard:
    requests.nvidia.com/gpu: "2"
    requests.nvidia.com/gpu.shared: "8"
    requests.nvidia.com/mig-1g.10gb: "7"
---
# Keeps this team's pods out of production's class in priority-classes.yaml.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: no-production-priority
  namespace: research
spec:
  hard: {pods: "0"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [gpu-production]}
