{{- $name := include "sliceward.name" . -}}
apiVersion: v1
kind: ServiceAccount
{{ include "sliceward.metadata" (list . "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "sliceward.clusterMetadata" (list . "") }}
  annotations:
    # The commands trust this ConfigMap, because no tenant can write a ClusterRoleBinding.
    sliceward.io/config: {{ .Release.Namespace }}/{{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "sliceward.subjects" (list . "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "sliceward.metadata" (list . "") }}
rules:
  # One Lease elects the leader, and one for each capped namespace holds its reservations. RBAC cannot
  # match a prefix, so the admission policy limits the names.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  {{- if eq .Values.tls.mode "managed" }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-tls]
    verbs: [get, update]
  {{- end }}
  {{- if include "sliceward.secretPaths" . }}
  # Without this, sliceward makes no path secret. That keeps the instances that still run after a
  # rollback to plain paths from undoing it.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "sliceward.metadata" (list . "") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{ include "sliceward.subjects" (list . "") }}
---
# Whoever may view a namespace may read the advice about it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "sliceward.clusterMetadata" (list . "-view") }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [sliceward.io]
    resources: [nodetwins, workloadprofiles]
    verbs: [get, list, watch]
  # Whoever may view the whole cluster may learn where the config is.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [{{ $name }}]
    verbs: [get]
