{kind: Node, metadata: {name: dra}}
---
kind: ResourceSlice
metadata: {name: dra}
spec:
  driver: gpu.nvidia.com
  nodeName: dra
  pool: {name: dra, generation: 1, resourceSliceCount: 1}
  sharedCounters: [{name: set, counters: {low: {value: 1}}}]
  devices:
    - name: gpu-0
      allowMultipleAllocations: true
      attributes: {type: {string: gpu}, uuid: {string: GPU-0}, productName: {string: NVIDIA L4}}
      capacity:
        memory: {value: 23034Mi, requestPolicy: {default: "0", validRange: {min: "0", max: 23034Mi, step: 1Mi}}}
        shares: {value: 4, requestPolicy: {default: 1, validValues: [1, 2, 4]}}
      taints: [{key: gpu.nvidia.com/xid, value: "79", effect: NoSchedule}]
    - name: slice
      attributes: {type: {string: mig}, profile: {string: 1g.10gb}, parentUUID: {string: GPU-1}}
      consumesCounters: [{counterSet: set, counters: {low: {value: 1}}}]
---
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  extendedResourceName: nvidia.com/gpu
  selectors: [{cel: {expression: "device.driver == 'gpu.nvidia.com' && (device.attributes['gpu.nvidia.com'].type in ['gpu'])"}}]
---
kind: ResourceClaim
metadata: {name: held, namespace: dev}
spec:
  devices:
    requests:
      - {name: a, firstAvailable: [{name: slice, deviceClassName: mig.nvidia.com}, {name: part, deviceClassName: gpu.nvidia.com, capacity: {requests: {memory: 4Gi}}}]}
      - {name: b, exactly: {deviceClassName: gpu.nvidia.com, count: 1}}
    constraints: [{requests: [a], distinctAttribute: gpu.nvidia.com/uuid}]
status:
  allocation:
    devices:
      results:
        - {request: a/slice, driver: gpu.nvidia.com, pool: dra, device: slice}
        - {request: b, driver: gpu.nvidia.com, pool: dra, device: gpu-0, shareID: a, consumedCapacity: {shares: 1}}
---
{kind: Pod, metadata: {name: holder, namespace: dev}, spec: {nodeName: dra, containers: [{name: a}], resourceClaims: [{name: a, resourceClaimName: held}]}}
---
{kind: Pod, metadata: {name: next, namespace: prod}, spec: {containers: [{name: a, resources: {limits: {nvidia.com/gpu: 1, deviceclass.resource.kubernetes.io/gpu.nvidia.com: 1}}}]}}
