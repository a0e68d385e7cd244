{{/*
Takes the root context and the name of a list in _sharing-mechanisms.tpl. Gives that list as JSON,
with the names that the config declares for its items.
*/}}
{{- define "sliceward.installedNames" -}}
{{- $defaults := include (print "sliceward." (last .)) . | fromJsonArray -}}
{{- $names := $defaults -}}
{{- range $name, $default := (((first .).Values.config).sharingMechanisms).renamed -}}
  {{- if has $default $defaults }}{{ $names = append $names $name }}{{ end -}}
{{- end -}}
{{ toJson $names }}
{{- end }}

{{/* Takes the same. Gives CEL that tests whether `key` is in that list. */}}
{{- define "sliceward.keyIsIn" -}}
key.matches('^({{ include "sliceward.installedNames" . | fromJsonArray | join "|" | replace "." "[.]" | replace "*" ".+" }})$')
{{- end }}

{{/*
Takes the root context, and the CEL for the value of the annotation `key`. An annotation for memory
counts only if it is a bare number, since people also write notes such as "40GB".
*/}}
{{- define "sliceward.isFraction" -}}
({{ include "sliceward.keyIsIn" (list (first .) "fractionAnnotations") }} && {{ last . }} != '') ||
({{ include "sliceward.keyIsIn" (list (first .) "memoryAnnotations") }} && {{ last . }}.matches('^[-+.0-9eE]+$'))
{{- end }}

{{/* CEL about a container, which is named `container`. */}}
{{- define "sliceward.namesDevices" -}}
container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices'))
{{- end }}

{{/* CEL about a pod or a template. Each takes the expression that names it. */}}

{{- define "sliceward.containers" -}}
({{ . }}.spec.containers + {{ . }}.spec.?initContainers.orValue([]) + {{ . }}.spec.?ephemeralContainers.orValue([]))
{{- end }}

{{- define "sliceward.isNvidiaResource" -}}
name.matches('^nvidia[.]com/(gpu|mig-)')
{{- end }}

{{/* Also takes a test of a resource's name. Many charts write a limit of 0 for a pod that has no GPU. */}}
{{- define "sliceward.asksFor" -}}
{{ include "sliceward.containers" (first .) }}.exists(container,
  container.?resources.?limits.orValue({}).exists(name,
    container.resources.limits[name] != '0' && ({{ last . }})))
{{- end }}

{{- define "sliceward.asksForNvidia" -}}
{{ include "sliceward.asksFor" (list . (include "sliceward.isNvidiaResource" .)) }}
{{- end }}

{{- define "sliceward.hasClaims" -}}
has({{ . }}.spec.resourceClaims) ||
{{ include "sliceward.asksFor" (list . "name.startsWith('deviceclass.resource.kubernetes.io/')") }}
{{- end }}

{{/* These two take the root context first. */}}
{{- define "sliceward.asksForGpu" -}}
{{- $pod := last . -}}
{{- $resources := include "sliceward.installedNames" (list (first .) "mechanismResources") -}}
{{ $pod }}.?metadata.?annotations.orValue({}).exists(key,
  {{- include "sliceward.isFraction" (list (first .) (print $pod ".metadata.annotations[key]")) | nindent 2 }}) ||
{{ include "sliceward.asksFor" (list $pod (print (include "sliceward.isNvidiaResource" .) " || name in " $resources)) }}
{{- end }}

{{- define "sliceward.mayReachGpu" -}}
{{- $pod := last . -}}
{{- $gpu := include "sliceward.gpuWords" . | fromJsonArray | join "|" -}}
{{- $part := include "sliceward.partWords" . | fromJsonArray | join "|" | replace "." "[.]" -}}
({{ include "sliceward.hasClaims" $pod | indent 1 | trim }}) ||
{{ $pod }}.?metadata.?annotations.orValue({}).exists(key, {{ include "sliceward.keyIsIn" (list (first .) "memoryAnnotations") }} || key.contains('cdi.k8s.io/')) ||
{{ include "sliceward.asksFor" (list $pod (printf "name.matches('(?i)%s') && name.matches('(?i)%s')" $gpu $part)) }} ||
{{ include "sliceward.containers" $pod }}.exists(container,
  {{- include "sliceward.namesDevices" . | nindent 2 }})
{{- end }}

{{/* CEL about the update of a pod. Each takes the root context. */}}

{{/*
A fraction counts on either side, since a placed pod keeps its GPU when the annotation goes. The
others count only when they are set. None of these is an annotation that sliceward writes.
*/}}
{{- define "sliceward.changesGpuAnnotation" -}}
[[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]].exists(pods,
  pods[0].metadata.?annotations.orValue({}).exists(key,
    pods[0].metadata.annotations[?key] != pods[1].metadata.?annotations[?key] && (
      {{- include "sliceward.isFraction" (list . "pods[0].metadata.annotations[key]") | nindent 6 }} ||
      {{ include "sliceward.keyIsIn" (list . "countAnnotations") }}))) ||
object.metadata.?annotations.orValue({}).exists(key,
  object.metadata.annotations[?key] != oldObject.metadata.?annotations[?key] && (
    key.startsWith('nvidia.cdi.k8s.io/') ||
    (key.startsWith('cdi.k8s.io/') && object.metadata.annotations[key].contains('nvidia.com/'))))
{{- end }}

{{- define "sliceward.newlyRefusesSharing" -}}
object.metadata.?annotations[?'sliceward.io/shared-gpu'].orValue('').matches('^(?i)never$') &&
!oldObject.metadata.?annotations[?'sliceward.io/shared-gpu'].orValue('').matches('^(?i)never$')
{{- end }}

{{/* An ordinary debug container breaks no rule, so it is never sent. */}}
{{- define "sliceward.addsRiskyContainer" -}}
object.spec.?ephemeralContainers.orValue([]).exists(container,
  !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == container.name) && (
    container.?securityContext.?privileged.orValue(false) ||
    {{- include "sliceward.namesDevices" . | nindent 4 }}))
{{- end }}

{{- define "sliceward.changesHowGpusAreUsed" -}}
({{ include "sliceward.newlyRefusesSharing" . }}) ||
{{ include "sliceward.addsRiskyContainer" . }}
{{- end }}

{{- define "sliceward.isGpuUpdate" -}}
{{ include "sliceward.changesGpuAnnotation" . }} ||
(({{ include "sliceward.changesHowGpusAreUsed" . }}) &&
 ({{ include "sliceward.asksForGpu" (list . "object") }}))
{{- end }}
