{{/* The name is cut short enough for "-scheduler" to follow it. */}}
{{- define "sliceward.name" -}}
{{- $name := contains "sliceward" .Release.Name | ternary .Release.Name (print .Release.Name "-sliceward") -}}
{{- .Values.fullnameOverride | default $name | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "sliceward.host" -}}
{{ include "sliceward.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* An upgrade with --reuse-values lacks the key, and gets its default. */}}
{{- define "sliceward.scrapesNodes" -}}
{{- with .Values.monitoring.serviceMonitor -}}
{{- if and .enabled (dig "nodeMetrics" true .) }}true{{ end -}}
{{- end -}}
{{- end }}

{{- define "sliceward.labels" -}}
app.kubernetes.io/name: sliceward
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Where a template below takes a list, the first item is the root context. */}}

{{/* Takes a component: server or scheduler. */}}
{{- define "sliceward.selector" -}}
{{ include "sliceward.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Each takes a suffix for the name, and ends inside `labels`. */}}
{{- define "sliceward.clusterMetadata" -}}
metadata:
  name: {{ include "sliceward.name" (first .) }}{{ last . }}
  labels:
    {{- include "sliceward.labels" (first .) | nindent 4 }}
{{- end }}

{{- define "sliceward.metadata" -}}
metadata:
  name: {{ include "sliceward.name" (first .) }}{{ last . }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "sliceward.labels" (first .) | nindent 4 }}
{{- end }}

{{/* Takes a suffix for the service account's name. */}}
{{- define "sliceward.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "sliceward.name" (first .) }}{{ last . }}
    namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{/*
The GPU Operator's namespace, or nothing if it does not exist, since a binding there would fail the
install. Without a cluster to ask, every lookup is empty, and the value is taken on trust.
*/}}
{{- define "sliceward.gpuOperatorNamespace" -}}
{{- $wanted := (.Values.gpuOperator).namespace -}}
{{- if not (lookup "v1" "Namespace" "" "kube-system") -}}
  {{- $wanted | default "" -}}
{{- else -}}
  {{- $names := list "gpu-operator" "nvidia-gpu-operator" -}}
  {{- if $wanted -}}
    {{- $names = list $wanted -}}
  {{- else if .Capabilities.APIVersions.Has "nvidia.com/v1/ClusterPolicy" -}}
    {{- range (lookup "nvidia.com/v1" "ClusterPolicy" "" "").items -}}
      {{- $names = prepend $names (.status).namespace -}}
    {{- end -}}
  {{- end -}}
  {{- $found := "" -}}
  {{- range compact $names -}}
    {{- if and (not $found) (lookup "v1" "Namespace" "" .) }}{{ $found = . }}{{ end -}}
  {{- end -}}
  {{- $found -}}
{{- end -}}
{{- end }}

{{/* Gives "true", or nothing for false. The value is missing after `helm upgrade --reuse-values` from a chart that did not have it. */}}
{{- define "sliceward.secretPaths" -}}
{{ if dig "secretPaths" true .Values.webhooks }}true{{ end }}
{{- end }}

{{/* The config file. Under auditOnly a rule that was switched off stays off. */}}
{{- define "sliceward.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- if .Values.scheduler.routeGpuPods -}}
  {{- $_ := set $config "schedulerName" .Values.scheduler.name -}}
{{- end -}}
{{- if .Values.auditOnly -}}
  {{- $rules := $config.rules | default dict -}}
  {{- range include "sliceward.rules" . | fromJsonArray -}}
    {{- if not (hasKey $rules .) }}{{ $_ := set $rules . "audit" }}{{ end -}}
  {{- end -}}
  {{- $config = set (omit $config "schedulerName" "workloads") "rules" $rules -}}
  {{- range $scope := append (values ($config.namespaces | default dict)) $config -}}
    {{- range $rule, $mode := $scope.rules -}}
      {{- if and $mode (ne (toString $mode) "off") }}{{ $_ := set $scope.rules $rule "audit" }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}
