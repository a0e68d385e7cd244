items:
  - items:
      - &pod
        metadata: {name: a}
        spec: {containers: [{name: a, resources: {limits: {nvidia.com/gpu: 2}}}]}
    kind: PodList
  - [{<<: *pod, kind: Pod}]
  - {items: [{items: [], kind: List}], kind: Other}
<<: {kind: List}
