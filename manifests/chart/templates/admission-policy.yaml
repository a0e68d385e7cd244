{{- /* CEL: two objects are equal in every key but those listed. This also covers fields that Kubernetes adds later. */ -}}
{{- define "sliceward.sameBut" -}}
[dyn({{ index . 0 }}), dyn({{ index . 1 }})].all(side, side.all(key,
  key in {{ slice . 2 | toJson }} || dyn({{ index . 0 }})[?key] == dyn({{ index . 1 }})[?key]))
{{- end -}}

{{- if .Values.admissionPolicy.enabled -}}
{{- $name := include "sliceward.name" . -}}
# RBAC grants a verb on a whole object. This narrows it to the fields that sliceward writes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "sliceward.clusterMetadata" (list . "") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- /* The defaults are spelled out, as server-side apply compares this field as a whole. */}}
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, nodes], operations: [UPDATE], scope: "*"}
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: by-sliceward
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
    - {name: before, expression: "dyn(oldObject).metadata.?annotations.orValue({})"}
    - {name: after, expression: "dyn(object).metadata.?annotations.orValue({})"}
    - {name: oldLabels, expression: "dyn(oldObject).metadata.?labels.orValue({})"}
    - {name: labels, expression: "dyn(object).metadata.?labels.orValue({})"}
  validations:
    - message: sliceward may change only its own annotations and node labels, and the caBundle of its webhooks
      reason: Forbidden
      expression: |-
        {{- include "sliceward.sameBut" (list "object" "oldObject" "metadata" "status" "webhooks") | nindent 8 }} &&
        {{- include "sliceward.sameBut" (list "object.metadata" "oldObject.metadata" "annotations" "labels" "generation" "managedFields") | nindent 8 }}
    - message: sliceward may change only nominatedNodeName in the status of a pod
      reason: Forbidden
      expression: |-
        !has(dyn(object).status) ||
        {{- include "sliceward.sameBut" (list "object.status" "oldObject.status" "nominatedNodeName") | nindent 8 }}
    - message: sliceward may change only its own labels, and only on nodes
      reason: Forbidden
      expression: |-
        [variables.oldLabels, variables.labels].all(side, side.all(key,
          (request.resource.resource == 'nodes' && key.matches('^(shared|([^/]+[.])?full)[.]sliceward[.]io/')) ||
          variables.oldLabels[?key] == variables.labels[?key]))
    # sliceward.io/shared-gpu belongs to the pod's owner, who uses it to ask for an unshared GPU.
    - message: sliceward may change only sliceward.io/ annotations, and not sliceward.io/shared-gpu
      reason: Forbidden
      expression: |-
        [variables.before, variables.after].all(side, side.all(key,
          (key.startsWith('sliceward.io/') && key != 'sliceward.io/shared-gpu') ||
          variables.before[?key] == variables.after[?key]))
    - message: sliceward may change only the caBundle and the secret path of its webhooks
      reason: Forbidden
      expression: |-
        dyn(object).?webhooks.orValue([]).map(entry, entry.name) == dyn(oldObject).?webhooks.orValue([]).map(entry, entry.name) &&
        dyn(object).?webhooks.orValue([]).all(entry, dyn(oldObject).webhooks.all(old, entry.name != old.name ||
          {{- include "sliceward.sameBut" (list "entry" "old" "clientConfig") | nindent 10 }} &&
          {{- include "sliceward.sameBut" (list "entry.clientConfig" "old.clientConfig" "caBundle" "service") | nindent 10 }} &&
          {{- if ne .Values.tls.mode "managed" }}
          entry.clientConfig.?caBundle == old.clientConfig.?caBundle &&
          {{- end }}
          (entry.clientConfig.?service == old.clientConfig.?service
          {{- if include "sliceward.secretPaths" . }} ||
          entry.clientConfig.service.path.matches(
            (request.resource.resource.startsWith('mutating') ? '^/mutate' : '^/validate') + '(/caller-secret-[0-9a-f]{32})?$') &&
          {{- include "sliceward.sameBut" (list "entry.clientConfig.service" "old.clientConfig.service" "path") | nindent 10 }}
          {{- end }})))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "sliceward.clusterMetadata" (list . "") }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
