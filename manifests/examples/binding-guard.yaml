# Generated from manifests/chart by `make manifests`. Do not edit.
# Replace SLICEWARD_URL with where sliceward serves (https://HOST:PORT), and SLICEWARD_CA with the
# base64 of the CA that signed its certificate.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sliceward-bindings
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
    app.kubernetes.io/component: webhook
  annotations:
    # Without this, AKS edits every namespaceSelector, and the next upgrade conflicts with its edit.
    admissions.enforcer/disabled: "true"
webhooks:
  # A Binding does not say whether its pod has a GPU, so this sees every pod and must fail open.
  - name: bindings.sliceward.io
    clientConfig:
      url: "SLICEWARD_URL/validate"
      caBundle: SLICEWARD_CA
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE], scope: Namespaced}
