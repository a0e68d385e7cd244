{{/* Generated from shared/model/sharing.c by `make manifests`. Do not edit. */}}
{{- define "sliceward.mechanismResources" -}}
['aliyun.com/gpu-core.percentage', 'aliyun.com/gpu-count', 'aliyun.com/gpu-mem', 'nvidia.com/gpucores', 'nvidia.com/gpumem', 'nvidia.com/gpumem-percentage', 'volcano.sh/vgpu-cores', 'volcano.sh/vgpu-memory', 'volcano.sh/vgpu-memory-percentage', 'volcano.sh/vgpu-number']
{{- end }}
{{- define "sliceward.fractionAnnotations" -}}
['gpu-fraction']
{{- end }}
{{- define "sliceward.memoryAnnotations" -}}
['gpu-memory']
{{- end }}
