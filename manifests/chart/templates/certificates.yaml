{{- $name := include "sliceward.name" . -}}
{{- if eq .Values.tls.mode "managed" -}}
# sliceward fills this in. It has no `data` here, so neither an upgrade nor a GitOps sync empties it.
apiVersion: v1
kind: Secret
{{ include "sliceward.metadata" (list . "-tls") }}
type: Opaque
{{- else if eq .Values.tls.mode "certManager" -}}
{{- $issuer := .Values.tls.certManager.issuerRef | default (dict "name" $name) -}}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "sliceward.metadata" (list . "") }}
spec:
  secretName: {{ $name }}-issued
  dnsNames: [{{ include "sliceward.host" . }}]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ toJson $issuer }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "sliceward.metadata" (list . "-client") }}
spec:
  secretName: {{ $name }}-client
  commonName: {{ $name }}-scheduler
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ toJson $issuer }}
{{- if not .Values.tls.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "sliceward.metadata" (list . "-root") }}
spec:
  selfSigned: {}
---
# It is renewed five years early and with the same key, so a scheduler that read it at startup keeps working.
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "sliceward.metadata" (list . "-ca") }}
spec:
  secretName: {{ $name }}-ca
  isCA: true
  commonName: {{ $name }}-ca
  duration: 87600h0m0s
  renewBefore: 43800h0m0s
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "sliceward.metadata" (list . "") }}
spec:
  ca: {secretName: {{ $name }}-ca}
{{- end }}
{{- end }}
