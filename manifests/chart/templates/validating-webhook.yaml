{{- if or .Values.validation.enabled .Values.bindingGuard.enabled -}}
{{- $open := include "sliceward.webhook" (dict "root" . "path" "/validate") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "sliceward.webhookMetadata" . }}
webhooks:
  {{- if .Values.validation.enabled }}
  # Pods that certainly ask for a GPU. Only these cannot be created while sliceward is down.
  - name: gpu-pods.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/validate" "mayFailClosed" true) | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: asks-for-a-gpu
        expression: |-
          {{- include "sliceward.asksForGpu" "object" | nindent 10 }}
  # Pods that may reach a GPU in another way.
  - name: other-pods.sliceward.io
    {{- $open | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: not-sent-above
        expression: |-
          !({{ include "sliceward.asksForGpu" "object" | indent 12 | trim }})
      - name: may-reach-a-gpu
        expression: |-
          {{- include "sliceward.mayReachGpu" "object" | nindent 10 }}
  - name: workloads.sliceward.io
    {{- $open | nindent 4 }}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: touches-a-gpu
        expression: |-
          [request.kind.kind == 'Pod' ? object :
           request.kind.kind == 'CronJob' ? object.spec.jobTemplate.spec.template : object.spec.template].exists(pod,
            {{- include "sliceward.asksForGpu" "pod" | nindent 12 }} ||
            {{- include "sliceward.mayReachGpu" "pod" | nindent 12 }})
  {{- end }}
  {{- if .Values.bindingGuard.enabled }}
  # A Binding does not say whether its pod has a GPU, so this sees every pod and must fail open.
  - name: bindings.sliceward.io
    {{- $open | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE], scope: Namespaced}
  {{- end }}
{{- end }}
