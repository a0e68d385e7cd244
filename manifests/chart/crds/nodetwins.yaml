# Generated from manifests/crds by `make manifests`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodetwins.sliceward.io
spec:
  group: sliceward.io
  scope: Cluster
  names:
    kind: NodeTwin
    plural: nodetwins
    singular: nodetwin
    shortNames: [nts]
    categories: [sliceward]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Model, type: string, jsonPath: .status.hardware.model}
        - {name: GPUs, type: integer, jsonPath: .status.hardware.count}
        - {name: Sharing, type: string, jsonPath: .status.hardware.sharing}
        - {name: Advice, type: string, jsonPath: .status.gpuSlicingRecommendation.mode}
        - {name: Slice, type: string, jsonPath: .status.gpuSlicingRecommendation.sliceType}
        - {name: Per-GPU, type: integer, jsonPath: .status.gpuSlicingRecommendation.slicesPerGPU}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="AdviceAvailable")].reason'}
        - {name: Confidence, type: number, jsonPath: .status.gpuSlicingRecommendation.confidence}
        - {name: Telemetry, type: string, jsonPath: '.status.conditions[?(@.type=="TelemetryCurrent")].reason'}
        - {name: Plan, type: string, jsonPath: .status.plan.action}
        - {name: Gain, type: number, priority: 1, jsonPath: .status.gpuSlicingRecommendation.estimatedUtilizationGain}
        - {name: Reason, type: string, priority: 1, jsonPath: .status.gpuSlicingRecommendation.reason}
      schema:
        openAPIV3Schema:
          type: object
          description: >-
            What sliceward knows about the GPU node of the same name, and how it advises slicing
            its GPUs. sliceward creates, updates and deletes it, and never acts on the advice.
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              type: object
              description: Written by sliceward. A field whose value is unknown is left out.
              properties:
                hardware:
                  type: object
                  description: The node's GPUs as they are set up today.
                  properties:
                    model:
                      type: string
                      description: The product label, without -SHARED or a MIG profile.
                    count:
                      type: integer
                      minimum: 1
                      description: Physical GPUs.
                    memoryBytes:
                      type: integer
                      format: int64
                      description: The memory of one physical GPU.
                    sharing:
                      type: string
                      enum: [none, mig, time-slicing, mps, unknown]
                      description: >-
                        How the GPUs are divided. Time-sliced MIG is time-slicing. A node whose
                        labels have not arrived is unknown, for two minutes at most.
                    resources:
                      type: array
                      description: The GPU resources that the node advertises.
                      items:
                        type: object
                        required: [name, sharing]
                        properties:
                          name:
                            type: string
                            description: The resource, such as nvidia.com/gpu.
                          sharing:
                            type: string
                            enum: [none, time-slicing, mps, unknown]
                            description: Whether one unit of it is a replica of a shared device.
                          migProfile:
                            type: string
                            description: The MIG profile behind it. Absent for whole GPUs.
                          devices:
                            type: integer
                            format: int64
                            description: The GPUs or MIG slices behind it.
                          replicas:
                            type: integer
                            format: int64
                            description: The units advertised for each device.
                    slicing:
                      type: object
                      description: What sliceward could advise for this node.
                      properties:
                        supported:
                          type: boolean
                          description: If false, the AdviceAvailable condition says why.
                        modes:
                          type: array
                          description: The ways in which this model can be sliced.
                          items:
                            type: string
                            enum: [mig, time-slicing]
                gpuSlicingRecommendation:
                  type: object
                  description: >-
                    Absent if the node cannot be sliced. Without data it holds only a reason and
                    a confidence of 0.
                  required: [reason, confidence]
                  properties:
                    mode:
                      type: string
                      enum: [mig, time-slicing, none]
                      description: How to slice the GPUs. With none, keep them whole. A node that has MPS keeps it for time-slicing's replicas.
                    sliceType:
                      type: string
                      description: The MIG profile, such as 3g.40gb. Empty unless the mode is mig.
                    slicesPerGPU:
                      type: integer
                      minimum: 1
                      description: MIG slices or replicas on each GPU; 1 for the mode none.
                    totalSlices:
                      type: integer
                      minimum: 1
                      description: slicesPerGPU times the node's GPUs.
                    reason:
                      type: string
                      description: Why, in plain words.
                    estimatedUtilizationGain:
                      type: number
                      minimum: 0
                      maximum: 100
                      description: >-
                        The percentage points by which the mean utilisation of the GPUs in use would rise,
                        with the workloads seen here packed into this layout.
                    confidence:
                      type: number
                      minimum: 0
                      maximum: 1
                      description: It reaches 1 with ten workloads and a day of history.
                    cardsFreed:
                      type: integer
                      description: GPUs in use today that following the advice would leave empty.
                    monthlySavingsUSD:
                      type: number
                      description: What those GPUs cost. Absent if the node has no price.
                    mixedLayout:
                      type: object
                      description: >-
                        A MIG layout with a slice sized for each workload on the node now. It is offered
                        when the uniform layout displaces workloads, or needs more GPUs.
                      properties:
                        cardsFreed: {type: integer, description: GPUs in use today that it would leave empty.}
                        cards:
                          type: array
                          description: The GPUs that it needs.
                          items:
                            type: object
                            properties:
                              gpu: {type: integer, description: The GPU's index.}
                              slices:
                                type: array
                                description: Its MIG profiles. Empty for a GPU that stays whole.
                                items: {type: string}
                              workloads:
                                type: array
                                description: NAMESPACE/KIND/NAME of the workload that gets each slice, or the whole GPU.
                                items: {type: string}
                    displaced:
                      type: array
                      description: Workloads that the layout cannot hold. They need whole GPUs, or another node.
                      items:
                        type: object
                        required: [namespace, kind, name, reason]
                        properties:
                          namespace: {type: string, description: The workload's namespace.}
                          kind: {type: string, description: "Its kind, such as Deployment."}
                          name: {type: string, description: Its name.}
                          reason: {type: string, description: Why no slice can hold it.}
                priceSources:
                  type: array
                  description: Where the node's price comes from, such as the config, OpenCost or a cloud's list prices.
                  items: {type: string}
                plan:
                  type: object
                  description: >-
                    Whether the cluster needs this node, if its pods are packed and no manifest changes.
                    sliceward never evicts a pod or removes a node.
                  required: [action, reason]
                  properties:
                    action:
                      type: string
                      enum: [keep, remove]
                      description: With remove, the scheduler extender prefers other nodes.
                    reason:
                      type: string
                      description: Why, in plain words.
                    monthlySavingsUSD:
                      type: number
                      description: What the node costs if it can go, and otherwise 0. Absent if it has no price.
                conditions:
                  type: array
                  description: >-
                    TelemetryCurrent (Current, Stale, NoSeries or NoPrometheus) and AdviceAvailable
                    (ChangeAdvised, AlreadyApplied, NothingToGain, DecidedByPool, NoData or NotSliceable).
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string, description: Which condition this is.}
                      status: {type: string, enum: ["True", "False", Unknown], description: Whether it holds.}
                      reason: {type: string, description: "The cause, in one word."}
                      message: {type: string, description: "The cause, in plain words."}
                      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
