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
