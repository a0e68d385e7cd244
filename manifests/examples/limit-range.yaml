# Pods that share a GPU share its node too, so none should run without requests or a memory limit.
# Name no GPU here: a container's `max` becomes its default, so every container would get one, and a
# pod's `max` refuses every pod that has none.
apiVersion: v1
kind: LimitRange
metadata:
  name: gpu-neighbours
  namespace: research
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: 250m, memory: 1Gi}
      default: {memory: 8Gi}
      max: {memory: 64Gi}
