{{- if .Values.steering.enabled -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "sliceward.webhookMetadata" . }}
webhooks:
  - name: steering.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/mutate" "mayFailClosed" true "name" "steering.sliceward.io") | nindent 4 }}
    # Another webhook may add a GPU, or a term of affinity, after this one has run.
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: asks-for-an-nvidia-gpu
        expression: |-
          {{- include "sliceward.asksForNvidia" "object" | nindent 10 }}
  # Applying a steered pod's manifest again would undo the steering, which the API server refuses.
  - name: steered-pods.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/mutate" "runsInAudit" true "name" "steered-pods.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: undoes-steering
        expression: |-
          object.spec.?schedulerName != oldObject.spec.?schedulerName ||
          (oldObject.metadata.?annotations[?'sliceward.io/steering'].hasValue() &&
           object.spec.?affinity != oldObject.spec.?affinity)
  # A claim may be for another kind of device, so this must fail open.
  - name: claims.sliceward.io
    {{- include "sliceward.webhook" (dict "root" . "path" "/mutate" "name" "claims.sliceward.io") | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: not-sent-above
        expression: |-
          !{{ include "sliceward.asksForNvidia" "object" | indent 10 | trim }}
      - name: has-a-claim
        expression: |-
          {{- include "sliceward.hasClaims" "object" | nindent 10 }}
{{- end }}
