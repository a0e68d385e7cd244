{{/* CEL about a pod or a template. Each takes the expression that names it. */}}

{{- define "sliceward.containers" -}}
({{ . }}.spec.containers + {{ . }}.spec.?initContainers.orValue([]) + {{ . }}.spec.?ephemeralContainers.orValue([]))
{{- end }}

{{- define "sliceward.isNvidiaResource" -}}
name.matches('^nvidia[.]com/(gpu|mig-)')
{{- end }}

{{/* Also takes a test of a resource's name. Many charts write a limit of 0 for a pod that has no GPU. */}}
{{- define "sliceward.asksFor" -}}
{{ include "sliceward.containers" (first .) }}.exists(container,
  container.?resources.?limits.orValue({}).exists(name,
    container.resources.limits[name] != '0' && ({{ last . }})))
{{- end }}

{{- define "sliceward.asksForNvidia" -}}
{{ include "sliceward.asksFor" (list . (include "sliceward.isNvidiaResource" .)) }}
{{- end }}

{{/* An annotation for memory counts only if it is a bare number, since people also write notes such as "40GB". */}}
{{- define "sliceward.asksForGpu" -}}
{{ include "sliceward.fractionAnnotations" . }}.exists(key, {{ . }}.?metadata.?annotations[?key].orValue('') != '') ||
{{ include "sliceward.memoryAnnotations" . }}.exists(key, {{ . }}.?metadata.?annotations[?key].orValue('').matches('^[-+.0-9eE]+$')) ||
{{ include "sliceward.asksFor" (list . (print (include "sliceward.isNvidiaResource" .) " || name in " (include "sliceward.mechanismResources" .))) }}
{{- end }}

{{- define "sliceward.mayReachGpu" -}}
has({{ . }}.spec.resourceClaims) ||
{{ . }}.?metadata.?annotations.orValue({}).exists(key, key in {{ include "sliceward.memoryAnnotations" . }} || key.contains('cdi.k8s.io/')) ||
{{ include "sliceward.containers" . }}.exists(container,
  container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
  container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices')))
{{- end }}

{{- define "sliceward.webhookMetadata" -}}
{{ include "sliceward.clusterMetadata" (list . "") }}
  annotations:
    # Without this, AKS edits every namespaceSelector, and the next upgrade conflicts with its edit.
    admissions.enforcer/disabled: "true"
  {{- if eq .Values.tls.mode "certManager" }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "sliceward.name" . }}
  {{- end }}
{{- end }}

{{/*
The fields that every webhook has. Takes root, path and mayFailClosed. When sliceward or cert-manager
writes caBundle, it is left out here, so that neither an upgrade nor a GitOps sync empties it.
*/}}
{{- define "sliceward.webhook" -}}
{{- $values := .root.Values -}}
{{- $closed := and .mayFailClosed (eq $values.webhooks.failurePolicy "Fail") (not $values.auditOnly) -}}
{{- $exempt := $values.webhooks.exemptNamespaces | default list -}}
{{- /* Our own namespace is exempt, unless it is "default", which other workloads use too. */ -}}
{{- if ne .root.Release.Namespace "default" -}}{{- $exempt = prepend $exempt .root.Release.Namespace -}}{{- end -}}
clientConfig:
  service: {namespace: {{ .root.Release.Namespace | quote }}, name: {{ include "sliceward.name" .root }}, port: {{ $values.ports.service }}, path: {{ .path }}}
  {{- if eq $values.tls.mode "secret" }}
  caBundle: {{ b64enc $values.tls.secret.caBundle }}
  {{- end }}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
failurePolicy: {{ if $closed }}Fail{{ else }}Ignore{{ end }}
timeoutSeconds: {{ if $closed }}{{ $values.webhooks.timeoutSeconds }}{{ else }}{{ $values.webhooks.failOpenTimeoutSeconds }}{{ end }}
{{- with $exempt }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ uniq . | toJson }}
{{- end }}
{{- end }}
