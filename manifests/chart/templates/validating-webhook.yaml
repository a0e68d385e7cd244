{{- if or .Values.validation.enabled .Values.bindingGuard.enabled -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "sliceward.webhookMetadata" . }}
webhooks:
  {{- if .Values.validation.enabled }}
  # Pods that certainly ask for a GPU. Only these cannot be created while sliceward is down.
  - name: gpu-pods.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/validate" "mayFailClosed" true "name" "gpu-pods.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: asks-for-a-gpu
        expression: |-
          {{- include "sliceward.asksForGpu" (list . "object") | nindent 10 }}
  # Pods that may reach a GPU in another way.
  - name: other-pods.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/validate" "name" "other-pods.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: not-sent-above
        expression: |-
          !({{ include "sliceward.asksForGpu" (list . "object") | indent 12 | trim }})
      - name: may-reach-a-gpu
        expression: |-
          {{- include "sliceward.mayReachGpu" (list . "object") | nindent 10 }}
  # Changes to a pod that certainly concern a GPU. A write to its status can change annotations too.
  - name: gpu-updates.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/validate" "mayFailClosed" true "name" "gpu-updates.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, pods/ephemeralcontainers], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: concerns-a-gpu
        expression: |-
          {{- include "sliceward.isGpuUpdate" . | nindent 10 }}
  # Changes to a pod that may reach a GPU in another way.
  - name: other-updates.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/validate" "name" "other-updates.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: may-concern-a-gpu
        expression: |-
          ({{ include "sliceward.changesHowGpusAreUsed" . | indent 10 | trim }}) &&
          ({{ include "sliceward.mayReachGpu" (list . "object") | indent 10 | trim }}) &&
          !({{ include "sliceward.isGpuUpdate" . | indent 10 | trim }})
  # A pod does not say what its claims are for, but an allocated claim does. A pod gets no node, and
  # does not start, until its claims are reserved for it, so this is where shared GPUs fail closed.
  - name: shared-claims.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/validate" "mayFailClosed" true "name" "shared-claims.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [resource.k8s.io], apiVersions: ["*"], resources: [resourceclaims/status], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: reserves-a-shared-gpu
        expression: |-
          object.?status.?allocation.?devices.?results.orValue([]).exists(result, result.driver == 'gpu.nvidia.com') &&
          object.status.?reservedFor.orValue([]).exists(consumer,
            !oldObject.?status.?reservedFor.orValue([]).exists(old, old.uid == consumer.uid)) &&
          (size(object.status.reservedFor) > 1 ||
           object.status.allocation.devices.results.exists(result,
             result.driver == 'gpu.nvidia.com' && dyn(result).?shareID.hasValue()) ||
           object.status.allocation.devices.?config.orValue([]).exists(config,
             config.?opaque.?driver.orValue('') == 'gpu.nvidia.com' && config.opaque.?parameters.?sharing.hasValue()))
  - name: workloads.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/validate" "name" "workloads.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE], scope: Namespaced}
    matchConditions:
      - name: touches-a-gpu
        expression: |-
          [request.kind.kind == 'CronJob' ? object.spec.jobTemplate.spec.template : object.spec.template].exists(pod,
            {{- include "sliceward.asksForGpu" (list . "pod") | nindent 12 }} ||
            {{- include "sliceward.mayReachGpu" (list . "pod") | nindent 12 }})
  {{- end }}
  {{- if .Values.bindingGuard.enabled }}
  # A Binding does not say whether its pod has a GPU, so this sees every pod and must fail open.
  - name: bindings.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/validate" "name" "bindings.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE], scope: Namespaced}
  {{- end }}
{{- end }}
