{{- /* These checks refuse values that are valid alone, but not together. */ -}}
{{- if not (regexMatch "^[a-z]" (include "sliceward.name" .)) -}}
  {{- fail "a Service's name must start with a letter: choose another release name, or set fullnameOverride" -}}
{{- end -}}
{{- with .Values -}}
{{- if or (lt (int .ports.https) 1024) (lt (int .ports.metrics) 1024) -}}
  {{- fail "ports.https and ports.metrics must be 1024 or more, as sliceward is not root" -}}
{{- end -}}
{{- if and .scheduler.routeGpuPods (not .scheduler.enabled) -}}
  {{- fail "scheduler.routeGpuPods needs scheduler.enabled, or GPU pods would wait for a scheduler that is not there" -}}
{{- end -}}
{{- if and (or .scheduler.routeGpuPods (.config).schedulerName) (not .steering.enabled) -}}
  {{- fail "routing GPU pods to a scheduler needs steering.enabled: one webhook does both" -}}
{{- end -}}
{{- if eq .scheduler.name "default-scheduler" -}}
  {{- fail "scheduler.name must not be default-scheduler: two schedulers would place the same pods" -}}
{{- end -}}
{{- if has .ports.metrics (list .ports.https .ports.service) -}}
  {{- fail "ports.metrics must differ from ports.https and ports.service" -}}
{{- end -}}
{{- if ne .tls.mode "secret" -}}
  {{- if or .tls.secret.name .tls.secret.caBundle -}}
    {{- fail "tls.secret is used only with tls.mode=secret" -}}
  {{- end -}}
{{- else if not (and .tls.secret.name (contains "-----BEGIN CERTIFICATE-----" .tls.secret.caBundle)) -}}
  {{- fail "tls.mode=secret needs tls.secret.name, and the CA as PEM in tls.secret.caBundle" -}}
{{- else if contains "PRIVATE KEY" .tls.secret.caBundle -}}
  {{- fail "tls.secret.caBundle holds a private key, and would be published; give only the certificate" -}}
{{- else if and .scheduler.enabled (not .tls.secret.clientName) -}}
  {{- fail "with tls.mode=secret the second scheduler needs a client certificate in tls.secret.clientName" -}}
{{- end -}}
{{- if and .tls.certManager.issuerRef (ne .tls.mode "certManager") -}}
  {{- fail "tls.certManager is used only with tls.mode=certManager" -}}
{{- end -}}
{{- end -}}
