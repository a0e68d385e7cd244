{{/* What sliceward's pods and the second scheduler's have in common. */}}

{{/* A Deployment's spec, up to its containers. Takes root, component, suffix, replicas and checksum. */}}
{{- define "sliceward.deploymentSpec" -}}
{{- $values := .root.Values -}}
{{- $selector := include "sliceward.selector" (list .root .component) -}}
replicas: {{ .replicas }}
strategy:
  rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
selector:
  matchLabels:
    {{- $selector | nindent 4 }}
template:
  metadata:
    labels:
      {{- merge (fromYaml $selector) ($values.podLabels | default dict) | toYaml | nindent 6 }}
    annotations:
      {{- merge (dict "checksum/config" .checksum) ($values.podAnnotations | default dict) | toYaml | nindent 6 }}
  spec:
    serviceAccountName: {{ include "sliceward.name" .root }}{{ .suffix }}
    enableServiceLinks: false
    securityContext:
      {{- toYaml $values.podSecurityContext | nindent 6 }}
    {{- range $key := list "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
    {{- if get $values $key }}
    {{- pick $values $key | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
    topologySpreadConstraints:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        {{- /* Nodes without a zone label get no score for spreading, so spreading by node must be required. */}}
        whenUnsatisfiable: {{ eq . "kubernetes.io/hostname" | ternary "DoNotSchedule" "ScheduleAnyway" }}
        nodeTaintsPolicy: Honor
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- $selector | nindent 12 }}
      {{- end }}
{{- end }}

{{/* Takes the values that hold `image` and `resources`, and a default tag. */}}
{{- define "sliceward.container" -}}
{{- $image := (first .).image -}}
{{- $version := $image.digest | empty | ternary (print ":" ($image.tag | default (last .))) (print "@" $image.digest) -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources:
  {{- (first .).resources | default dict | toYaml | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes the root context and a component. */}}
{{- define "sliceward.budgetSpec" -}}
maxUnavailable: 1
unhealthyPodEvictionPolicy: AlwaysAllow
selector:
  matchLabels:
    {{- include "sliceward.selector" . | nindent 4 }}
{{- end }}
