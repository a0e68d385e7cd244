{{- define "sliceward.webhookMetadata" -}}
{{ include "sliceward.clusterMetadata" (list . "") }}
    app.kubernetes.io/component: webhook
  annotations:
    # Without this, AKS edits every namespaceSelector, and the next upgrade conflicts with its edit.
    admissions.enforcer/disabled: "true"
  {{- if eq .Values.tls.mode "certManager" }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "sliceward.name" . }}
  {{- end }}
{{- end }}

{{/* The webhooks that are in the cluster now, as a JSON array. It is empty under `helm template`. */}}
{{- define "sliceward.liveWebhooks" -}}
{{- $webhooks := list -}}
{{- range list "Validating" "Mutating" -}}
  {{- $live := lookup "admissionregistration.k8s.io/v1" (print . "WebhookConfiguration") "" (include "sliceward.name" $) -}}
  {{- $webhooks = concat $webhooks ($live.webhooks | default list) -}}
{{- end -}}
{{ toJson $webhooks }}
{{- end }}

{{/*
Gives "true" while instances that answer only at the plain paths may be running. sliceward replaces
those paths once such instances have gone.
*/}}
{{- define "sliceward.needsPlainPaths" -}}
{{- $needs := not (include "sliceward.secretPaths" .) -}}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace (include "sliceward.name" .) -}}
  {{- if not (contains "--secret-paths=" (toJson .spec.template.spec.containers)) }}{{ $needs = true }}{{ end -}}
{{- end -}}
{{- range include "sliceward.liveWebhooks" . | fromJsonArray -}}
  {{- if has (dig "service" "path" "" .clientConfig) (list "/validate" "/mutate") }}{{ $needs = true }}{{ end -}}
{{- end -}}
{{ if $needs }}true{{ end }}
{{- end }}

{{/*
A webhook that an upgrade adds cannot be called until sliceward has given it a caBundle, so this
gives it one. Helm removes a field that it stops writing, so a first line marks the bundle as one to
write again. Takes root and the webhook's name.
*/}}
{{- define "sliceward.firstCaBundle" -}}
{{- $mark := "# Copied by the chart.\n" -}}
{{- $secret := lookup "v1" "Secret" .root.Release.Namespace (print (include "sliceward.name" .root) "-tls") -}}
{{- $ca := dig "data" "ca.crt" "" $secret | b64dec -}}
{{- range include "sliceward.liveWebhooks" .root | fromJsonArray -}}
  {{- if and (eq .name $.name) (not (.clientConfig.caBundle | default "" | b64dec | hasPrefix $mark)) }}{{ $ca = "" }}{{ end -}}
{{- end -}}
{{ with $ca }}{{ print $mark . | b64enc }}{{ end }}
{{- end }}

{{/*
The fields that every webhook has. Takes root, path and name. A webhook that may fail closed also gives
mayFailClosed. A mutating one matches no pod under auditOnly, unless it gives runsInAudit.
What sliceward or cert-manager writes, which is caBundle and a secret path, is left out here, so that
neither an upgrade nor a GitOps sync undoes it.
*/}}
{{- define "sliceward.webhook" -}}
{{- $values := .root.Values -}}
{{- $closed := and .mayFailClosed (eq $values.webhooks.failurePolicy "Fail") (not $values.auditOnly) -}}
{{- $exempt := $values.webhooks.exemptNamespaces | default list -}}
{{- /* Our own namespace is exempt, unless it is "default", which other workloads use too. */ -}}
{{- if ne .root.Release.Namespace "default" -}}{{- $exempt = prepend $exempt .root.Release.Namespace -}}{{- end -}}
clientConfig:
  service: {namespace: {{ .root.Release.Namespace | quote }}, name: {{ include "sliceward.name" .root }}, port: {{ $values.ports.service }}
    {{- if include "sliceward.needsPlainPaths" .root }}, path: {{ .path }}{{ end }}}
  {{- if eq $values.tls.mode "secret" }}
  caBundle: {{ b64enc $values.tls.secret.caBundle }}
  {{- else if eq $values.tls.mode "managed" }}
  {{- with include "sliceward.firstCaBundle" . }}
  caBundle: {{ . }}
  {{- end }}
  {{- end }}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
failurePolicy: {{ if $closed }}Fail{{ else }}Ignore{{ end }}
timeoutSeconds: {{ if $closed }}{{ $values.webhooks.timeoutSeconds }}{{ else }}{{ $values.webhooks.failOpenTimeoutSeconds }}{{ end }}
{{- if and $values.auditOnly (eq .path "/mutate") (not .runsInAudit) }}
# This matches no pod. The webhook exists so that it can be called as soon as auditOnly is dropped.
objectSelector:
  matchExpressions:
    - {key: sliceward.io/audit-only, operator: Exists}
    - {key: sliceward.io/audit-only, operator: DoesNotExist}
{{- end }}
{{- with $exempt }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ uniq . | toJson }}
{{- end }}
{{- end }}
