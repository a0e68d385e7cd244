{{/* CEL about a pod or a template. Each takes the expression that names it. */}}

{{- define "sliceward.containers" -}}
({{ . }}.spec.containers + {{ . }}.spec.?initContainers.orValue([]) + {{ . }}.spec.?ephemeralContainers.orValue([]))
{{- end }}

{{/* Also takes a pattern of resources. Many charts write a limit of 0 for a pod that has no GPU. */}}
{{- define "sliceward.asksFor" -}}
{{ include "sliceward.containers" (first .) }}.exists(container,
  container.?resources.?limits.orValue({}).exists(name,
    name.matches('^({{ last . }})') && container.resources.limits[name] != '0'))
{{- end }}

{{/* KAI takes a bare number for gpu-memory; "40GB" is somebody's note. */}}
{{- define "sliceward.asksForGpu" -}}
{{ . }}.?metadata.?annotations[?'gpu-fraction'].hasValue() ||
{{ . }}.?metadata.?annotations[?'gpu-memory'].orValue('').matches('^[-+.0-9eE]+$') ||
{{ include "sliceward.asksFor" (list . "nvidia[.]com/(gpu|mig-)|volcano[.]sh/vgpu-|aliyun[.]com/gpu-") }}
{{- end }}

{{- define "sliceward.mayReachGpu" -}}
has({{ . }}.spec.resourceClaims) ||
{{ . }}.?metadata.?annotations.orValue({}).exists(key, key == 'gpu-memory' || key.contains('cdi.k8s.io/')) ||
{{ include "sliceward.containers" . }}.exists(container,
  container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
  container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices')))
{{- end }}

{{- define "sliceward.webhookMetadata" -}}
{{ include "sliceward.clusterMetadata" (list . "") }}
  annotations:
    # Or AKS edits every namespaceSelector, and the next upgrade conflicts with it.
    admissions.enforcer/disabled: "true"
  {{- if eq .Values.tls.mode "certManager" }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "sliceward.name" . }}
  {{- end }}
{{- end }}

{{/*
What every entry has. Takes root, path and mayFailClosed. Where another writes caBundle it is left
out, not left empty, so that neither an upgrade nor a GitOps sync takes it back.
*/}}
{{- define "sliceward.webhook" -}}
{{- $values := .root.Values -}}
{{- $closed := and .mayFailClosed (eq $values.webhooks.failurePolicy "Fail") (not $values.auditOnly) -}}
clientConfig:
  service: {namespace: {{ .root.Release.Namespace | quote }}, name: {{ include "sliceward.name" .root }}, port: {{ $values.ports.service }}, path: {{ .path }}}
  {{- if eq $values.tls.mode "secret" }}
  caBundle: {{ b64enc $values.tls.secret.caBundle }}
  {{- end }}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
failurePolicy: {{ if $closed }}Fail{{ else }}Ignore{{ end }}
timeoutSeconds: {{ if $closed }}{{ $values.webhooks.timeoutSeconds }}{{ else }}{{ $values.webhooks.failOpenTimeoutSeconds }}{{ end }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ prepend ($values.webhooks.exemptNamespaces | default list) .root.Release.Namespace | uniq | toJson }}
{{- end }}
