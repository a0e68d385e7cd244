auditOnly: true
tls:
  mode: secret
  secret: {name: mine, caBundle: "-----BEGIN CERTIFICATE-----", clientName: my-client}
podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
