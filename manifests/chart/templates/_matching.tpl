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

{{/* An annotation for memory counts only if it is a bare number, since people also write notes such as "40GB". */}}
{{- define "sliceward.asksForGpu" -}}
{{ include "sliceward.fractionAnnotations" . }}.exists(key, {{ . }}.?metadata.?annotations[?key].orValue('') != '') ||
{{ include "sliceward.memoryAnnotations" . }}.exists(key, {{ . }}.?metadata.?annotations[?key].orValue('').matches('^[-+.0-9eE]+$')) ||
{{ include "sliceward.asksFor" (list . (print (include "sliceward.isNvidiaResource" .) " || name in " (include "sliceward.mechanismResources" .))) }}
{{- end }}

{{- define "sliceward.mayReachGpu" -}}
has({{ . }}.spec.resourceClaims) ||
{{ . }}.?metadata.?annotations.orValue({}).exists(key, key in {{ include "sliceward.memoryAnnotations" . }} || key.contains('cdi.k8s.io/')) ||
{{ include "sliceward.containers" . }}.exists(container,
  container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
  container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices')))
{{- end }}
