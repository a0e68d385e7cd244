{{- with .Values.monitoring }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "sliceward.metadata" (list $ "") }}
    {{- with .serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "sliceward.labels" $ | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .serviceMonitor.interval }}}
{{- if include "sliceward.scrapesNodes" $ }}
{{- $name := include "sliceward.name" $ }}
{{- $tls := $.Values.tls }}
    - port: https
      path: /v1/nodes/metrics
      scheme: https
      interval: 1m
      honorLabels: true
      # A job of its own keeps `up` at one series for each instance in the other.
      relabelings: [{targetLabel: job, replacement: gpu-node-records}]
      authorization:
        credentials: {name: {{ $name }}-scraper, key: token}
      tlsConfig:
        serverName: {{ include "sliceward.host" $ }}
        ca:
          {{- if eq $tls.mode "secret" }}
          configMap: {name: {{ $name }}, key: ca.crt}
          {{- else }}
          secret: {name: {{ $name }}-{{ eq $tls.mode "managed" | ternary "tls" "issued" }}, key: ca.crt}
          {{- end }}
---
# Prometheus scrapes with this account's token, which may read nothing but the nodes' metrics.
apiVersion: v1
kind: ServiceAccount
{{ include "sliceward.metadata" (list $ "-scraper") }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
{{ include "sliceward.metadata" (list $ "-scraper") }}
  annotations: {kubernetes.io/service-account.name: {{ $name }}-scraper}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "sliceward.clusterMetadata" (list $ "-scraper") }}
rules:
  - nonResourceURLs: [/v1/nodes/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "sliceward.clusterMetadata" (list $ "-scraper") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-scraper}
{{ include "sliceward.subjects" (list $ "-scraper") }}
{{- end }}
{{- end }}
{{- if .alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "sliceward.metadata" (list $ "") }}
    {{- with .alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "sliceward.metadata" (list $ "-dashboard") }}
    {{- with .dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  sliceward.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
