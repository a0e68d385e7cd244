apiVersion: v2
name: sliceward
description: Makes shared NVIDIA GPUs safe on a stock Kubernetes cluster
type: application
version: 0.1.0
appVersion: 0.1.0
# matchConditions and ValidatingAdmissionPolicy are stable from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [gpu, nvidia, mig, time-slicing, admission-webhook, scheduler-extender]
