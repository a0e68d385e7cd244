# shellcheck shell=bash
# The cluster and telemetry against which every release's files are recorded and tested. Add to
# them freely, but change nothing that a release's folder relies on. Needs cluster.sh.

# The columns are those of manifests/demo/workloads.txt.
fleet_workloads() {
    cat <<'ROWS'
research embedder    a100     0 -       34 21000 81920
research reranker    a100     1 -       31 18500 81920
research captioner   a100     2 -       42 26000 81920
research translator  a100     3 -       20 24000 81920
research notebook    a100     4 -       6  3000  81920
research fine-tune   a100     5 -       88 20000 81920
research trainer     a100     6 -       60 64000 81920
research spiky       a100     7 -       10 8500  81920
checkout ocr         a100-mig 0 1g.10gb 45 5200  9728
checkout tagger      l4       0 -       10 6000  23034
legacy   ranker      l4       0 -       10 6000  23034
research on-spot     spot     0 -       70 15000 23034
research in-region   regional 0 -       70 15000 23034
research own-model   x1       0 -       10 4000  65536
research own-model-2 x1       1 -       10 4000  65536
ROWS
}

# steady SERIES VALUE [FROM [TO]]: prints a sample for every five minutes between two times, which
# are in hours from now.
steady() {
    awk -v series="$1" -v value="$2" -v from="${3:--72}" -v to="${4:-2}" -v now="$(date +%s)" \
        'BEGIN { for (t = now + from * 3600; t <= now + to * 3600; t += 300) printf "%s %s %d\n", series, value, t }'
}

# gpu_of NODE GPU POD: prints the labels of a DCGM series.
gpu_of() { echo "Hostname=\"$1\",gpu=\"$2\",UUID=\"GPU-$1-$2\",exported_namespace=\"research\",exported_pod=\"$3\""; }

fleet_telemetry() {
    local fine_tune
    fine_tune=$(gpu_of a100 5 "$(deployment_pod_name fine-tune)")
    {
        fleet_workloads | workload_telemetry
        steady "DCGM_FI_DEV_FB_USED{$(gpu_of a100 7 "$(deployment_pod_name spiky)")}" 30000 -5 -5
        steady "DCGM_FI_DEV_FB_FREE{$(gpu_of a100 7 "$(deployment_pod_name spiky)")}" 51920 -5 -5
        steady "DCGM_FI_PROF_SM_ACTIVE{$fine_tune}" 0.1
        steady "DCGM_FI_PROF_SM_OCCUPANCY{$fine_tune}" 0.05
        steady "DCGM_FI_PROF_DRAM_ACTIVE{$fine_tune}" 0.02
        steady "DCGM_FI_DEV_POWER_USAGE{$fine_tune}" 120
        steady 'DCGM_FI_DEV_XID_ERRORS{Hostname="x1",gpu="0",UUID="GPU-x1-0"}' 0 -72 -3
        steady 'DCGM_FI_DEV_XID_ERRORS{Hostname="x1",gpu="0",UUID="GPU-x1-0"}' 79 -2
    } | sed 's/{/{cluster="eu-1",/'
    steady "DCGM_FI_DEV_GPU_UTIL{cluster=\"us-1\",$(gpu_of unlabelled 0 unmeasured)}" 50
    steady latency_seconds 0.25
}

# labelled LABELS-AS-JSON: adds them to the object on standard input.
labelled() { jq --argjson labels "$1" '.metadata.labels += $labels'; }

fleet_objects() {
    local name
    for name in research checkout legacy lapsed dev capped uncapped sandbox-1 live-eu sliceward; do
        namespace "$name"
    done
    namespace by-label '{"tier": "live"}'
    namespace opted-in '{"sliceward.io/production": "true"}'
    namespace opted-out '{"env": "prod", "sliceward.io/production": "false"}'

    gpu_node a100 whole NVIDIA-A100-SXM4-80GB 8 81920 p4de.24xlarge | labelled '{"row": "a"}'
    gpu_node a100-mig mig-1g.10gb NVIDIA-A100-80GB-PCIe 1 81920 | labelled '{"rack": "b"}'
    gpu_node l4 time-slicing NVIDIA-L4 1 23034 g6.xlarge
    gpu_node empty mps NVIDIA-L4 1 23034 g6.xlarge | labelled '{"pool": "cheap"}'
    gpu_node spot whole NVIDIA-L4 1 23034 g6.xlarge | labelled '{"eks.amazonaws.com/capacityType": "SPOT"}'
    gpu_node regional whole NVIDIA-L4 1 23034 g6.xlarge | labelled '{"topology.kubernetes.io/region": "eu-west-1"}'
    gpu_node x1 whole Example-X1-PCIe 3 | jq 'del(.metadata.labels["nvidia.com/gpu.memory"])'
    gpu_node unlabelled unlabelled
    gpu_node unknown-model whole Example-Z9

    fleet_workloads | workload_pods
    gpu_pod research unmeasured 1 '.spec.nodeName = "unlabelled"'
    # The name of this workload is no DNS name, so the name of its WorkloadProfile ends in a hash.
    gpu_pod research waiting 1 '.metadata.ownerReferences = [{apiVersion: "example.com/v1", kind: "Experiment", name: "Run_7", uid: "7", controller: true}]'
}

# Prints the input of `check`. Each object is named after what it shows.
fleet_manifests() {
    local on_shared='.spec.nodeSelector["kubernetes.io/hostname"] = "l4"' name
    local on_spare='.spec.nodeSelector = {row: "a", rack: "b"}' tolerant='.spec.tolerations = [{key: "spare", value: "yes", effect: "NoSchedule"}]'

    for name in dev live-eu by-label opted-in opted-out legacy lapsed missing; do
        gpu_pod "$name" "in-$name" 1 "$on_shared"
    done
    gpu_pod dev never-shares 1 "$on_shared"' | .metadata.annotations["sliceward.io/shared-gpu"] = "never"'
    gpu_pod dev privileged 1 "$on_shared | .spec.containers[0].securityContext.privileged = true"
    gpu_pod dev bypass 0 '.spec.containers[0].env = [{name: "NVIDIA_VISIBLE_DEVICES", value: "all"}]'
    gpu_pod research two-replicas 2 "$on_shared"
    gpu_pod sandbox-1 two-in-sandbox 2 "$on_shared"
    for name in research capped uncapped; do
        gpu_pod "$name" "many-in-$name" 1 "$on_shared"' | {kind: "Deployment", metadata,
            spec: {replicas: (if .metadata.namespace == "capped" then 2 else 7 end), template: {spec}}}'
    done
    RESOURCE=nvidia.com/mig-2g.20gb gpu_pod live-eu on-spare-pool 1 "$on_spare | $tolerant"
    RESOURCE=nvidia.com/mig-2g.20gb gpu_pod live-eu intolerant 1 "$on_spare"
    gpu_pod live-eu not-offered 1 "$on_spare | $tolerant"
    jq -n '{kind: "Model", metadata: {name: "shorthand"}, spec: {resources: {limits: {"nvidia.com/gpu": 1}}}}'
}

# Writes to $CLUSTER the files that a release's commands and routes name.
write_fleet_files() {
    local pod
    fleet_manifests >"$CLUSTER/manifests.json"
    gpu_node l4 time-slicing >"$CLUSTER/shared-node.json"
    namespace opted-in '{"sliceward.io/production": "true"}' >"$CLUSTER/opted-in.json"
    gpu_pod checkout stray 1 '.spec.nodeName = "gone"' >"$CLUSTER/stray-pod.json"
    gpu_pod dev hinted 1 '.metadata.annotations = {"sliceward.io/expected-gpu-utilization": "60", "sliceward.io/expected-gpu-memory": "8Gi"}' >"$CLUSTER/hinted-pod.json"

    pod=$(gpu_pod opted-in new 1 | tee "$CLUSTER/production-pod.json")
    jq '{Pod: ., NodeNames: ["l4", "spot"]}' <<<"$pod" >"$CLUSTER/extender-args.json"
    jq '{Pod: ., NodeNameToMetaVictims: {spot: {Pods: []}}}' <<<"$pod" >"$CLUSTER/preemption-args.json"
    jq '{request: {uid: "u", kind: {kind: "Pod"}, operation: "CREATE", namespace: .metadata.namespace, object: .}}' <<<"$pod" |
        tee "$CLUSTER/pod-review.json" |
        jq '.request.kind = {group: "apps", kind: "Deployment"} | .request.object |= {apiVersion: "apps/v1", kind: "Deployment", metadata,
            spec: {template: {spec: (.spec + {nodeSelector: {"kubernetes.io/hostname": "l4"}})}}}' >"$CLUSTER/deployment-review.json"
    echo '{}' >"$CLUSTER/malformed-review.json"
    kubectl get nodes,namespaces,pods -A -o json >"$CLUSTER/snapshot.json"
}

fleet_prometheus_url() { echo "https://127.0.0.1:$(port prometheus)"; }

# Prometheus asks for TLS and a password, so that a config's credentials must work. The config names
# its files relative to $CLUSTER, where sliceward must therefore run.
start_fleet() {
    fleet_telemetry | load_telemetry
    echo test-password >"$CLUSTER/password"
    echo test-token >"$CLUSTER/token"
    echo '{}' >"$CLUSTER/prometheus.yaml"
    cat >"$CLUSTER/web.yaml" <<'YAML'
tls_server_config: {cert_file: server.crt, key_file: server.key}
basic_auth_users: {reader: "$2b$04$QS6R65glKyG.0zopYbHRrOoL4chvVUZwYq0JzhKWKAETtCR5YVuYi"} # test-password
YAML
    start prometheus "$CLUSTER/bin/prometheus" --config.file "$CLUSTER/prometheus.yaml" --storage.tsdb.path "$CLUSTER/tsdb" \
        --web.listen-address "127.0.0.1:$(port prometheus)" --web.config.file "$CLUSTER/web.yaml"
    start_control_plane
    install_crds
    fleet_objects | kubectl create -f - >/dev/null
    write_fleet_files
    wait_until_up prometheus "$(fleet_prometheus_url)/-/ready" -u reader:test-password
}

# serve_fleet RELEASE-FOLDER [FLAG...]: starts sliceward with that release's config, and with its
# certificates in the Secret sliceward/sliceward-tls.
serve_fleet() {
    start sliceward "$SLICEWARD" serve --kubeconfig "$CLUSTER/admin.kubeconfig" --config "$1/config.yaml" \
        --listen "127.0.0.1:$(port sliceward)" --ops-listen "127.0.0.1:$(port sliceward-ops)" \
        --tls-secret sliceward/sliceward-tls --tls-name sliceward.sliceward.svc --tls-name 127.0.0.1 "${@:2}"
    wait_until_up sliceward "$(ops_url)/readyz"
}

# Each workload here has one pod. The mark of the idle pod's Event is the last write to a pod.
has_published() {
    kubectl get nodes,pods,nodetwins,workloadprofiles -A -o json | jq -en 'input.items | . as $all
        | def count($kind): $all | map(select(.kind == $kind and .status)) | length;
        count("NodeTwin") == count("Node") and count("WorkloadProfile") == count("Pod")
        and any(.metadata.annotations["sliceward.io/idle-event"])'
}
