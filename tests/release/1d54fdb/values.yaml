# With values-*.yaml, this sets every value of the release's chart. `config` comes from config.yaml.
image:
  repository: registry.example.com/sliceward
  tag: "1"
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullPolicy: Always
imagePullSecrets: [{name: registry}]
auditOnly: false
config: {}
prometheus: {url: "http://prometheus.monitoring:9090"}
validation: {enabled: true}
bindingGuard: {enabled: true}
steering: {enabled: true}
webhooks:
  exemptNamespaces: [kube-system]
  failurePolicy: Ignore
  timeoutSeconds: 5
  failOpenTimeoutSeconds: 2
tls: {mode: managed}
extender: {requireClientCertificate: false}
scheduler:
  enabled: true
  name: gpu-scheduler
  routeGpuPods: true
  replicas: 1
  image:
    repository: registry.example.com/kube-scheduler
    tag: v1.34.3
    digest: ""
    pullPolicy: Never
  resources:
    requests: {cpu: 200m, memory: 256Mi}
admissionPolicy: {enabled: false}
networkPolicy:
  enabled: true
  httpsFrom: [{ipBlock: {cidr: 10.0.0.0/28}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  egress: [{ports: [{port: 443}]}]
monitoring:
  serviceMonitor: {enabled: true, interval: 1m, labels: {release: monitoring}}
  alerts: {enabled: true, labels: {release: monitoring}}
  dashboard: {enabled: true, labels: {grafana_dashboard: "yes"}}
replicas: 3
resources:
  requests: {cpu: 200m, memory: 256Mi}
logFormat: text
ports: {service: 8443, https: 10250, metrics: 9090}
extraArgs: [--shutdown-delay=10s]
extraEnv: [{name: NO_PROXY, value: "*"}]
extraVolumes: [{name: prometheus, secret: {secretName: prometheus}}]
extraVolumeMounts: [{name: prometheus, mountPath: /etc/prometheus}]
podAnnotations: {team: platform}
podLabels: {team: platform}
priorityClassName: high
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: {type: RuntimeDefault}
fullnameOverride: gpus
