tls:
  mode: certManager
  certManager:
    issuerRef: {kind: ClusterIssuer, name: internal}
