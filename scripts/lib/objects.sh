# shellcheck shell=bash
# Prints Kubernetes objects as JSON. There is no kubelet, so a node is only its API object.

# gpu_node NAME KIND [PRODUCT GPUS MIB INSTANCE-TYPE]
# KIND is whole, time-slicing, renamed or mps (four replicas of each GPU), mig-1g.10gb (seven
# slices of each), or unlabelled (four replicas that only the count gives away).
gpu_node() {
    jq -n --arg name "$1" --arg kind "$2" --arg product "${3:-NVIDIA-L4}" \
        --argjson count "${4:-1}" --arg mib "${5:-23034}" --arg type "${6:-unpriced}" '
        def sliced($strategy; $suffix): {
            "nvidia.com/gpu.product": ($product + $suffix),
            "nvidia.com/gpu.replicas": "4",
            "nvidia.com/gpu.sharing-strategy": $strategy
        };
        {
            "whole": [{}, {"nvidia.com/gpu": $count}],
            "unlabelled": [{}, {"nvidia.com/gpu": (4 * $count)}],
            "time-slicing": [sliced("time-slicing"; "-SHARED"), {"nvidia.com/gpu": (4 * $count)}],
            "mps": [sliced("mps"; "-SHARED"), {"nvidia.com/gpu": (4 * $count)}],
            "renamed": [sliced("time-slicing"; ""), {"nvidia.com/gpu.shared": (4 * $count)}],
            "mig-1g.10gb": [{
                "nvidia.com/mig.strategy": "mixed",
                "nvidia.com/gpu.replicas": "0",
                "nvidia.com/mig-1g.10gb.count": "\(7 * $count)"
            }, {"nvidia.com/mig-1g.10gb": (7 * $count)}]
        }[$kind] as [$labels, $gpus]
        | ({cpu: "96", memory: "1Ti", pods: "250"} + ($gpus | map_values(tostring))) as $resources
        | {
            apiVersion: "v1", kind: "Node",
            metadata: {name: $name, labels: ({
                "kubernetes.io/hostname": $name,
                "node.kubernetes.io/instance-type": $type,
                "nvidia.com/gpu.product": $product,
                "nvidia.com/gpu.count": "\($count)",
                "nvidia.com/gpu.memory": $mib,
                "nvidia.com/gpu.replicas": "1",
                "nvidia.com/gpu.sharing-strategy": "none"
            } + $labels)},
            status: {capacity: $resources, allocatable: $resources}
        }'
}

# demo_nodes [FILE]: the nodes of a file in manifests/demo, which is nodes.txt by default.
# shellcheck disable=SC2120
demo_nodes() {
    local row
    grep -v '^#' "$ROOT/manifests/demo/${1:-nodes.txt}" | while read -r -a row; do
        gpu_node "${row[@]}"
    done
}

# namespace NAME [LABELS-AS-JSON]
namespace() {
    jq -n --arg name "$1" --argjson labels "${2:-null}" \
        '{apiVersion: "v1", kind: "Namespace", metadata: {name: $name, labels: $labels}}'
}

# gpu_pod NAMESPACE NAME COUNT [JQ-FILTER]: asks for COUNT of $RESOURCE, or of nvidia.com/gpu.
gpu_pod() {
    jq -n --arg namespace "$1" --arg name "$2" --arg count "$3" --arg resource "${RESOURCE:-nvidia.com/gpu}" '{
        apiVersion: "v1", kind: "Pod",
        metadata: {namespace: $namespace, name: $name},
        spec: {
            terminationGracePeriodSeconds: 0,
            containers: [{name: "server", image: "server", resources: {limits: {($resource): $count}}}]
        }
    } | '"${4:-.}"
}

# The name that a Deployment's pod has in both functions below.
deployment_pod_name() { echo "$1-7d9c6b5f44-x2k4p"; }

# workload_pods: reads rows as in manifests/demo/workloads.txt, and prints their pods, bound.
workload_pods() {
    local namespace name node gpus profile resource
    while read -r namespace name node gpus profile _; do
        [[ $namespace == '#'* ]] && continue
        [[ $profile == - ]] && resource=nvidia.com/gpu || resource=nvidia.com/mig-$profile
        gpus=${gpus//[^,]/}
        RESOURCE=$resource gpu_pod "$namespace" "$(deployment_pod_name "$name")" $((${#gpus} + 1)) "
            .spec.nodeName = \"$node\"
            | .metadata.labels[\"pod-template-hash\"] = \"7d9c6b5f44\"
            | .metadata.ownerReferences = [{apiVersion: \"apps/v1\", kind: \"ReplicaSet\",
                name: \"$name-7d9c6b5f44\", uid: \"$name\", controller: true}]"
    done
}

# workload_telemetry: reads the same rows, and prints generated DCGM series for them as OpenMetrics.
# They run for a week up to now, and for HOURS_AHEAD more so that they stay current. Load moves
# by a tenth around the row's figure. With HONOR_LABELS set, pods are named by `pod`. A row whose
# name is "-" names no pod.
workload_telemetry() {
    awk -v now="$(date +%s)" -v ahead="${HOURS_AHEAD:-2}" -v honor="${HONOR_LABELS:-}" \
        -v suffix="$(deployment_pod_name "")" '
        function series(metric, labels, base, swing, scale,    t) {
            for (t = first; t <= last; t += 300)
                printf "DCGM_FI_%s{%s} %g %d\n", metric, labels,
                    scale * (base + swing * sin((t - first) / 13750 + NR)), t
        }
        BEGIN { first = now - now % 300 - 7 * 86400 + 150; last = now + ahead * 3600 }
        /^#/ { next }
        {
            pod = "namespace=\"" $1 "\",pod=\"" $2 suffix "\""
            if (!honor) {
                gsub(/namespace=|pod=/, "exported_&", pod)
                pod = pod ",namespace=\"gpu-operator\",pod=\"nvidia-dcgm-exporter-" $3 "\""
            }
            pod = $2 == "-" ? "" : "," pod
            count = split($4, gpus, ",")
            for (i = 1; i <= count; i++) {
                gpu = $5 == "-" ? gpus[i] : 0
                labels = "Hostname=\"" $3 "\",gpu=\"" gpu "\",UUID=\"GPU-" $3 "-" gpu "\"" pod
                if ($5 == "-") {
                    series("DEV_GPU_UTIL", labels, $6, $6 / 10, 1)
                } else {
                    labels = labels ",GPU_I_PROFILE=\"" $5 "\",GPU_I_ID=\"" gpus[i] "\""
                    series("PROF_GR_ENGINE_ACTIVE", labels, $6, $6 / 10, 0.01)
                }
                series("DEV_FB_USED", labels, $7, 0, 1)
                series("DEV_FB_FREE", labels, $8 - $7, 0, 1)
            }
        }'
}

# dra_node NAME SHARES [PRODUCT GPUS MIB INSTANCE-TYPE]: a node that has only NVIDIA's DRA driver, and
# its ResourceSlice. SHARES is the driver's consumableShares: "memory", a number, or "none".
dra_node() {
    jq -n --arg name "$1" --arg shares "$2" --arg product "${3:-NVIDIA-L4}" \
        --argjson count "${4:-1}" --arg memory "${5:-23034}Mi" --arg type "${6:-unpriced}" '
        def policy($default; $min; $max; $step): {requestPolicy: {$default, validRange: {$min, $max, $step}}};
        ({cpu: "96", memory: "1Ti", pods: "250"} as $resources | {
            apiVersion: "v1", kind: "Node",
            metadata: {$name, labels: {"kubernetes.io/hostname": $name, "node.kubernetes.io/instance-type": $type}},
            status: {capacity: $resources, allocatable: $resources}
        }), {
            apiVersion: "resource.k8s.io/v1", kind: "ResourceSlice", metadata: {$name},
            spec: {driver: "gpu.nvidia.com", nodeName: $name, pool: {$name, generation: 1, resourceSliceCount: 1}, devices: [
                range($count) | {
                    name: "gpu-\(.)",
                    attributes: {type: {string: "gpu"}, uuid: {string: "GPU-\($name)-\(.)"}, productName: {string: ($product | sub("-"; " "))}},
                    capacity: {memory: {value: $memory}}
                } | if $shares == "none" then . else .allowMultipleAllocations = true end
                | if $shares == "memory" then .capacity.memory += policy($memory; "1Mi"; $memory; "1Mi")
                  elif $shares == "none" then .
                  else .capacity.memory += policy("0"; "0"; $memory; "1Mi") | .capacity.shares = {value: $shares} + policy("1"; "1"; $shares; "1") end
            ]}
        }'
}

# device_class NAME TYPE [JQ-FILTER]: a class for NVIDIA's devices of the type "gpu" or "mig".
device_class() {
    jq -n --arg name "$1" --arg type "$2" '{
        apiVersion: "resource.k8s.io/v1", kind: "DeviceClass", metadata: {$name},
        spec: {selectors: [{cel: {expression:
            "device.driver == \"gpu.nvidia.com\" && device.attributes[\"gpu.nvidia.com\"].type == \"\($type)\""}}]}
    } | '"${3:-.}"
}

# gpu_claim NAMESPACE NAME [STRATEGY]
gpu_claim() {
    jq -n --arg namespace "$1" --arg name "$2" --arg strategy "${3:-}" '{
        apiVersion: "resource.k8s.io/v1", kind: "ResourceClaim",
        metadata: {namespace: $namespace, name: $name},
        spec: {devices: {
            requests: [{name: "gpu", exactly: {deviceClassName: "gpu.nvidia.com"}}],
            config: [$strategy | select(. != "") | {opaque: {driver: "gpu.nvidia.com", parameters: {sharing: {strategy: .}}}}]
        }}
    }'
}
