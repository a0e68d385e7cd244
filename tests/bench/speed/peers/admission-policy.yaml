# The multi-replica rule as far as CEL can take it: with no view of the nodes, it goes by the pod's
# nodeSelector.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: multi-replica}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations:
    - message: a container asks for several replicas of one time-sliced GPU
      expression: >-
        !object.spec.?nodeSelector[?'nvidia.com/gpu.product'].orValue('').endsWith('-SHARED') ||
        (object.spec.containers + object.spec.?initContainers.orValue([])).all(container,
          quantity(container.?resources.?limits[?'nvidia.com/gpu'].orValue('0')).isLessThan(quantity('2')))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: multi-replica}
spec:
  policyName: multi-replica
  validationActions: [Deny]
  matchResources:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: policy}}
