# An example config. Every key is optional; docs/configuration.md has them all.
production:
  namespaces: [checkout, "prod-*"]
  namespaceLabels: {tier: live}

pools:
  - name: inference
    nodeLabels: {karpenter.sh/nodepool: gpu-shared}
    sharing: time-slicing
    resources: {nvidia.com/gpu: 4}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]

rules:
  multi-replica: enforce
  shared-in-production: enforce
  privileged-on-shared: warn
  device-bypass: audit

replicaCap: 8
namespaces:
  research: {replicaCap: 24}
  "sandbox-*":
    rules: {multi-replica: warn}

exemptions:
  - namespace: prod-ranking
    rule: shared-in-production
    reason: moving to whole GPUs in the first quarter
    expires: 2027-04-01

prices:
  discount: 0.1
  instanceTypes:
    g6.xlarge: {onDemand: 0.805, spot: 0.35}
