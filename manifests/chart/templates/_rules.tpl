{{/* Generated from shared/policy/rule.c by `make manifests`. Do not edit. */}}
{{- define "sliceward.rules" -}}
["device-bypass", "multi-replica", "privileged-on-shared", "replica-cap", "reserved-memory", "shared-in-production", "unknown-gpu-resource"]
{{- end }}
