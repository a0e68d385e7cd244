#!/usr/bin/env bats
# A fleet's plan, carried out by its own runbook under the real controllers, scheduler and webhooks.
# The tests run in order. This file stands in for the GPU Operator and the autoscaler.

load helper

# The namespace, kind, name, GPUs of a pod, nodes, load in per cent, and MiB of GPU memory.
WORKLOADS='
prod Deployment  embed    1 big-1,big-1 8  6000
prod Deployment  rank     1 big-2        7  5000
prod StatefulSet index    1 big-2        6  4000
prod Deployment  llm      2 big-3        85 70000
prod Deployment  ocr      1 big-4        6  4000
dev  Job         train    1 big-4        90 60000
prod Deployment  chat     1 big-5        80 70000
dev  Deployment  demo     1 small-1          8  2000
dev  Deployment  staging  1 small-2          8  2000
dev  Deployment  preview  1 small-3          8  2000'

nodes() {
    local i
    for i in 1 2 3 4 5; do
        gpu_node "big-$i" whole NVIDIA-A100-SXM4-80GB 2 81920 big | jq '.metadata.labels += {
            "eks.amazonaws.com/nodegroup": "a100", "topology.kubernetes.io/zone": "a",
            "nvidia.com/mig.config": "all-disabled", "nvidia.com/mig.config.state": "success"}'
    done
    for i in 1 2 3; do
        gpu_node "small-$i" whole NVIDIA-L4 1 23034 small | jq '.metadata.labels += {"karpenter.sh/nodepool": "l4", "topology.kubernetes.io/zone": "b"}'
    done
}

# Each chooses a pool, and a zone that it must keep: by selector on A100s, and by affinity on L4s.
workloads() {
    jq -Rn 'inputs | select(. != "") | [splits(" +")] as [$namespace, $kind, $name, $gpus, $nodes]
        | {apiVersion: "apps/v1", $kind, metadata: {$namespace, $name}, spec: {
            replicas: ($nodes | split(",") | length), selector: {matchLabels: {app: $name}},
            template: {metadata: {labels: {app: $name}}, spec: {
                terminationGracePeriodSeconds: 0,
                containers: [{name: "proxy", image: "proxy"}, {name: "server", image: "server", resources: {limits: {"nvidia.com/gpu": $gpus, cpu: "2"}}}],
                volumes: [{name: "shm", emptyDir: {medium: "Memory"}}, (select($name == "chat") | {name: "cache", emptyDir: {}})]}}}}
        | if $nodes | startswith("big") then .spec.template.spec.nodeSelector = {"eks.amazonaws.com/nodegroup": "a100", "topology.kubernetes.io/zone": "a"}
          else .spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms = [{matchExpressions: [
              {key: "karpenter.sh/nodepool", operator: "In", values: ["l4"]}, {key: "topology.kubernetes.io/zone", operator: "In", values: ["b"]}]}] end
        | if $kind == "StatefulSet" then .spec.updateStrategy.type = "OnDelete" else . end
        | if $kind == "Job" then .apiVersion = "batch/v1" | del(.spec.replicas, .spec.selector) | .spec.template.spec.restartPolicy = "Never" else . end' <<<"$WORKLOADS"
}

# Prints each pod with its node, as a row of manifests/demo/workloads.txt.
placements() {
    kubectl get pods -A -o json | jq -r --arg workloads "$WORKLOADS" '.items as $pods
        | [$workloads | splits("\n") | select(. != "") | [splits(" +")] as [$namespace, $_, $name, $gpus, $nodes, $load, $mib]
            | $nodes | split(",") | to_entries[]
            | {$namespace, pod: [$pods[] | select(.metadata.labels.app == $name)][.key].metadata.name, node: .value, $gpus, $load, $mib}]
        | group_by(.node)[] | to_entries[] | .key as $gpu | .value
        | "\(.namespace) \(.pod) \(.node) \(if .gpus == "2" then "0,1" else $gpu end) - \(.load) \(.mib) \(if .node | startswith("small") then 23034 else 81920 end)"'
}

custom_resources() {
    jq -n '["nvidia.com", "v1", "ClusterPolicy", "clusterpolicies"], ["kyverno.io", "v1", "ClusterPolicy", "clusterpolicies"],
        ["karpenter.sh", "v1", "NodePool", "nodepools"], ["karpenter.sh", "v1alpha1", "NodeOverlay", "nodeoverlays"]
        | . as [$group, $version, $kind, $plural]
        | {apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "\($plural).\($group)"},
           spec: {$group, scope: "Cluster", names: {$kind, $plural}, versions: [{name: $version, served: true, storage: true,
               schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}'
}

operator_objects() {
    cat <<'YAML'
---
{apiVersion: nvidia.com/v1, kind: ClusterPolicy, metadata: {name: gpu-policy}, status: {namespace: nvidia}, spec: {
  devicePlugin: {config: {name: plugin, default: whole}}, mig: {strategy: single}, migManager: {config: {name: layouts}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: nvidia, name: plugin}, data: {whole: "version: v1\n"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: nvidia, name: layouts}, data: {config.yaml: "{version: v1, mig-configs: {
  all-disabled: [{devices: all, mig-enabled: false}], ours: [{devices: [0], mig-enabled: true, mig-devices: {7g.80gb: 1}}]}}"}}
---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: l4}, spec: {disruption: {consolidateAfter: 1h}, template: {spec: {
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: gpu},
  requirements: [{key: karpenter.k8s.aws/instance-gpu-name, operator: In, values: [l4]}]}}}}
YAML
}

is_steering() { mentions shared.sliceward.io kubectl create --dry-run=server -o json -f - < <(gpu_pod prod probe 1); }
pods_are() { kubectl get pods -A -o json | satisfies "[.items[].status.phase] == [range(11) | \"$1\"]"; }

# The Job may have ended, but never has a second pod.
every_pod_runs() {
    kubectl get pods -A -o json | satisfies "[.items[] | select(.metadata.name != \"$(first_pod train)\").status.phase] == [range(10) | \"Running\"]"
}

setup_file() {
    cluster_create
    start_control_plane
    { namespace prod && namespace dev && namespace nvidia && nodes && custom_resources; } | create
    start_controllers
    start_kubelet_stand_in
    wait_for "the CRDs" kubectl get clusterpolicies.nvidia.com,nodepools
    operator_objects | create
    echo '{prices: {instanceTypes: {big: {onDemand: 10}, small: {onDemand: 1}}}}' >"$CLUSTER/config.yaml"
    start_sliceward --config "$CLUSTER/config.yaml"
    register_webhook binding-guard
    register_webhook validating-webhook
    register_webhook steering-webhook
    wait_for "steering" is_steering

    # The pods are bound before the scheduler starts, so that the plan is always the same.
    workloads | create
    wait_for "the pods" pods_are Pending
    placements >"$CLUSTER/placements.txt"
    jq -Rn 'inputs | split(" ") | {apiVersion: "v1", kind: "Binding", metadata: {namespace: .[0], name: .[1]}, target: {name: .[2]}}' \
        "$CLUSTER/placements.txt" | create
    start_scheduler names
    (
        # shellcheck disable=SC2317 # workload_telemetry calls it
        deployment_pod_name() { echo "$1"; }
        HOURS_AHEAD=0 workload_telemetry <"$CLUSTER/placements.txt"
    ) | load_telemetry
    start_prometheus
    wait_for "the pods to run" pods_are Running
    state >"$CLUSTER/before.json"
    kubectl get nodes -o json >"$CLUSTER/nodes.json"
    plan --out "$CLUSTER/plan" -o json >"$CLUSTER/plan.json"
}

sliceward() { "$SLICEWARD" --kubeconfig "$CLUSTER/admin.kubeconfig" --config "$CLUSTER/config.yaml" "$@"; }
plan() { sliceward plan --prometheus-url "$(prometheus_url)" --window 2d --headroom 0 "$@"; }
planned() { jq -r "$@" "$CLUSTER/plan.json"; }

# All that the runbook may change.
state() {
    kubectl get deployments,statefulsets,nodes,configmaps,clusterpolicies.nvidia.com,nodepools,nodeoverlays -A -o json |
        jq -S '[.items[] | select(.metadata.namespace != "kube-system") | {kind, name: .metadata.name, spec, data, offers: .status.allocatable,
            annotations: (if .kind == "Node" then .metadata.annotations // {} | with_entries(select(.key | test("karpenter|autoscaler"))) else null end),
            labels: (.metadata.labels // {} | with_entries(select(.key != "nvidia.com/mig.strategy")))}]'
}

# yaml_in CONFIGMAP KEY: prints that file of the operator's as JSON.
yaml_in() {
    kubectl -n nvidia get configmap "$1" -o json | jq -er --arg key "$2" '.data[$key] // error("no key \($key)")
        | "apiVersion: v1\nkind: File\nmetadata: {name: file}\nfile:\n" + (split("\n") | map("  " + .) | join("\n"))' |
        kubectl label --local -f - read=yes -o json | jq .file
}

# configure NODE: does what the operator would do for the node's labels, by the cluster's ConfigMaps.
# It refuses a node that has pods, one that Karpenter could delete, and one that a wait could take for done already.
configure() {
    local node policy layouts key
    node=$(kubectl get node "$1" -o json) policy=$(kubectl get clusterpolicies.nvidia.com gpu-policy -o json | jq .spec)
    prints "" kubectl get pods -A --field-selector "spec.nodeName=$1" -o name || return
    satisfies '.metadata.annotations["karpenter.sh/do-not-disrupt"] == "true"' <<<"$node" || return
    layouts=$(yaml_in "$(jq -r .migManager.config.name <<<"$policy")" config.yaml) || return
    key=$(yaml_in "$(jq -r .devicePlugin.config.name <<<"$policy")" "$(jq -r '.metadata.labels["nvidia.com/device-plugin.config"] // "whole"' <<<"$node")") || return
    jq --argjson layouts "$layouts" --argjson key "$key" --argjson policy "$policy" '
        .metadata.labels as $labels | ($labels["nvidia.com/gpu.count"] | tonumber) as $gpus | $key.sharing.timeSlicing as $shared
        | ($layouts["mig-configs"][$labels["nvidia.com/mig.config"] // "all-disabled"] // error("no such layout"))[0]["mig-devices"] as $slices
        | if $labels["nvidia.com/mig.config.state"] then error("the state of the last change is still there")
          elif $slices and $policy.mig.strategy != "mixed" then error("the strategy is not mixed") else . end
        | (if $slices then $slices | with_entries({key: "nvidia.com/mig-\(.key)", value: (.value * $gpus)})
           elif $shared.renameByDefault then {"nvidia.com/gpu.shared": ($shared.resources[0].replicas * $gpus)}
           else {"nvidia.com/gpu": $gpus} end | map_values(tostring)) as $offers
        | def without(prefix): with_entries(select(.key | startswith(prefix)) | .value = null);
          ((.status.allocatable | without("nvidia.com/")) + $offers) as $resources
        | {status: {capacity: $resources, allocatable: $resources}, metadata: {labels: (($labels | without("nvidia.com/mig-")) + {
              "nvidia.com/mig.strategy": $policy.mig.strategy,
              "nvidia.com/mig.config.state": (if $labels["nvidia.com/mig.config"] then "success" else null end),
              "nvidia.com/gpu.replicas": "\($shared.resources[0].replicas // if $slices then 0 else 1 end)",
              "nvidia.com/gpu.sharing-strategy": (if $shared then "time-slicing" else "none" end)
          } + ($offers | with_entries(select($slices) | .key += ".count")))}}' <<<"$node" >"$CLUSTER/configured.json" &&
        kubectl patch node "$1" --subresource status --type merge --patch-file "$CLUSTER/configured.json"
}

# add_temporary_node "NUMBER RESOURCE GPUS COUNT": a copy of a node that had so many GPUs at the start.
add_temporary_node() {
    jq --arg wanted "$1" '($wanted | split(" ")) as [$number, $resource, $gpus]
        | first(.items[] | select(.status.allocatable[$resource] == $gpus))
        | .metadata |= {name: "temporary-\($number)", labels: (.labels + {"kubernetes.io/hostname": "temporary-\($number)", "sliceward.io/temporary": $number})}' \
        "$CLUSTER/nodes.json" | create
}

# block STEP NUMBER: prints a step's commands (1) or its undo (2), from the Markdown.
block() {
    awk -v step="## $1. " -v wanted="$2" 'index($0, "## ") == 1 { inside = index($0, step) == 1; block = 1 }
        /^To undo it:/ { block = 2 } /^```/ { code = !code; next } inside && code && block == wanted' "$CLUSTER/plan/runbook.md"
}

# follow STEP NUMBER: runs that block in a new shell. The operator acts when the runbook starts to wait
# for a node, the autoscaler when it waits for one to come or go, and the Job ends if it is waited for.
follow() {
    local line node
    : >"$CLUSTER/block.sh"
    while IFS= read -r line; do
        if [[ $line == "kubectl wait node "* && -z ${node:-} ]]; then
            run_block || return
            node=$(cut -d ' ' -f 4 <<<"$line") # this plan reslices one node in each step
            configure "$node" || return
        elif [[ $line == "wait_for_nodes sliceward.io/temporary="* ]]; then
            add_temporary_node "${line#*=}" || return
        elif [[ $line == "wait_for_pod "* ]]; then
            run_block && kubectl -n dev patch pod "${line##* }" --subresource status -p '{"status": {"phase": "Succeeded"}}' || return
        elif [[ $line == "wait_for_removal "* ]]; then
            echo "kubectl delete node ${line#* } --ignore-not-found" >>"$CLUSTER/block.sh"
        fi
        echo "$line" >>"$CLUSTER/block.sh"
    done < <(block "$@")
    run_block
}

# follow_and_agree STEP NUMBER: a block may stop once, for chat's emptyDir, and must not have evicted it.
follow_and_agree() {
    local output pod
    output=$(follow "$@" 2>&1) && return
    pod=$(grep -oP 'Stop: these pods would lose emptyDir data: prod/\Kchat-[\w-]+(?=\.)' <<<"$output") || { say "$output" && return 1; }
    kubectl -n prod get pod "$pod" -o name >>"$CLUSTER/agreed.txt"
    DISCARD=prod/$pod follow "$@"
}

run_block() {
    (cd "$CLUSTER/plan" && PATH=$CLUSTER/bin:$PATH KUBECONFIG=$CLUSTER/admin.kubeconfig HOME=$CLUSTER POLL_SECONDS=0.2 WAIT_SECONDS=30 \
        timeout 60 bash -eu -c "$(block 1 1 && cat "$CLUSTER/block.sh")" <<<yes) && : >"$CLUSTER/block.sh"
}

first_pod() { awk -v name="$1-" 'index($2, name) == 1 { print $2 }' "$CLUSTER/placements.txt"; }
step_numbers() { planned ".items | to_entries[] | select(.value.title | test(\"${1:-}\")) | .key + 1"; }

# The scheduler records an Event for each pod that it finds no node for.
no_pod_lacked_a_place() { prints "" kubectl get events -A --field-selector reason=FailedScheduling -o 'jsonpath={.items[*].message}'; }

@test "the plan reslices, resizes and removes, and its files keep what the cluster has" {
    equals "$(planned -c '[.billUSD, .plannedBillUSD, [.nodes[].action | select(. != "keep")]] | .[2] |= sort')" \
        "[$((53 * 730)),$((31 * 730)),"'["remove","remove","remove","remove","reslice","reslice"]]'
    contains "$(<"$CLUSTER/plan/gpu-operator-values.yaml")" "7g.80gb"
    contains "$(<"$CLUSTER/plan/gpu-operator-values.yaml")" "whole: |"
    contains "$(cat "$CLUSTER"/plan/karpenter/nodepool_*)" 'consolidateAfter: "1h"'
    contains "$(<"$CLUSTER/plan/runbook.md")" "Pod prod/$(first_pod chat) on big-5 would lose"

    echo "jobs_and_sessions_on big-3 big-4" >"$CLUSTER/block.sh"
    prints "dev/$(first_pod train)" run_block

    # The same plan may be written again, but another may not replace it.
    plan --out "$CLUSTER/plan" >/dev/null
    run -2 plan --stage consolidate --out "$CLUSTER/plan"
    contains "$output" "belongs to another plan"
    run -2 plan --pool a10
    contains "$output" 'there is no pool "a10"; did you mean "a100"?'
    contains "$(sliceward plan 2>&1)" "peaks are unknown"
}

@test "after the runbook every pod runs, the bill is the planned one, and a second plan changes nothing" {
    local step
    for step in $(step_numbers); do
        follow_and_agree "$step" 1
    done
    contains "$(<"$CLUSTER/agreed.txt")" "$(first_pod chat)"

    wait_for "the pods to run" every_pod_runs
    no_pod_lacked_a_place
    same "$(kubectl get nodes -o json | jq -cS '[.items[] | [.metadata.name, (.status.allocatable | with_entries(select(.key | startswith("nvidia"))) | map_values(tonumber))]]')" \
        "$(planned -cS '[.nodes[] | select(.action != "remove") | [.name, .allocatable]]')"
    sliceward audit
    plan -o json | satisfies ".billUSD == $(planned .plannedBillUSD) and .plannedBillUSD == .billUSD and .items == []"
}

@test "the kustomization gives the same workloads as the patches, and each passes check" {
    local folder=$BATS_TEST_TMPDIR/repository shape='[.items[] | select(.kind != "Job") | [.metadata.name, (.spec.template.spec | .containers |= sort)]] | sort'
    mkdir "$folder"
    cp -r "$CLUSTER/plan" "$folder"
    workloads | jq -s '{apiVersion: "v1", kind: "List", items: map(select(.kind != "Job"))}' >"$folder/workloads.json"
    echo '{resources: [workloads.json], components: [plan]}' >"$folder/kustomization.yaml"
    kubectl kustomize "$folder" >"$folder/built.yaml"

    sliceward check -f "$folder/built.yaml" -o json | satisfies '[.items[].verdict] | unique == ["allow"]'
    sliceward check -f "$CLUSTER/plan/workloads"
    kubectl replace --dry-run=server -f "$folder/built.yaml" -o json | jq -sS "{items: map(.items[]? // .)} | $shape" >"$folder/built.json"
    kubectl get deployments,statefulsets -A -o json | jq -S "$shape" | diff "$folder/built.json" -
}

@test "the undo restores the start" {
    local step
    for step in $(step_numbers | tac); do
        if step_numbers 'Remove [0-9]' | grep -qx "$step"; then
            jq --argjson names "$(planned -c "[.items[$step - 1].commands[0] | splits(\" \")]")" \
                '.items[] | select(.metadata.name | IN($names[])) | del(.metadata.resourceVersion, .metadata.uid)' "$CLUSTER/nodes.json" | create
        fi
        follow_and_agree "$step" 2
    done
    wait_for "the pods to run" every_pod_runs
    no_pod_lacked_a_place
    diff "$CLUSTER/before.json" <(state)
}

@test "workloads can be stopped in place of adding nodes, and start again" {
    local file replicas='jsonpath={.items[*].spec.replicas}' before
    before=$(kubectl get deployments,statefulsets -A -o "$replicas")
    for file in "$CLUSTER"/plan/stop-workloads-*.sh; do
        echo "source $file && source $file" >"$CLUSTER/block.sh"
        run_block
    done
    contains "$(kubectl get deployments,statefulsets -A -o "$replicas")" 0

    block "$(step_numbers 'temporary node')" 1 >"$CLUSTER/block.sh"
    run_block
    equals "$(kubectl get deployments,statefulsets -A -o "$replicas")" "$before"
    wait_for "the pods to run" every_pod_runs
}
