# Generated from manifests/chart by `make manifests`. Do not edit.
---
# RBAC grants a verb on a whole object. This narrows it to the fields that sliceward writes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sliceward
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, nodes], operations: [UPDATE], scope: "*"}
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: by-sliceward
      expression: request.userInfo.username == 'system:serviceaccount:sliceward:sliceward'
  variables:
    - {name: before, expression: "dyn(oldObject).metadata.?annotations.orValue({})"}
    - {name: after, expression: "dyn(object).metadata.?annotations.orValue({})"}
    - {name: oldLabels, expression: "dyn(oldObject).metadata.?labels.orValue({})"}
    - {name: labels, expression: "dyn(object).metadata.?labels.orValue({})"}
  validations:
    - message: sliceward may change only its own annotations and node labels, and the caBundle of its webhooks
      reason: Forbidden
      expression: |-
        [dyn(object), dyn(oldObject)].all(side, side.all(key,
          key in ["metadata","status","webhooks"] || dyn(object)[?key] == dyn(oldObject)[?key])) &&
        [dyn(object.metadata), dyn(oldObject.metadata)].all(side, side.all(key,
          key in ["annotations","labels","generation","managedFields"] || dyn(object.metadata)[?key] == dyn(oldObject.metadata)[?key]))
    - message: sliceward may change only nominatedNodeName in the status of a pod
      reason: Forbidden
      expression: |-
        !has(dyn(object).status) ||
        [dyn(object.status), dyn(oldObject.status)].all(side, side.all(key,
          key in ["nominatedNodeName"] || dyn(object.status)[?key] == dyn(oldObject.status)[?key]))
    - message: sliceward may change only its own labels, and only on nodes
      reason: Forbidden
      expression: |-
        [variables.oldLabels, variables.labels].all(side, side.all(key,
          (request.resource.resource == 'nodes' && key.matches('^(shared|([^/]+[.])?full)[.]sliceward[.]io/')) ||
          variables.oldLabels[?key] == variables.labels[?key]))
    # sliceward.io/shared-gpu belongs to the pod's owner, who uses it to ask for an unshared GPU.
    - message: sliceward may change only sliceward.io/ annotations, and not sliceward.io/shared-gpu
      reason: Forbidden
      expression: |-
        [variables.before, variables.after].all(side, side.all(key,
          (key.startsWith('sliceward.io/') && key != 'sliceward.io/shared-gpu') ||
          variables.before[?key] == variables.after[?key]))
    - message: sliceward may change only the caBundle and the secret path of its webhooks
      reason: Forbidden
      expression: |-
        dyn(object).?webhooks.orValue([]).map(entry, entry.name) == dyn(oldObject).?webhooks.orValue([]).map(entry, entry.name) &&
        dyn(object).?webhooks.orValue([]).all(entry, dyn(oldObject).webhooks.all(old, entry.name != old.name ||
          [dyn(entry), dyn(old)].all(side, side.all(key,
            key in ["clientConfig"] || dyn(entry)[?key] == dyn(old)[?key])) &&
          [dyn(entry.clientConfig), dyn(old.clientConfig)].all(side, side.all(key,
            key in ["caBundle","service"] || dyn(entry.clientConfig)[?key] == dyn(old.clientConfig)[?key])) &&
          (entry.clientConfig.?service == old.clientConfig.?service ||
          entry.clientConfig.service.path.matches(
            (request.resource.resource.startsWith('mutating') ? '^/mutate' : '^/validate') + '(/caller-secret-[0-9a-f]{32})?$') &&
          [dyn(entry.clientConfig.service), dyn(old.clientConfig.service)].all(side, side.all(key,
            key in ["path"] || dyn(entry.clientConfig.service)[?key] == dyn(old.clientConfig.service)[?key])))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sliceward
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
spec:
  policyName: sliceward
  validationActions: [Deny]
---
# sliceward fills this in. It has no `data` here, so neither an upgrade nor a GitOps sync empties it.
apiVersion: v1
kind: Secret
metadata:
  name: sliceward-tls
  namespace: "sliceward"
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
type: Opaque
---
# What `sliceward serve` needs across the cluster. The other commands need only `list`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sliceward
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, deviceclasses, resourceslices]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  # A plan keeps a pod where its volumes can be attached. Only `plan` reads the budgets.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # These describe pools that have no nodes. A cluster need not have any of them.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: [cloud.google.com]
    resources: [computeclasses]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinesets]
    verbs: [list, watch]
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies]
    verbs: [list, watch]
  - apiGroups: [sliceward.io]
    resources: [nodetwins, workloadprofiles]
    verbs: [list, watch, create, delete]
  - apiGroups: [sliceward.io]
    resources: [nodetwins/status, workloadprofiles/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [sliceward]
    verbs: [get, update]
---
# It is bound in the GPU Operator's namespace alone, where the device plugin's and MIG's configs are.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sliceward-configs
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
---
# RBAC lets sliceward write any Lease in its namespace. This narrows that to its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sliceward-leases
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "sliceward"}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE, UPDATE], scope: Namespaced}
  matchConditions:
    - name: by-sliceward
      expression: request.userInfo.username == 'system:serviceaccount:sliceward:sliceward'
  validations:
    - message: sliceward may write only its own Leases
      reason: Forbidden
      expression: object.metadata.name == 'sliceward' || object.metadata.name.startsWith('sliceward-cap-')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sliceward-leases
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
spec:
  policyName: sliceward-leases
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sliceward
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
    app.kubernetes.io/component: webhook
  annotations:
    # Without this, AKS edits every namespaceSelector, and the next upgrade conflicts with its edit.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: steering.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    # Another webhook may add a GPU, or a term of affinity, after this one has run.
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: asks-for-an-nvidia-gpu
        expression: |-
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)'))))
  # Applying a steered pod's manifest again would undo the steering, which the API server refuses.
  - name: steered-pods.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: undoes-steering
        expression: |-
          object.spec.?schedulerName != oldObject.spec.?schedulerName ||
          (oldObject.metadata.?annotations[?'sliceward.io/steering'].hasValue() &&
           object.spec.?affinity != oldObject.spec.?affinity)
  # A claim may be for another kind of device, so this must fail open.
  - name: claims.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: not-sent-above
        expression: |-
          !(object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)'))))
      - name: has-a-claim
        expression: |-
          has(object.spec.resourceClaims) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.startsWith('deviceclass.resource.kubernetes.io/'))))
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sliceward
  namespace: "sliceward"
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
---
# Whoever may view a namespace may read the advice about it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sliceward-view
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [sliceward.io]
    resources: [nodetwins, workloadprofiles]
    verbs: [get, list, watch]
  # Whoever may view the whole cluster may learn where the config is.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [sliceward]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sliceward
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
  annotations:
    # The commands trust this ConfigMap, because no tenant can write a ClusterRoleBinding.
    sliceward.io/config: sliceward/sliceward
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sliceward}
subjects:
  - kind: ServiceAccount
    name: sliceward
    namespace: "sliceward"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sliceward
  namespace: "sliceward"
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
rules:
  # One Lease elects the leader, and one for each capped namespace holds its reservations. RBAC cannot
  # match a prefix, so the admission policy limits the names.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [sliceward-tls]
    verbs: [get, update]
  # Without this, sliceward makes no path secret. That keeps the instances that still run after a
  # rollback to plain paths from undoing it.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sliceward
  namespace: "sliceward"
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sliceward}
subjects:
  - kind: ServiceAccount
    name: sliceward
    namespace: "sliceward"
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sliceward
  namespace: "sliceward"
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sliceward
      app.kubernetes.io/instance: "sliceward"
      app.kubernetes.io/component: server
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sliceward
  namespace: "sliceward"
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
data:
  config.yaml: |
    {}
---
apiVersion: v1
kind: Service
metadata:
  name: sliceward
  namespace: "sliceward"
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
spec:
  selector:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
    app.kubernetes.io/component: server
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sliceward
  namespace: "sliceward"
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: sliceward
      app.kubernetes.io/instance: "sliceward"
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
        app.kubernetes.io/instance: sliceward
        app.kubernetes.io/name: sliceward
      annotations:
        checksum/config: 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
    spec:
      serviceAccountName: sliceward
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sliceward
              app.kubernetes.io/instance: "sliceward"
              app.kubernetes.io/component: server
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sliceward
              app.kubernetes.io/instance: "sliceward"
              app.kubernetes.io/component: server
      containers:
        - name: sliceward
          image: "localhost/sliceward:0.1.0"
          imagePullPolicy: IfNotPresent
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - serve
            - --config=/etc/sliceward/config/config.yaml
            - --listen=:8443
            - --ops-listen=:8080
            - --lease=sliceward/sliceward
            - --shutdown-delay=5s
            - --log-format=json
            - --tls-secret=sliceward/sliceward-tls
            - --tls-name=sliceward.sliceward.svc
            - --webhook-config=sliceward
            - --secret-paths=sliceward
            - --require-client-cert
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: config, mountPath: /etc/sliceward/config, readOnly: true}
      volumes:
        - name: config
          configMap: {name: sliceward}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sliceward
  labels:
    app.kubernetes.io/name: sliceward
    app.kubernetes.io/instance: "sliceward"
    app.kubernetes.io/component: webhook
  annotations:
    # Without this, AKS edits every namespaceSelector, and the next upgrade conflicts with its edit.
    admissions.enforcer/disabled: "true"
webhooks:
  # Pods that certainly ask for a GPU. Only these cannot be created while sliceward is down.
  - name: gpu-pods.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: asks-for-a-gpu
        expression: |-
          object.?metadata.?annotations.orValue({}).exists(key,
            (key.matches('^(gpu-fraction|nvidia[.]com/container[.].+[.]gpu-memory[.]limit|nvidia[.]com/container[.].+[.]gpu-memory[.]request)$') && object.metadata.annotations[key] != '') ||
            (key.matches('^(gpu-memory)$') && object.metadata.annotations[key].matches('^[-+.0-9eE]+$'))) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)') || name in ["aliyun.com/gpu-core.percentage","aliyun.com/gpu-count","aliyun.com/gpu-mem","nvidia.com/gpu","nvidia.com/gpu.shared","nvidia.com/gpucores","nvidia.com/gpumem","nvidia.com/gpumem-percentage","volcano.sh/gpu-memory","volcano.sh/gpu-number","volcano.sh/vgpu-cores","volcano.sh/vgpu-memory","volcano.sh/vgpu-memory-percentage","volcano.sh/vgpu-number"])))
  # Pods that may reach a GPU in another way.
  - name: other-pods.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: not-sent-above
        expression: |-
          !(object.?metadata.?annotations.orValue({}).exists(key,
              (key.matches('^(gpu-fraction|nvidia[.]com/container[.].+[.]gpu-memory[.]limit|nvidia[.]com/container[.].+[.]gpu-memory[.]request)$') && object.metadata.annotations[key] != '') ||
              (key.matches('^(gpu-memory)$') && object.metadata.annotations[key].matches('^[-+.0-9eE]+$'))) ||
            (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
              container.?resources.?limits.orValue({}).exists(name,
                container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)') || name in ["aliyun.com/gpu-core.percentage","aliyun.com/gpu-count","aliyun.com/gpu-mem","nvidia.com/gpu","nvidia.com/gpu.shared","nvidia.com/gpucores","nvidia.com/gpumem","nvidia.com/gpumem-percentage","volcano.sh/gpu-memory","volcano.sh/gpu-number","volcano.sh/vgpu-cores","volcano.sh/vgpu-memory","volcano.sh/vgpu-memory-percentage","volcano.sh/vgpu-number"]))))
      - name: may-reach-a-gpu
        expression: |-
          (has(object.spec.resourceClaims) ||
           (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
             container.?resources.?limits.orValue({}).exists(name,
               container.resources.limits[name] != '0' && (name.startsWith('deviceclass.resource.kubernetes.io/'))))) ||
          object.?metadata.?annotations.orValue({}).exists(key, key.matches('^(gpu-memory)$') || key.contains('cdi.k8s.io/')) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('(?i)cuda|gpu|vram') && name.matches('(?i)cgpu|core|frac|gb|mem|mib|milli|mps|nvidia[.]com/gpu|percent|qgpu|ratio|sgpu|shar|slic|vcuda|vgpu|vram')))) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
            container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices')))
  # Changes to a pod that certainly concern a GPU. A write to its status can change annotations too.
  - name: gpu-updates.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, pods/ephemeralcontainers], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: concerns-a-gpu
        expression: |-
          [[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]].exists(pods,
            pods[0].metadata.?annotations.orValue({}).exists(key,
              pods[0].metadata.annotations[?key] != pods[1].metadata.?annotations[?key] && (
                (key.matches('^(gpu-fraction|nvidia[.]com/container[.].+[.]gpu-memory[.]limit|nvidia[.]com/container[.].+[.]gpu-memory[.]request)$') && pods[0].metadata.annotations[key] != '') ||
                (key.matches('^(gpu-memory)$') && pods[0].metadata.annotations[key].matches('^[-+.0-9eE]+$')) ||
                key.matches('^(gpu-fraction-num-devices)$')))) ||
          object.metadata.?annotations.orValue({}).exists(key,
            object.metadata.annotations[?key] != oldObject.metadata.?annotations[?key] && (
              key.startsWith('nvidia.cdi.k8s.io/') ||
              (key.startsWith('cdi.k8s.io/') && object.metadata.annotations[key].contains('nvidia.com/')))) ||
          (((object.metadata.?annotations[?'sliceward.io/shared-gpu'].orValue('').matches('^(?i)never$') &&
          !oldObject.metadata.?annotations[?'sliceward.io/shared-gpu'].orValue('').matches('^(?i)never$')) ||
          object.spec.?ephemeralContainers.orValue([]).exists(container,
            !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == container.name) && (
              container.?securityContext.?privileged.orValue(false) ||
              container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
              container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices'))))) &&
           (object.?metadata.?annotations.orValue({}).exists(key,
            (key.matches('^(gpu-fraction|nvidia[.]com/container[.].+[.]gpu-memory[.]limit|nvidia[.]com/container[.].+[.]gpu-memory[.]request)$') && object.metadata.annotations[key] != '') ||
            (key.matches('^(gpu-memory)$') && object.metadata.annotations[key].matches('^[-+.0-9eE]+$'))) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)') || name in ["aliyun.com/gpu-core.percentage","aliyun.com/gpu-count","aliyun.com/gpu-mem","nvidia.com/gpu","nvidia.com/gpu.shared","nvidia.com/gpucores","nvidia.com/gpumem","nvidia.com/gpumem-percentage","volcano.sh/gpu-memory","volcano.sh/gpu-number","volcano.sh/vgpu-cores","volcano.sh/vgpu-memory","volcano.sh/vgpu-memory-percentage","volcano.sh/vgpu-number"])))))
  # Changes to a pod that may reach a GPU in another way.
  - name: other-updates.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: may-concern-a-gpu
        expression: |-
          ((object.metadata.?annotations[?'sliceward.io/shared-gpu'].orValue('').matches('^(?i)never$') &&
          !oldObject.metadata.?annotations[?'sliceward.io/shared-gpu'].orValue('').matches('^(?i)never$')) ||
          object.spec.?ephemeralContainers.orValue([]).exists(container,
            !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == container.name) && (
              container.?securityContext.?privileged.orValue(false) ||
              container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
              container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices'))))) &&
          ((has(object.spec.resourceClaims) ||
           (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
             container.?resources.?limits.orValue({}).exists(name,
               container.resources.limits[name] != '0' && (name.startsWith('deviceclass.resource.kubernetes.io/'))))) ||
          object.?metadata.?annotations.orValue({}).exists(key, key.matches('^(gpu-memory)$') || key.contains('cdi.k8s.io/')) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('(?i)cuda|gpu|vram') && name.matches('(?i)cgpu|core|frac|gb|mem|mib|milli|mps|nvidia[.]com/gpu|percent|qgpu|ratio|sgpu|shar|slic|vcuda|vgpu|vram')))) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
            container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices')))) &&
          !([[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]].exists(pods,
            pods[0].metadata.?annotations.orValue({}).exists(key,
              pods[0].metadata.annotations[?key] != pods[1].metadata.?annotations[?key] && (
                (key.matches('^(gpu-fraction|nvidia[.]com/container[.].+[.]gpu-memory[.]limit|nvidia[.]com/container[.].+[.]gpu-memory[.]request)$') && pods[0].metadata.annotations[key] != '') ||
                (key.matches('^(gpu-memory)$') && pods[0].metadata.annotations[key].matches('^[-+.0-9eE]+$')) ||
                key.matches('^(gpu-fraction-num-devices)$')))) ||
          object.metadata.?annotations.orValue({}).exists(key,
            object.metadata.annotations[?key] != oldObject.metadata.?annotations[?key] && (
              key.startsWith('nvidia.cdi.k8s.io/') ||
              (key.startsWith('cdi.k8s.io/') && object.metadata.annotations[key].contains('nvidia.com/')))) ||
          (((object.metadata.?annotations[?'sliceward.io/shared-gpu'].orValue('').matches('^(?i)never$') &&
          !oldObject.metadata.?annotations[?'sliceward.io/shared-gpu'].orValue('').matches('^(?i)never$')) ||
          object.spec.?ephemeralContainers.orValue([]).exists(container,
            !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == container.name) && (
              container.?securityContext.?privileged.orValue(false) ||
              container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
              container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices'))))) &&
           (object.?metadata.?annotations.orValue({}).exists(key,
            (key.matches('^(gpu-fraction|nvidia[.]com/container[.].+[.]gpu-memory[.]limit|nvidia[.]com/container[.].+[.]gpu-memory[.]request)$') && object.metadata.annotations[key] != '') ||
            (key.matches('^(gpu-memory)$') && object.metadata.annotations[key].matches('^[-+.0-9eE]+$'))) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)') || name in ["aliyun.com/gpu-core.percentage","aliyun.com/gpu-count","aliyun.com/gpu-mem","nvidia.com/gpu","nvidia.com/gpu.shared","nvidia.com/gpucores","nvidia.com/gpumem","nvidia.com/gpumem-percentage","volcano.sh/gpu-memory","volcano.sh/gpu-number","volcano.sh/vgpu-cores","volcano.sh/vgpu-memory","volcano.sh/vgpu-memory-percentage","volcano.sh/vgpu-number"]))))))
  # A pod does not say what its claims are for, but an allocated claim does. A pod gets no node, and
  # does not start, until its claims are reserved for it, so this is where shared GPUs fail closed.
  - name: shared-claims.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [resource.k8s.io], apiVersions: ["*"], resources: [resourceclaims/status], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: reserves-a-shared-gpu
        expression: |-
          object.?status.?allocation.?devices.?results.orValue([]).exists(result, result.driver == 'gpu.nvidia.com') &&
          object.status.?reservedFor.orValue([]).exists(consumer,
            !oldObject.?status.?reservedFor.orValue([]).exists(old, old.uid == consumer.uid)) &&
          (size(object.status.reservedFor) > 1 ||
           object.status.allocation.devices.results.exists(result,
             result.driver == 'gpu.nvidia.com' && dyn(result).?shareID.hasValue()) ||
           object.status.allocation.devices.?config.orValue([]).exists(config,
             config.?opaque.?driver.orValue('') == 'gpu.nvidia.com' && config.opaque.?parameters.?sharing.hasValue()))
  - name: workloads.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE], scope: Namespaced}
    matchConditions:
      - name: touches-a-gpu
        expression: |-
          [request.kind.kind == 'CronJob' ? object.spec.jobTemplate.spec.template : object.spec.template].exists(pod,
            pod.?metadata.?annotations.orValue({}).exists(key,
              (key.matches('^(gpu-fraction|nvidia[.]com/container[.].+[.]gpu-memory[.]limit|nvidia[.]com/container[.].+[.]gpu-memory[.]request)$') && pod.metadata.annotations[key] != '') ||
              (key.matches('^(gpu-memory)$') && pod.metadata.annotations[key].matches('^[-+.0-9eE]+$'))) ||
            (pod.spec.containers + pod.spec.?initContainers.orValue([]) + pod.spec.?ephemeralContainers.orValue([])).exists(container,
              container.?resources.?limits.orValue({}).exists(name,
                container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)') || name in ["aliyun.com/gpu-core.percentage","aliyun.com/gpu-count","aliyun.com/gpu-mem","nvidia.com/gpu","nvidia.com/gpu.shared","nvidia.com/gpucores","nvidia.com/gpumem","nvidia.com/gpumem-percentage","volcano.sh/gpu-memory","volcano.sh/gpu-number","volcano.sh/vgpu-cores","volcano.sh/vgpu-memory","volcano.sh/vgpu-memory-percentage","volcano.sh/vgpu-number"]))) ||
            (has(pod.spec.resourceClaims) ||
             (pod.spec.containers + pod.spec.?initContainers.orValue([]) + pod.spec.?ephemeralContainers.orValue([])).exists(container,
               container.?resources.?limits.orValue({}).exists(name,
                 container.resources.limits[name] != '0' && (name.startsWith('deviceclass.resource.kubernetes.io/'))))) ||
            pod.?metadata.?annotations.orValue({}).exists(key, key.matches('^(gpu-memory)$') || key.contains('cdi.k8s.io/')) ||
            (pod.spec.containers + pod.spec.?initContainers.orValue([]) + pod.spec.?ephemeralContainers.orValue([])).exists(container,
              container.?resources.?limits.orValue({}).exists(name,
                container.resources.limits[name] != '0' && (name.matches('(?i)cuda|gpu|vram') && name.matches('(?i)cgpu|core|frac|gb|mem|mib|milli|mps|nvidia[.]com/gpu|percent|qgpu|ratio|sgpu|shar|slic|vcuda|vgpu|vram')))) ||
            (pod.spec.containers + pod.spec.?initContainers.orValue([]) + pod.spec.?ephemeralContainers.orValue([])).exists(container,
              container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
              container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices'))))
  # A Binding does not say whether its pod has a GPU, so this sees every pod and must fail open.
  - name: bindings.sliceward.io
    clientConfig:
      service: {namespace: "sliceward", name: sliceward, port: 443}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["sliceward","kube-system","gpu-operator","nvidia-gpu-operator"]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE], scope: Namespaced}
