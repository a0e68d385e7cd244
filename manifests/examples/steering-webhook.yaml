# Generated from manifests/chart by `make manifests`. Do not edit.
# Replace SLICEWARD_URL with where sliceward serves (https://HOST:PORT), and SLICEWARD_CA with the
# base64 of the CA that signed its certificate.
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sliceward
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
    app.kubernetes.io/component: webhook
  annotations:
    # Without this, AKS edits every namespaceSelector, and the next upgrade conflicts with its edit.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: steering.sliceward.io
    clientConfig:
      url: "SLICEWARD_URL/mutate"
      caBundle: SLICEWARD_CA
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    # Another webhook may add a GPU, or a term of affinity, after this one has run.
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: asks-for-an-nvidia-gpu
        expression: |-
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)'))))
  # Applying a steered pod's manifest again would undo the steering, which the API server refuses.
  - name: steered-pods.sliceward.io
    clientConfig:
      url: "SLICEWARD_URL/mutate"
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
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: undoes-steering
        expression: |-
          object.spec.?schedulerName != oldObject.spec.?schedulerName ||
          (oldObject.metadata.?annotations[?'sliceward.io/steering'].hasValue() &&
           object.spec.?affinity != oldObject.spec.?affinity)
  # A claim may be for another kind of device, so this must fail open.
  - name: claims.sliceward.io
    clientConfig:
      url: "SLICEWARD_URL/mutate"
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
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: not-sent-above
        expression: |-
          !(object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)'))))
      - name: has-a-claim
        expression: |-
          has(object.spec.resourceClaims) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.startsWith('deviceclass.resource.kubernetes.io/'))))
