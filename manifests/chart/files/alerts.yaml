# A Prometheus rule file, which the chart wraps in a PrometheusRule. docs/operations.md says what to
# do about each alert.
groups:
  - name: sliceward
    rules:
      - alert: SlicewardDown
        expr: absent(sliceward_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No sliceward instance is ready and scraped. If none is ready, GPU pods cannot be created.

      - alert: SlicewardHasNoLeader
        expr: max(sliceward_leader) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No sliceward instance holds the Lease, so the advice is going out of date.

      # A healthy instance lists a kind again after 300 s of silence at the latest.
      - alert: SlicewardCacheStale
        expr: max by (kind) (sliceward_cache_age_seconds) > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A sliceward instance has had no update on {{ $labels.kind }} for {{ $value | humanizeDuration }}.

      - alert: SlicewardConfigRejected
        expr: min(sliceward_config_last_reload_successful) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The config is invalid. An earlier one is in force, and a new instance will not start.

      - alert: SlicewardCertificateNearExpiry
        expr: min by (certificate) (sliceward_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.certificate }} certificate has under a week left, and has not been renewed.

      # An instance that the scheduler has left still shows the certificate before a renewal.
      - alert: SlicewardSchedulerCertificateNearExpiry
        expr: max(sliceward_client_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The scheduler's client certificate has under two weeks left. After that, it goes on without sliceward.

      # A pod is filtered before it is bound, so the calls are looked for a little further back. The
      # last line keeps this quiet where the extender is not wired in.
      - alert: SlicewardExtenderNotCalled
        expr: |-
          sum(increase(sliceward_verdicts_total{subject="binding", outcome!="deny"}[30m])) > 0
          and sum(increase(sliceward_requests_total{route="/filter", code="200"}[35m])) == 0
          and sum(increase(sliceward_requests_total{route="/filter", code="200"}[7d])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: GPU pods are being placed, but the scheduler has stopped calling sliceward.

      - alert: SlicewardBindingsRefused
        expr: sum by (rule) (increase(sliceward_repeated_binding_refusals_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A pod stays Pending, as its scheduler keeps picking a node that breaks {{ $labels.rule }}.

      - alert: SlicewardTelemetryStale
        expr: max by (state) (sliceward_node_telemetry{state!="fresh"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "GPU nodes without current telemetry ({{ $labels.state }}): {{ $value }}."

      - alert: GPUIdleAndHeld
        expr: max(sliceward_idle_gpu_pods) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Pods that have held an idle GPU for a day: {{ $value }}."

  # dcgm-exporter may repeat a GPU's value for each pod, names the node Hostname or hostname, may
  # print a huge number for a blank, and has other names and units from 4.9. These records have one
  # series for each GPU or MIG slice.
  - name: sliceward-gpus
    rules:
      - record: gpu:sliceward_utilization:percent
        expr: |-
          max by (node, gpu, UUID) (
            label_join(
              DCGM_FI_DEV_GPU_UTIL{GPU_I_ID=""} <= 100 or 100 * (DCGM_FI_DEV_GPU_UTIL_RATIO{GPU_I_ID=""} <= 1),
              "node", "", "Hostname", "hostname"))

      - record: gpu:sliceward_memory_used:mib
        expr: |-
          max by (node, gpu, UUID, GPU_I_ID) (
            label_join(
              DCGM_FI_DEV_FB_USED < 2e9 or DCGM_FI_DEV_FB_USED_BYTES / 2^20 < 2e9,
              "node", "", "Hostname", "hostname"))

      - record: gpu:sliceward_memory_free:mib
        expr: |-
          min by (node, gpu, UUID, GPU_I_ID) (
            label_join(
              DCGM_FI_DEV_FB_FREE < 2e9 or DCGM_FI_DEV_FB_FREE_BYTES / 2^20 < 2e9,
              "node", "", "Hostname", "hostname"))

      - record: gpu:sliceward_last_xid:count
        expr: |-
          count_values by (node, gpu, UUID) ("xid",
            label_join(
              DCGM_FI_DEV_XID_ERRORS > 0 or DCGM_FI_DEV_XID_ERROR > 0,
              "node", "", "Hostname", "hostname"))

      # A GPU is shared if several pods report it, or if kube-state-metrics shows that its node
      # advertises more GPUs than it has.
      - alert: SharedGPUOverloaded
        expr: |-
          avg_over_time(gpu:sliceward_utilization:percent[15m]) > 90
          and on (UUID) (
            count by (UUID) (count by (UUID, namespace, pod, exported_namespace, exported_pod) (
              DCGM_FI_DEV_GPU_UTIL{GPU_I_ID="", pod!~".*dcgm-exporter.*", pod!=""}
              or DCGM_FI_DEV_GPU_UTIL{GPU_I_ID="", exported_pod!=""}
              or DCGM_FI_DEV_GPU_UTIL_RATIO{GPU_I_ID="", pod!~".*dcgm-exporter.*", pod!=""}
              or DCGM_FI_DEV_GPU_UTIL_RATIO{GPU_I_ID="", exported_pod!=""})) > 1
            or on (UUID)
            gpu:sliceward_utilization:percent and on (node) (
              max by (node) (kube_node_status_allocatable{resource=~"nvidia_com_gpu(_shared)?"})
              > count by (node) (count by (node, UUID) (gpu:sliceward_memory_free:mib))))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Shared GPU {{ $labels.gpu }} on {{ $labels.node }} is {{ $value | printf "%.0f" }}% busy, so its pods slow each other.

      - alert: GPUMemoryNearlyFull
        expr: gpu:sliceward_memory_used:mib / (gpu:sliceward_memory_used:mib + gpu:sliceward_memory_free:mib) > 0.95
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.node }} has {{ $value | humanizePercentage }} of its memory in use.

      # The exporter keeps the last code permanently, so this fires for an hour after a code appears.
      # A code that only comes back after a gap in the series is not new.
      # Codes that an application causes (13, 31, 43, 45, 68, 109) are left out.
      - alert: GPUHardwareXid
        expr: |-
          max_over_time(gpu:sliceward_last_xid:count{xid=~"48|62|63|64|74|79|92|94|95|119|120|140"}[1h])
          unless gpu:sliceward_last_xid:count offset 1h
          unless (
            max_over_time(gpu:sliceward_last_xid:count[1d] offset 1h)
            unless on (UUID) (DCGM_FI_DEV_XID_ERRORS offset 1h or DCGM_FI_DEV_XID_ERROR offset 1h))
        labels: {severity: critical}
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.node }} reported Xid {{ $labels.xid }}, a sign of failing hardware.
