kind: List
items:
- {kind: Node, metadata: {name: a, labels: {nvidia.com/device-plugin.config: k}}, status: {allocatable: {nvidia.com/gpu: 4}}}
- {kind: ClusterPolicy, metadata: {name: p}, spec: {mig: {strategy: mixed}, devicePlugin: {config: {name: c}}, migManager: {config: {name: c}}}}
- {kind: ConfigMap, metadata: {name: c}, data: {k: "sharing: {mps: {resources: [{name: gpu, replicas: 4}]}}", config.yaml: "mig-configs: {l: [{devices: [0], mig-devices: {1g.5gb: 7}}]}"}}
- {kind: NodePool, metadata: {name: p}, spec: {limits: {nvidia.com/gpu: 8}, template: {metadata: {labels: {nvidia.com/mig.config: l}}, spec: {nodeClassRef: {kind: EC2NodeClass, name: c}, requirements: [{key: karpenter.k8s.aws/instance-gpu-count, operator: Gte, values: ["4"]}]}}}}
- {kind: EC2NodeClass, metadata: {name: c}, spec: {userData: "a = [1, {b = '''c'''}]\n[settings.kubelet-device-plugins.nvidia]\ndevice-sharing-strategy = \"mps\"\ndevice-partitioning-strategy = 'mig'\nmig.profile = {'a100.40gb' = '7'}"}}
- {kind: ComputeClass, metadata: {name: c}, spec: {priorities: [{spot: true, gpu: {type: nvidia-l4, count: 1, gpuSharing: {sharingStrategy: MPS, maxSharedClientsPerGPU: 2}}}]}}
- {kind: MachineSet, metadata: {name: m, annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "3", capacity.cluster-autoscaler.kubernetes.io/gpu-count: "1", capacity.cluster-autoscaler.kubernetes.io/labels: "a=b,c=d", capacity.cluster-autoscaler.kubernetes.io/taints: "a=b:NoSchedule"}}}
