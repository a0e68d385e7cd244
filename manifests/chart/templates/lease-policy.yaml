{{- if .Values.admissionPolicy.enabled -}}
{{- $name := include "sliceward.name" . -}}
# RBAC lets sliceward write any Lease in its namespace. This narrows that to its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "sliceward.clusterMetadata" (list . "-leases") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE, UPDATE], scope: Namespaced}
  matchConditions:
    - name: by-sliceward
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  validations:
    - message: sliceward may write only its own Leases
      reason: Forbidden
      expression: object.metadata.name == '{{ $name }}' || object.metadata.name.startsWith('{{ $name }}-cap-')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "sliceward.clusterMetadata" (list . "-leases") }}
spec:
  policyName: {{ $name }}-leases
  validationActions: [Deny]
{{- end }}
