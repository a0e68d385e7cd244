# Generated from manifests/chart by `make manifests`. Do not edit.
# Replace SLICEWARD_URL with where sliceward serves (https://HOST:PORT), and SLICEWARD_CA with the
# base64 of the CA that signed its certificate.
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
      url: "SLICEWARD_URL/validate"
      caBundle: SLICEWARD_CA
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
      url: "SLICEWARD_URL/validate"
      caBundle: SLICEWARD_CA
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
      url: "SLICEWARD_URL/validate"
      caBundle: SLICEWARD_CA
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
      url: "SLICEWARD_URL/validate"
      caBundle: SLICEWARD_CA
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
      url: "SLICEWARD_URL/validate"
      caBundle: SLICEWARD_CA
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
      url: "SLICEWARD_URL/validate"
      caBundle: SLICEWARD_CA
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
