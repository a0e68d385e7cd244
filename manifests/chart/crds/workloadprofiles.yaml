# Generated from manifests/crds by `make manifests`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadprofiles.sliceward.io
spec:
  group: sliceward.io
  scope: Namespaced
  names:
    kind: WorkloadProfile
    plural: workloadprofiles
    singular: workloadprofile
    shortNames: [wp]
    categories: [sliceward]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.gpu.status}
        - {name: Intensity, type: string, jsonPath: .status.gpu.intensity}
        - {name: GPUs, type: integer, jsonPath: .status.gpu.gpus}
        - {name: Avg, type: number, jsonPath: .status.gpu.utilizationAvg}
        - {name: P95, type: number, jsonPath: .status.gpu.utilizationP95}
        - {name: Upper-Bound, type: boolean, jsonPath: .status.gpu.upperBound}
        - {name: Model, type: string, jsonPath: .status.gpu.model}
        - {name: Monthly-USD, type: number, priority: 1, jsonPath: .status.gpu.monthlyCostUSD}
        - {name: Unused-USD, type: number, priority: 1, jsonPath: .status.gpu.unusedMonthlyCostUSD}
        - {name: Violation, type: string, priority: 1, jsonPath: ".status.violations[0].rule"}
      schema:
        openAPIV3Schema:
          type: object
          description: >-
            How one workload uses its GPUs. It is named KIND-NAME, and exists while the workload
            has a pod that asks for a GPU. sliceward creates, updates and deletes it.
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              type: object
              description: Written by sliceward. A field whose value is unknown is left out.
              properties:
                workload:
                  type: object
                  description: The pods' top owner, or the bare pod.
                  properties:
                    kind: {type: string, description: "Such as Deployment, CronJob or Pod."}
                    name: {type: string, description: The workload's own name.}
                violations:
                  type: array
                  description: >-
                    The rules that its running pods break. For a rule in audit or warn mode, this is
                    what enforcing the rule would refuse.
                  items:
                    type: object
                    required: [rule, mode, message]
                    properties:
                      rule: {type: string, description: "The rule's name, such as multi-replica."}
                      mode: {type: string, description: "The rule's mode in this namespace: audit, warn or enforce."}
                      message: {type: string, description: "What is wrong with one of its pods, and the fix."}
                gpu:
                  type: object
                  description: Figures over the window, which is 7 days unless configured.
                  properties:
                    status:
                      type: string
                      enum: [no-data, idle, under-used, ok]
                      description: Judged by the p95 of utilisation and of memory.
                    intensity:
                      type: string
                      enum: [low, medium, high]
                      description: Judged by its busiest pod's own p95 load, as a share of a whole GPU.
                    upperBound:
                      type: boolean
                      description: >-
                        True on a shared GPU, where utilisation and memory are the whole GPU's
                        and include the other pods on it.
                    own:
                      type: object
                      description: >-
                        What one of its pods uses by itself. It is absent where the data cannot
                        tell the workload from its neighbours on a shared GPU.
                      properties:
                        method:
                          type: string
                          enum: [dedicated, per-pod, least-squares]
                          description: >-
                            How most of it is known: from time on a device of its own, from the
                            exporter's series for single pods, or from a fit to shared GPUs' totals.
                        utilizationAvg:
                          type: number
                          minimum: 0
                          maximum: 100
                          description: The mean over its pods and steps, in per cent of its GPU or slice.
                        utilizationP95:
                          type: number
                          minimum: 0
                          maximum: 100
                          description: The 95th percentile of the steps' mean over its pods.
                        memoryUsedPeakBytes:
                          type: integer
                          format: int64
                          description: The most memory that one of its pods used.
                    model: {type: string, description: The GPU model that it runs on.}
                    migProfile:
                      type: string
                      description: The MIG profile that it runs on. Figures are then relative to the slice.
                    pods: {type: integer, description: Pods that hold GPUs now.}
                    gpusPerPod:
                      type: integer
                      format: int64
                      description: GPUs, slices or replicas that its largest pod holds.
                    gpus:
                      type: integer
                      format: int64
                      description: GPUs, slices or replicas that it holds now.
                    samples: {type: integer, description: Five-minute steps that have data.}
                    utilizationP95:
                      type: number
                      minimum: 0
                      maximum: 100
                      description: The 95th percentile of the steps' mean utilisation, in per cent.
                    utilizationAvg:
                      type: number
                      minimum: 0
                      maximum: 100
                      description: Their mean, in per cent.
                    memoryUsedP95Bytes:
                      type: integer
                      format: int64
                      description: The 95th percentile of memory in use on its busiest GPU.
                    memoryUsedPeakBytes:
                      type: integer
                      format: int64
                      description: The most memory ever in use on one of its GPUs.
                    memoryTotalBytes:
                      type: integer
                      format: int64
                      description: The memory of one of its GPUs or slices.
                    priced:
                      type: boolean
                      description: False if one of its nodes has no price. Costs are then absent.
                    priceSources:
                      type: array
                      description: Where the prices come from, such as the config, OpenCost or a cloud's list prices.
                      items: {type: string}
                    monthlyCostUSD:
                      type: number
                      description: What the GPUs that it holds now cost in 730 hours.
                    perPodMonthlyCostUSD: {type: number, description: The same for one pod.}
                    unusedMonthlyCostUSD:
                      type: number
                      description: The monthly cost times the share of time that its GPUs do nothing.
                    windowCostUSD:
                      type: number
                      description: What the GPUs that it held during the window cost, each hour at its price then.
                    unusedWindowCostUSD: {type: number, description: The part of that which paid for idle time.}
                    gpuHours: {type: number, description: The hours of physical GPUs that it held during the window.}
                    idleGPUHours: {type: number, description: The part of those in which they did nothing.}
                    smActiveAvg:
                      type: number
                      description: The mean share of multiprocessors at work, in per cent.
                    smOccupancyAvg:
                      type: number
                      description: Their mean occupancy, in per cent.
                    memoryBandwidthAvg:
                      type: number
                      description: The mean share of memory bandwidth in use, in per cent.
                    powerAvgWatts:
                      type: number
                      description: The mean power of one of its GPUs, including any other pods on it.
                    partialHistory:
                      type: boolean
                      description: Set after a start while the figures cover only the last two hours. There are no suggestions meanwhile.
                    busyButDoesLittle:
                      type: boolean
                      description: Set when kernels run much of the time, but use little of the GPU.
                    suggestions:
                      type: array
                      description: These are alternatives, so their savings do not add up. Empty with under an hour of data.
                      items:
                        type: object
                        required: [kind, message]
                        properties:
                          kind:
                            type: string
                            enum: [scale-to-zero, time-slicing, mig, smaller-gpu]
                            description: What to do.
                          message: {type: string, description: "The same, in plain words."}
                          target: {type: string, description: "The MIG profile, replica count or GPU model."}
                          monthlySavingsUSD: {type: number, description: Absent if a price is missing.}
