{{- $name := include "sliceward.name" . -}}
{{- $mode := .Values.tls.mode -}}
{{- $config := include "sliceward.config" . -}}
apiVersion: v1
kind: ConfigMap
{{ include "sliceward.metadata" (list . "") }}
data:
  config.yaml: |
    {{- $config | nindent 4 }}
  {{- if eq $mode "secret" }}
  ca.crt: {{ quote .Values.tls.secret.caBundle }}
  {{- end }}
---
apiVersion: v1
kind: Service
{{ include "sliceward.metadata" (list . "") }}
spec:
  selector:
    {{- include "sliceward.selector" (list . "server") | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.ports.service }}, targetPort: https}
    - {name: metrics, port: {{ .Values.ports.metrics }}, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "sliceward.metadata" (list . "") }}
spec:
  {{- include "sliceward.budgetSpec" (list . "server") | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "sliceward.metadata" (list . "") }}
spec:
  {{- /* sliceward reloads its config by itself. The pods restart too, so that a bad config fails the upgrade and not a later restart. */}}
  {{- include "sliceward.deploymentSpec" (dict "root" . "component" "server" "suffix" "" "replicas" .Values.replicas "checksum" (sha256sum $config)) | nindent 2 }}
      containers:
        - name: sliceward
          {{- include "sliceward.container" (list .Values .Chart.AppVersion) | nindent 10 }}
          args:
            - serve
            - --config=/etc/sliceward/config/config.yaml
            - --listen=:{{ .Values.ports.https }}
            - --ops-listen=:{{ .Values.ports.metrics }}
            - --lease={{ .Release.Namespace }}/{{ $name }}
            - --shutdown-delay=5s
            - --log-format={{ .Values.logFormat }}
            {{- with .Values.prometheus.url }}
            - {{ print "--prometheus-url=" . | quote }}
            {{- end }}
            {{- if eq $mode "managed" }}
            - --tls-secret={{ .Release.Namespace }}/{{ $name }}-tls
            - --tls-name={{ include "sliceward.host" . }}
            - --webhook-config={{ $name }}
            {{- else }}
            - --tls-cert=/etc/sliceward/tls/tls.crt
            - --tls-key=/etc/sliceward/tls/tls.key
            {{- end }}
            {{- if include "sliceward.secretPaths" . }}
            - --secret-paths={{ $name }}
            {{- end }}
            {{- if .Values.extender.requireClientCertificate }}
            {{- if eq $mode "managed" }}
            - --require-client-cert
            {{- else }}
            - --client-ca=/etc/sliceward/{{ eq $mode "secret" | ternary "config" "tls" }}/ca.crt
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.ports.https }}}
            - {name: metrics, containerPort: {{ .Values.ports.metrics }}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: config, mountPath: /etc/sliceward/config, readOnly: true}
            {{- if ne $mode "managed" }}
            - {name: tls, mountPath: /etc/sliceward/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- if ne $mode "managed" }}
        - name: tls
          secret:
            secretName: {{ .Values.tls.secret.name | default (print $name "-issued") | quote }}
            defaultMode: 288 # 0440
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
