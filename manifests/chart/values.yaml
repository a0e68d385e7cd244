# docs/install.md explains these, and values.schema.json checks them.

image:
  # No image is published. Build the Containerfile, push it, and name it here.
  repository: localhost/sliceward
  # Default: the chart's appVersion. A digest (sha256:...) wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Use this for a safe first rollout. Every rule only audits, whatever `config` says, no pod is
# changed, and every webhook fails open.
auditOnly: false

# sliceward's config file; docs/configuration.md has its keys.
config: {}

prometheus:
  # Where the DCGM metrics are. Without it there is no advice, and placement does not see load.
  url: ""

gpuOperator:
  # sliceward may read the ConfigMaps of this namespace, for the device plugin's and MIG's configs.
  # Default: Helm looks for it in the cluster, which `helm template` cannot do.
  namespace: ""

# Judges new pods and workloads.
validation:
  enabled: true
# Refuses to bind a pod to a node where it would break a rule.
bindingGuard:
  enabled: true
# Adds node affinity that keeps a pod off such nodes.
steering:
  enabled: true

webhooks:
  # The webhooks see nothing in these namespaces, nor in the release's own unless that is "default".
  exemptNamespaces: [kube-system, gpu-operator, nvidia-gpu-operator]
  # For pods that ask for a GPU. With Fail, they cannot be created while sliceward is down.
  failurePolicy: Fail
  timeoutSeconds: 10
  # For every webhook that fails open.
  failOpenTimeoutSeconds: 3
  # sliceward keeps a secret in the webhooks' paths, so that only the API server is answered.
  secretPaths: true

tls:
  # managed:     sliceward makes and renews a CA and certificates, and fills in caBundle.
  # certManager: cert-manager does.
  # secret:      you provide a Secret.
  mode: managed
  certManager:
    # An issuer that fills in ca.crt, such as {kind: ClusterIssuer, name: internal}.
    # Default: a CA for this release alone.
    issuerRef: {}
  secret:
    # A kubernetes.io/tls Secret whose certificate names SERVICE.NAMESPACE.svc.
    name: ""
    # The CA that signed it, as PEM: --set-file tls.secret.caBundle=ca.crt
    caBundle: ""
    # For the second scheduler: a kubernetes.io/tls Secret with a client certificate from that CA.
    clientName: ""

extender:
  # /filter, /preempt and /prioritize answer only callers with a certificate from the same CA.
  requireClientCertificate: true

# A second stock kube-scheduler that calls the extender, for clusters whose own cannot be configured.
scheduler:
  enabled: false
  # What pods put in spec.schedulerName.
  name: sliceward
  # Sends GPU pods that name no other scheduler to this one. Needs steering.
  routeGpuPods: false
  replicas: 2
  image:
    repository: registry.k8s.io/kube-scheduler
    # Default: the cluster's version. It must never be newer than the API server.
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  resources:
    requests: {cpu: 100m, memory: 128Mi}

# A ValidatingAdmissionPolicy that narrows what sliceward's service account may write.
admissionPolicy:
  enabled: true

networkPolicy:
  enabled: false
  # NetworkPolicyPeers that may reach each port; empty means any. httpsFrom must include the API server.
  httpsFrom: []
  metricsFrom: []
  # NetworkPolicyEgressRules; empty means no limit. Allow DNS, the API server and Prometheus.
  egress: []

monitoring:
  # These two need the Prometheus operator. Give them the labels that it selects by.
  serviceMonitor:
    enabled: false
    interval: 30s
    # Also scrapes each GPU node's price and sharing, so that past costs stay fixed (docs/costs.md).
    nodeMetrics: true
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# The number of sliceward instances.
replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
# text or json
logFormat: json
ports:
  service: 443
  https: 8443
  metrics: 8080

# For mounting what config.prometheus names, for example.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# These apply to the second scheduler's pods too.
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

# Default: the release's name, with "-sliceward" added unless it holds that already.
fullnameOverride: ""
