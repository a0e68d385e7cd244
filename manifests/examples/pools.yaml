# Separate pools: whole GPUs for production, time-sliced ones for the rest. This is the GPU
# operator's device plugin config (set ClusterPolicy's devicePlugin.config to {name: gpu-pools,
# default: whole}). Give the shared pool's nodes the label nvidia.com/device-plugin.config=shared.
#
# If that pool can scale to zero, also declare it in sliceward's config:
#   pools:
#     - name: shared
#       nodeLabels: {nvidia.com/device-plugin.config: shared}
#       sharing: time-slicing
#       resources: {nvidia.com/gpu.shared: 4}
apiVersion: v1
kind: ConfigMap
metadata:
  name: gpu-pools
  namespace: gpu-operator
data:
  whole: |
    version: v1
  # Replicas are renamed to nvidia.com/gpu.shared, so only pods that ask for one get one, and a
  # quota can tell them from whole GPUs. dcgm-exporter then needs
  # NVIDIA_RESOURCE_NAMES=nvidia.com/gpu.shared.
  shared: |
    version: v1
    sharing:
      timeSlicing:
        renameByDefault: true
        failRequestsGreaterThanOne: true
        resources:
          - {name: nvidia.com/gpu, replicas: 4}
