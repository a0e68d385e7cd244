# A Binding does not say whether its pod has a GPU, so this sees every pod and must fail open.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sliceward-bindings
webhooks:
  - name: bindings.sliceward.io
    clientConfig: {url: "SLICEWARD_URL/validate", caBundle: SLICEWARD_CA}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 5
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE]}
