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
