apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  &key name: model
  annotations: {serving.kserve.io/gke-accelerator: nvidia-l4}
spec:
  predictor:
    minReplicas: 2
    nodeSelector: {pool: a}
    containers: [{*key : proxy}]
    model:
      resources: {requests: {cpu: 1}}
      resources: {<<: {limits: {nvidia.com/gpu: 1}}}
---
kind: Workflow
spec:
  podSpecPatch: '{"containers":[{"resources":{"limits":{"nvidia.com/gpu":"{{gpus}}"}}}]}'
  path: /spec/resources/limits/nvidia.com~1gpu
  entrypoint: "submit --num-gpus 2 # note"
  instanceTypes: [ml.g5.xlarge, Standard_NC6s_v3]
  gpu: {type: A100, count: 2}
  parameters: [{name: numGPUsPerNode, value: 8}]
  template: {spec: {containers: [{resources: {limits: {memory: "?*"}}}]}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
spec: {pattern: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: ">0"}}}]}}}
