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
          ['gpu-fraction'].exists(key, object.?metadata.?annotations[?key].orValue('') != '') ||
          ['gpu-memory'].exists(key, object.?metadata.?annotations[?key].orValue('').matches('^[-+.0-9eE]+$')) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)') || name in ['aliyun.com/gpu-core.percentage', 'aliyun.com/gpu-count', 'aliyun.com/gpu-mem', 'nvidia.com/gpucores', 'nvidia.com/gpumem', 'nvidia.com/gpumem-percentage', 'volcano.sh/vgpu-cores', 'volcano.sh/vgpu-memory', 'volcano.sh/vgpu-memory-percentage', 'volcano.sh/vgpu-number'])))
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
          !(['gpu-fraction'].exists(key, object.?metadata.?annotations[?key].orValue('') != '') ||
            ['gpu-memory'].exists(key, object.?metadata.?annotations[?key].orValue('').matches('^[-+.0-9eE]+$')) ||
            (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
              container.?resources.?limits.orValue({}).exists(name,
                container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)') || name in ['aliyun.com/gpu-core.percentage', 'aliyun.com/gpu-count', 'aliyun.com/gpu-mem', 'nvidia.com/gpucores', 'nvidia.com/gpumem', 'nvidia.com/gpumem-percentage', 'volcano.sh/vgpu-cores', 'volcano.sh/vgpu-memory', 'volcano.sh/vgpu-memory-percentage', 'volcano.sh/vgpu-number']))))
      - name: may-reach-a-gpu
        expression: |-
          has(object.spec.resourceClaims) ||
          object.?metadata.?annotations.orValue({}).exists(key, key in ['gpu-memory'] || key.contains('cdi.k8s.io/')) ||
          (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])).exists(container,
            container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
            container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices')))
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
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE], scope: Namespaced}
    matchConditions:
      - name: touches-a-gpu
        expression: |-
          [request.kind.kind == 'Pod' ? object :
           request.kind.kind == 'CronJob' ? object.spec.jobTemplate.spec.template : object.spec.template].exists(pod,
            ['gpu-fraction'].exists(key, pod.?metadata.?annotations[?key].orValue('') != '') ||
            ['gpu-memory'].exists(key, pod.?metadata.?annotations[?key].orValue('').matches('^[-+.0-9eE]+$')) ||
            (pod.spec.containers + pod.spec.?initContainers.orValue([]) + pod.spec.?ephemeralContainers.orValue([])).exists(container,
              container.?resources.?limits.orValue({}).exists(name,
                container.resources.limits[name] != '0' && (name.matches('^nvidia[.]com/(gpu|mig-)') || name in ['aliyun.com/gpu-core.percentage', 'aliyun.com/gpu-count', 'aliyun.com/gpu-mem', 'nvidia.com/gpucores', 'nvidia.com/gpumem', 'nvidia.com/gpumem-percentage', 'volcano.sh/vgpu-cores', 'volcano.sh/vgpu-memory', 'volcano.sh/vgpu-memory-percentage', 'volcano.sh/vgpu-number']))) ||
            has(pod.spec.resourceClaims) ||
            pod.?metadata.?annotations.orValue({}).exists(key, key in ['gpu-memory'] || key.contains('cdi.k8s.io/')) ||
            (pod.spec.containers + pod.spec.?initContainers.orValue([]) + pod.spec.?ephemeralContainers.orValue([])).exists(container,
              container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
              container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices'))))
