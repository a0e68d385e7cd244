apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sliceward
webhooks:
  - name: steering.sliceward.io
    clientConfig: {url: "SLICEWARD_URL/mutate", caBundle: SLICEWARD_CA}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    # Another webhook may add a GPU, or a term of affinity, after this one has run.
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    matchConditions:
      - name: asks-for-an-nvidia-gpu
        expression: >-
          (object.spec.containers + object.spec.?initContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name, name.matches('^nvidia[.]com/(gpu|mig-)')))
