# Replace SLICEWARD_URL with where sliceward serves (https://HOST:PORT), and SLICEWARD_CA with the
# base64 of the CA that signed its certificate. The same goes for the other two webhook files.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sliceward
webhooks:
  # Pods that certainly ask for a GPU. While sliceward is down these wait, and nothing else does.
  - name: gpu-pods.sliceward.io
    clientConfig: {url: "SLICEWARD_URL/validate", caBundle: SLICEWARD_CA}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          object.metadata.?annotations.orValue({}).exists(key, key in ['gpu-fraction', 'gpu-memory']) ||
          (object.spec.containers + object.spec.?initContainers.orValue([])).exists(container,
            container.?resources.?limits.orValue({}).exists(name,
              name.matches('^(nvidia[.]com/(gpu|mig-)|volcano[.]sh/vgpu-|aliyun[.]com/gpu-)')))

  # Pods that may reach a GPU in another way.
  - name: other-pods.sliceward.io
    clientConfig: {url: "SLICEWARD_URL/validate", caBundle: SLICEWARD_CA}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    matchConditions:
      - name: not-sent-above
        expression: >-
          !(object.metadata.?annotations.orValue({}).exists(key, key in ['gpu-fraction', 'gpu-memory']) ||
            (object.spec.containers + object.spec.?initContainers.orValue([])).exists(container,
              container.?resources.?limits.orValue({}).exists(name,
                name.matches('^(nvidia[.]com/(gpu|mig-)|volcano[.]sh/vgpu-|aliyun[.]com/gpu-)'))))
      - name: may-reach-a-gpu
        expression: >-
          has(object.spec.resourceClaims) ||
          object.metadata.?annotations.orValue({}).exists(key, key.contains('cdi.k8s.io/')) ||
          (object.spec.containers + object.spec.?initContainers.orValue([])).exists(container,
            container.?env.orValue([]).exists(variable, variable.name == 'NVIDIA_VISIBLE_DEVICES') ||
            container.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices')))

  - name: workloads.sliceward.io
    clientConfig: {url: "SLICEWARD_URL/validate", caBundle: SLICEWARD_CA}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], operations: [CREATE, UPDATE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], operations: [UPDATE]}
