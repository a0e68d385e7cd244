# For `promtool test rules`; monitoring.bats puts the chart's rules beside it. Samples are a minute apart.
rule_files: [alerts.yaml]
tests:
  - name: sliceward's own health
    interval: 1m
    input_series:
      - {series: 'sliceward_ready', values: 1x60 0x30}
      - {series: 'sliceward_leader{pod="a"}', values: 1x20 0x40}
      - {series: 'sliceward_leader{pod="b"}', values: 0x60}
      - {series: 'sliceward_cache_age_seconds{kind="pods",pod="a"}', values: 0+60x60}
      - {series: 'sliceward_cache_age_seconds{kind="nodes",pod="a"}', values: 55x60}
      - {series: 'sliceward_config_last_reload_successful{pod="a"}', values: 1x20 0x40}
      - {series: 'sliceward_config_last_reload_successful{pod="b"}', values: 1x60}
      # A week and half an hour, and a year.
      - {series: 'sliceward_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 606600x60}
      - {series: 'sliceward_certificate_expiry_timestamp_seconds{certificate="ca"}', values: 31536000x60}
    alert_rule_test:
      - {alertname: SlicewardDown, eval_time: 60m}
      - alertname: SlicewardDown
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No sliceward instance is ready and scraped. If none is ready, GPU pods cannot be created."}
      - {alertname: SlicewardHasNoLeader, eval_time: 25m}
      - alertname: SlicewardHasNoLeader
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "No sliceward instance holds the Lease, so the advice is going out of date."}
      - {alertname: SlicewardCacheStale, eval_time: 5m}
      - alertname: SlicewardCacheStale
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, kind: pods}
            exp_annotations: {summary: A sliceward instance has had no update on pods for 7m 0s.}
      - {alertname: SlicewardConfigRejected, eval_time: 20m}
      - alertname: SlicewardConfigRejected
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The config is invalid. An earlier one is in force, and a new instance will not start."}
      - {alertname: SlicewardCertificateNearExpiry, eval_time: 29m}
      - alertname: SlicewardCertificateNearExpiry
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: critical, certificate: serving}
            exp_annotations: {summary: "The serving certificate has under a week left, and has not been renewed."}

  - name: two instances' figures are not added up
    interval: 1m
    input_series:
      - {series: 'sliceward_idle_gpu_pods{pod="a"}', values: 0x10 3x70}
      - {series: 'sliceward_idle_gpu_pods{pod="b"}', values: 0x10 3x70}
      - {series: 'sliceward_node_telemetry{state="fresh",pod="a"}', values: 5x80}
      - {series: 'sliceward_node_telemetry{state="no-series",pod="a"}', values: 1x10 0x70}
      - {series: 'sliceward_node_telemetry{state="stale",pod="a"}', values: 2x80}
      - {series: 'sliceward_node_telemetry{state="stale",pod="b"}', values: 2x80}
    alert_rule_test:
      - {alertname: GPUIdleAndHeld, eval_time: 60m}
      - alertname: GPUIdleAndHeld
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "Pods that have held an idle GPU for a day: 3."}
      - alertname: SlicewardTelemetryStale
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, state: stale}
            exp_annotations: {summary: "GPU nodes without current telemetry (stale): 2."}

  - name: refusals that go on, at the scheduler's slowest retry, and a few that stop
    interval: 1m
    input_series:
      - {series: 'sliceward_repeated_binding_refusals_total{rule="shared-in-production"}', values: 0x4 1x4 2x4 3x4 4x4 5x4 6x4}
      - {series: 'sliceward_repeated_binding_refusals_total{rule="replica-cap"}', values: 0 3x35}
    alert_rule_test:
      - {alertname: SlicewardBindingsRefused, eval_time: 17m}
      - alertname: SlicewardBindingsRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, rule: shared-in-production}
            exp_annotations: {summary: "A pod stays Pending, as its scheduler keeps picking a node that breaks shared-in-production."}

  - name: the scheduler stops calling after 20 minutes, and the last pod is placed after 70
    interval: 1m
    input_series:
      - {series: 'sliceward_verdicts_total{subject="binding",outcome="allow"}', values: 0+1x70 70x50}
      - {series: 'sliceward_requests_total{route="/filter",code="200",pod="a"}', values: 0+1x20 20x100}
      - {series: 'sliceward_requests_total{route="/filter",code="200",pod="b"}', values: 0x120}
      - {series: 'sliceward_requests_total{route="/filter",code="403",pod="a"}', values: 0x20 0+1x100}
    alert_rule_test:
      - {alertname: SlicewardExtenderNotCalled, eval_time: 50m}
      - alertname: SlicewardExtenderNotCalled
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "GPU pods are being placed, but the scheduler has stopped calling sliceward."}
      - {alertname: SlicewardExtenderNotCalled, eval_time: 110m}

  - name: an extender that was never wired in is not missed
    interval: 1m
    input_series:
      - {series: 'sliceward_verdicts_total{subject="binding",outcome="allow"}', values: 0+1x70}
      - {series: 'sliceward_requests_total{route="/filter",code="200"}', values: 0x70}
    alert_rule_test:
      - {alertname: SlicewardExtenderNotCalled, eval_time: 65m}

  - name: the scheduler shows a renewed certificate to another instance after an hour
    interval: 1m
    input_series:
      # Two weeks and half an hour, and a year.
      - {series: 'sliceward_client_certificate_expiry_timestamp_seconds{pod="a"}', values: 1211400x70}
      - {series: 'sliceward_client_certificate_expiry_timestamp_seconds{pod="b"}', values: _x60 31536000x10}
    alert_rule_test:
      - {alertname: SlicewardSchedulerCertificateNearExpiry, eval_time: 29m}
      - alertname: SlicewardSchedulerCertificateNearExpiry
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The scheduler's client certificate has under two weeks left. After that, it goes on without sliceward."}
      - {alertname: SlicewardSchedulerCertificateNearExpiry, eval_time: 65m}

  - name: only a shared GPU can be overloaded
    interval: 1m
    input_series:
      # Each pod has a copy of the GPU's value.
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="copies",gpu="0",UUID="a",pod="dcgm-exporter-1",exported_pod="x"}', values: 97x40}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="copies",gpu="0",UUID="a",pod="dcgm-exporter-1",exported_pod="y"}', values: 97x40}
      # One pod carries it, and the node advertises four.
      - {series: 'DCGM_FI_DEV_GPU_UTIL{hostname="advertised",gpu="0",UUID="b",pod="x"}', values: 95x40}
      - {series: 'DCGM_FI_DEV_FB_FREE{hostname="advertised",gpu="0",UUID="b",pod="x"}', values: 100x40}
      - {series: 'kube_node_status_allocatable{node="advertised",resource="nvidia_com_gpu"}', values: 4x40}
      # A busy whole GPU, with the GPU's own row beside its pod's.
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="whole",gpu="0",UUID="c",pod="x"}', values: 100x40}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="whole",gpu="0",UUID="c",pod="nvidia-dcgm-exporter-2"}', values: 100x40}
      - {series: 'DCGM_FI_DEV_FB_FREE{Hostname="whole",gpu="0",UUID="c",pod="x"}', values: 100x40}
      - {series: 'kube_node_status_allocatable{node="whole",resource="nvidia_com_gpu"}', values: 1x40}
      # Copies must not be added up, nor a blank taken for load.
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="calm",gpu="0",UUID="d",pod="x"}', values: 60x20 2147483632 60x20}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{Hostname="calm",gpu="0",UUID="d",pod="y"}', values: 60x40}
    alert_rule_test:
      - {alertname: SharedGPUOverloaded, eval_time: 10m}
      - alertname: SharedGPUOverloaded
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, node: copies, gpu: "0", UUID: a}
            exp_annotations: {summary: "Shared GPU 0 on copies is 97% busy, so its pods slow each other."}
          - exp_labels: {severity: warning, node: advertised, gpu: "0", UUID: b}
            exp_annotations: {summary: "Shared GPU 0 on advertised is 95% busy, so its pods slow each other."}

  - name: memory is judged for each slice
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_FB_USED{Hostname="mig",gpu="0",UUID="a",GPU_I_ID="1"}', values: 9700x20}
      - {series: 'DCGM_FI_DEV_FB_FREE{Hostname="mig",gpu="0",UUID="a",GPU_I_ID="1"}', values: 300x20}
      - {series: 'DCGM_FI_DEV_FB_USED{Hostname="mig",gpu="0",UUID="a",GPU_I_ID="2"}', values: 9000x20}
      - {series: 'DCGM_FI_DEV_FB_FREE{Hostname="mig",gpu="0",UUID="a",GPU_I_ID="2"}', values: 1000x20}
      - {series: 'DCGM_FI_DEV_FB_USED{Hostname="blank",gpu="0",UUID="b"}', values: 9223372036854775794x20}
      - {series: 'DCGM_FI_DEV_FB_FREE{Hostname="blank",gpu="0",UUID="b"}', values: 1000x20}
    alert_rule_test:
      - alertname: GPUMemoryNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, node: mig, gpu: "0", UUID: a, GPU_I_ID: "1"}
            exp_annotations: {summary: GPU 0 on mig has 97% of its memory in use.}

  - name: dcgm-exporter 4.9 has other names and units
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_UTIL_RATIO{hostname="n",gpu="0",UUID="a",pod="x"}', values: 0.97x40}
      - {series: 'DCGM_FI_DEV_GPU_UTIL_RATIO{hostname="n",gpu="0",UUID="a",pod="y"}', values: 0.97x40}
      - {series: 'DCGM_FI_DEV_FB_USED_BYTES{hostname="n",gpu="0",UUID="a"}', values: 98000000000x40}
      - {series: 'DCGM_FI_DEV_FB_FREE_BYTES{hostname="n",gpu="0",UUID="a"}', values: 2000000000x40}
      - {series: 'DCGM_FI_DEV_XID_ERROR{hostname="n",gpu="0",UUID="a"}', values: 0x10 79x30}
    alert_rule_test:
      - alertname: SharedGPUOverloaded
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, node: "n", gpu: "0", UUID: a}
            exp_annotations: {summary: "Shared GPU 0 on n is 97% busy, so its pods slow each other."}
      - alertname: GPUMemoryNearlyFull
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, node: "n", gpu: "0", UUID: a}
            exp_annotations: {summary: GPU 0 on n has 98% of its memory in use.}
      - alertname: GPUHardwareXid
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, node: "n", gpu: "0", UUID: a, xid: "79"}
            exp_annotations: {summary: "GPU 0 on n reported Xid 79, a sign of failing hardware."}

  - name: a hardware Xid fires once, though the exporter keeps it or an application's replaces it
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n",gpu="0",UUID="a"}', values: 0x10 79x90}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n",gpu="1",UUID="b"}', values: 0x10 48 45x90}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n",gpu="2",UUID="c"}', values: 0x10 31x90}
    alert_rule_test:
      - {alertname: GPUHardwareXid, eval_time: 5m}
      - alertname: GPUHardwareXid
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, node: "n", gpu: "0", UUID: a, xid: "79"}
            exp_annotations: {summary: "GPU 0 on n reported Xid 79, a sign of failing hardware."}
          - exp_labels: {severity: critical, node: "n", gpu: "1", UUID: b, xid: "48"}
            exp_annotations: {summary: "GPU 1 on n reported Xid 48, a sign of failing hardware."}
      - {alertname: GPUHardwareXid, eval_time: 90m}

  - name: a hardware Xid fires again after a reset, but not after a gap in the series
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n",gpu="0",UUID="a"}', values: 79x30 0x120 79x30}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="n",gpu="1",UUID="b"}', values: 79x30 _x120 79x30}
    alert_rule_test:
      - {alertname: GPUHardwareXid, eval_time: 140m}
      - alertname: GPUHardwareXid
        eval_time: 170m
        exp_alerts:
          - exp_labels: {severity: critical, node: "n", gpu: "0", UUID: a, xid: "79"}
            exp_annotations: {summary: "GPU 0 on n reported Xid 79, a sign of failing hardware."}
