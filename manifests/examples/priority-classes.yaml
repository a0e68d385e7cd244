# When GPUs run short, production preempts experiments, and experiments preempt nothing. With the
# extender, no pod is preempted on a node that sliceward would then refuse.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: gpu-production
value: 100000
description: Serving on whole GPUs or MIG slices.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: gpu-experiment
value: -5
preemptionPolicy: Never
description: Notebooks and experiments, which give way to every other pod.
