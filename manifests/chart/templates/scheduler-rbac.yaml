{{- if .Values.scheduler.enabled -}}
{{- $name := print (include "sliceward.name" .) "-scheduler" -}}
{{- $subjects := include "sliceward.subjects" (list . "-scheduler") -}}
apiVersion: v1
kind: ServiceAccount
{{ include "sliceward.metadata" (list . "-scheduler") }}
{{- range list "kube-scheduler" "volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "sliceward.clusterMetadata" (list $ (print "-" .)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:{{ . }}"}
{{ $subjects }}
{{- end }}
---
# The stock role creates leases, but renews only the default scheduler's.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "sliceward.metadata" (list . "-scheduler") }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "sliceward.metadata" (list . "-scheduler") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{ $subjects }}
---
# For authenticating the callers of its own HTTPS port.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-authentication
  namespace: kube-system
  labels:
    {{- include "sliceward.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
{{ $subjects }}
{{- end }}
