{{- with .Values.networkPolicy -}}
{{- if .enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "sliceward.metadata" (list $ "") }}
spec:
  podSelector:
    matchLabels:
      {{- include "sliceward.selector" (list $ "server") | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: https, protocol: TCP}]
      {{- with .httpsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
        - podSelector:
            matchLabels:
              {{- include "sliceward.selector" (list $ "scheduler") | nindent 14 }}
        # Instances ask each other before they replace the webhooks' secret.
        - podSelector:
            matchLabels:
              {{- include "sliceward.selector" (list $ "server") | nindent 14 }}
      {{- end }}
    {{- if and .httpsFrom .metricsFrom (include "sliceward.scrapesNodes" $) }}
    # Prometheus scrapes the nodes' metrics from the TLS port.
    - ports: [{port: https, protocol: TCP}]
      from:
        {{- toYaml .metricsFrom | nindent 8 }}
    {{- end }}
    - ports: [{port: metrics, protocol: TCP}]
      {{- with .metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with .egress }}
  egress:
    {{- toYaml . | nindent 4 }}
    - ports: [{port: https, protocol: TCP}]
      to:
        - podSelector:
            matchLabels:
              {{- include "sliceward.selector" (list $ "server") | nindent 14 }}
  {{- end }}
{{- end }}
{{- end }}
