# With config-token.yaml, this sets every key of the release's docs/configuration.md.
production:
  namespaces: [checkout, legacy, lapsed, "live-*"]
  namespaceLabels: {tier: live}

rules:
  multi-replica: warn
  shared-in-production: enforce
  replica-cap: audit
  privileged-on-shared: enforce
  device-bypass: audit

replicaCap: 6
namespaces:
  capped: {replicaCap: 1}
  uncapped: {replicaCap: none}
  "sandbox-*":
    rules: {multi-replica: off}

exemptions:
  - {namespace: "leg*", rule: shared-in-production, reason: moving to whole GPUs, expires: 2999-04-01T18:00:00Z}
  - {namespace: lapsed, rule: shared-in-production, reason: a trial, expires: 2020-04-01}
  - {namespace: monitoring, rule: device-bypass, reason: the exporter needs every GPU}

workloads: deny
schedulerName: gpu-scheduler

pools:
  - name: inference
    nodeLabels: {pool: cheap}
    sharing: time-slicing
  - name: spare
    nodeLabels: {row: a, rack: b}
    sharing: mps
    resources: {nvidia.com/mig-2g.20gb: 4, cpu: 8, memory: 32Gi}
    taints: [{key: spare, value: "yes", effect: NoSchedule}]
  - name: unmarked
    nodeLabels: {row: a, topology.kubernetes.io/region: eu-west-1}
    sharing: time-slicing
    taints: [{key: unmarked, effect: NoExecute}]

engine:
  window: 2d
  idleBelow: 8
  underUsedBelow: 50
  memoryUnderUsedBelow: 20
  lowBelow: 15
  mediumBelow: 60
  memoryBasis: p95
  memoryMargin: 1.1
  maxReplicas: 3

prices:
  discount: 0.5
  instanceTypes:
    p4de.24xlarge: {onDemand: 32}
    g6.xlarge: {onDemand: 1, spot: 0.4}
  regions:
    eu-west-1:
      instanceTypes:
        g6.xlarge: {onDemand: 2}

gpuModels:
  - name: Example X1
    memory: 64Gi
    tflops: 300
    bandwidthGBs: 1500
    migProfiles:
      - {name: 1g.16gb, id: 41, memorySlices: 2, memory: 15Gi}
      - {name: 7g.64gb, id: 40, memorySlices: 8, memory: 63Gi}

prometheus:
  username: reader
  passwordFile: password
  caFile: ca.crt
  selector: {cluster: eu-1}

scorecard:
  - name: Latency
    unit: seconds
    query: max(max_over_time(latency_seconds[$window]))
