apiVersion: v1
kind: Namespace
metadata:
  name: sliceward
  labels:
    pod-security.kubernetes.io/enforce: restricted
