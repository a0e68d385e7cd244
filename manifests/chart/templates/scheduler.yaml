{{- define "sliceward.schedulerConfig" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  resourceNamespace: {{ .Release.Namespace | quote }}
  resourceName: {{ include "sliceward.name" . }}-scheduler
profiles:
  - schedulerName: {{ .Values.scheduler.name | quote }}
    pluginConfig:
      # By default it looks for pods to preempt on only 100 nodes, and the extender might refuse them all.
      - name: DefaultPreemption
        args: {minCandidateNodesPercentage: 100}
# By default the scheduler offers the extender only a sample of nodes, and it might refuse them all.
percentageOfNodesToScore: 100
extenders:
  # There is no managedResources, because pods without GPUs can use up a GPU node's CPU and memory,
  # and a DRA claim is not a resource.
  - urlPrefix: https://{{ include "sliceward.host" . }}:{{ .Values.ports.service }}
    filterVerb: filter
    preemptVerb: preempt
    prioritizeVerb: prioritize
    weight: 10
    ignorable: true
    nodeCacheCapable: true
    httpTimeout: 2s
    enableHTTPS: true
    tlsConfig:
      serverName: {{ include "sliceward.host" . }}
      caFile: /etc/scheduler/ca.crt
      certFile: /etc/scheduler/client.crt
      keyFile: /etc/scheduler/client.key
{{- end -}}

{{- if .Values.scheduler.enabled -}}
{{- $name := include "sliceward.name" . -}}
{{- $config := include "sliceward.schedulerConfig" . -}}
{{- $tls := .Values.tls -}}
apiVersion: v1
kind: ConfigMap
{{ include "sliceward.metadata" (list . "-scheduler") }}
data:
  config.yaml: |
    {{- $config | nindent 4 }}
  {{- if eq $tls.mode "secret" }}
  ca.crt: {{ quote $tls.secret.caBundle }}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "sliceward.metadata" (list . "-scheduler") }}
spec:
  {{- include "sliceward.budgetSpec" (list . "scheduler") | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "sliceward.metadata" (list . "-scheduler") }}
spec:
  {{- /* The scheduler reads its config and its CA only when it starts. */}}
  {{- include "sliceward.deploymentSpec" (dict "root" . "component" "scheduler" "suffix" "-scheduler" "replicas" .Values.scheduler.replicas "checksum" (print $config $tls.secret.caBundle | sha256sum)) | nindent 2 }}
      containers:
        - name: kube-scheduler
          {{- /* A provider's version has a suffix, as in v1.34.1-eks-3025e55. */}}
          {{- $version := semver .Capabilities.KubeVersion.Version }}
          {{- include "sliceward.container" (list .Values.scheduler (printf "v%d.%d.%d" $version.Major $version.Minor $version.Patch)) | nindent 10 }}
          command: [kube-scheduler]
          args: [--config=/etc/scheduler/config.yaml]
          ports:
            - {name: https, containerPort: 10259}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: config, mountPath: /etc/scheduler, readOnly: true}
      volumes:
        # The pod waits until these keys exist. It gets neither the CA's key nor the server's.
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: {{ $name }}-scheduler}
              - secret:
                  {{- if eq $tls.mode "managed" }}
                  name: {{ $name }}-tls
                  items:
                    - {key: client.crt, path: client.crt}
                    - {key: client.key, path: client.key}
                  {{- else }}
                  name: {{ eq $tls.mode "secret" | ternary $tls.secret.clientName (print $name "-client") | quote }}
                  items:
                    - {key: tls.crt, path: client.crt}
                    - {key: tls.key, path: client.key}
                  {{- end }}
                    {{- if ne $tls.mode "secret" }}
                    - {key: ca.crt, path: ca.crt}
                    {{- end }}
{{- end }}
