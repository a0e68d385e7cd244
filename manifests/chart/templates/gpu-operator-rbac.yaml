# It is bound in the GPU Operator's namespace alone, where the device plugin's and MIG's configs are.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "sliceward.clusterMetadata" (list . "-configs") }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
{{- with include "sliceward.gpuOperatorNamespace" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "sliceward.name" $ }}-configs
  namespace: {{ quote . }}
  labels:
    {{- include "sliceward.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "sliceward.name" $ }}-configs}
{{ include "sliceward.subjects" (list $ "") }}
{{- end }}
