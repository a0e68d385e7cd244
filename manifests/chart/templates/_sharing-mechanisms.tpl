{{/* Generated from shared/model/sharing.c by `make manifests`. Do not edit. */}}
{{- define "sliceward.mechanismResources" -}}
["aliyun.com/gpu-core.percentage", "aliyun.com/gpu-count", "aliyun.com/gpu-mem", "nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/gpucores", "nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "volcano.sh/gpu-memory", "volcano.sh/gpu-number", "volcano.sh/vgpu-cores", "volcano.sh/vgpu-memory", "volcano.sh/vgpu-memory-percentage", "volcano.sh/vgpu-number"]
{{- end }}
{{- define "sliceward.fractionAnnotations" -}}
["gpu-fraction", "nvidia.com/container.*.gpu-memory.limit", "nvidia.com/container.*.gpu-memory.request"]
{{- end }}
{{- define "sliceward.memoryAnnotations" -}}
["gpu-memory"]
{{- end }}
{{- define "sliceward.countAnnotations" -}}
["gpu-fraction-num-devices"]
{{- end }}
{{- define "sliceward.gpuWords" -}}
["cuda", "gpu", "vram"]
{{- end }}
{{- define "sliceward.partWords" -}}
["cgpu", "core", "frac", "gb", "mem", "mib", "milli", "mps", "nvidia.com/gpu", "percent", "qgpu", "ratio", "sgpu", "shar", "slic", "vcuda", "vgpu", "vram"]
{{- end }}
