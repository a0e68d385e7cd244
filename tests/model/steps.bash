# shellcheck shell=bash
# The steps that plan.sh draws. Needs record.bash and tests/e2e/chart.bash.

# install_chart CONFIG [HELM-ARGUMENT...]: CONFIG is JSON, and stays in $CLUSTER/config.json for set_cap.
install_chart() {
    echo "$1" >"$CLUSTER/config.json"
    deploy install --set-json "config=$1" "${@:2}" >/dev/null
    start_instances 2
    RESOURCE=nvidia.com/gpu.shared wait_for "enforcement" is_denied multi-replica dev probe 2
}

# api METHOD PATH [BODY [MEDIA-TYPE]]: prints the reply only if the request fails.
api() {
    local reply
    reply=$(curl -sS --fail-with-body --cacert "$CLUSTER/ca.crt" --oauth2-bearer "$(<"$CLUSTER/admin.token")" -X "$1" \
        -H "Content-Type: application/${4:-json}" -d "${3:-}" "https://127.0.0.1:$(port apiserver)$2" 2>&1) ||
        { say "$1 $2: $reply" && return 1; }
}

merge() { api PATCH "$1" "$2" merge-patch+json; }

# model_node NAME KIND GPUS labelled|bare: a bare node has its GPUs, and nulls for their labels.
model_node() {
    gpu_node "$1" "$2" NVIDIA-L4 "$3" | jq -c --arg kind "$2" --arg labels "$4" --arg odd $((${1#node-} % 2)) '
        .metadata.annotations["model.test/kind"] = $kind
        | .metadata.labels["model.test/odd"] = $odd
        | .metadata.labels |= with_entries(if $labels == "bare" and (.key | startswith("nvidia.com/")) then .value = null else . end)'
}

add_node() { api POST /api/v1/nodes "$(model_node "$@" | jq 'del(.metadata.labels[] | nulls)')"; }

# Both take NAME KIND GPUS. A write to the status changes the labels and the resources together.
label_node() { merge "/api/v1/nodes/$1/status" "$(model_node "$@" labelled)"; }
unlabel_node() { merge "/api/v1/nodes/$1/status" "$(model_node "$@" bare)"; }

remove_node() { api DELETE "/api/v1/nodes/$1" && remove_orphaned_pods; }

# The pod garbage collector does this too, but only after 40 seconds.
remove_orphaned_pods() {
    local path
    for path in $({ api_get /api/v1/nodes && api_get /api/v1/pods; } | jq -rs '
        [.[0].items[].metadata.name] as $nodes
        | .[1].items[] | select(.spec.nodeName | values | IN($nodes[]) | not)
        | "/api/v1/namespaces/\(.metadata.namespace)/pods/\(.metadata.name)"'); do
        api DELETE "$path?gracePeriodSeconds=0" 2>/dev/null || true # It may have gone by now.
    done
}

# pod_template NAME GPUS PLACE: PLACE is anywhere, time-sliced, odd-nodes, never-shared or a node.
pod_template() {
    local annotations='{}' place=
    case $3 in
    time-sliced) place='"nodeSelector": {"nvidia.com/gpu.sharing-strategy": "time-slicing"},' ;;
    odd-nodes) place='"nodeSelector": {"model.test/odd": "1"},' ;;
    never-shared) annotations='{"sliceward.io/shared-gpu": "never"}' ;;
    node-*) place="\"nodeName\": \"$3\"," ;;
    esac
    printf '{"metadata": {"labels": {"app": "%s"}, "annotations": %s}, "spec": {%s "restartPolicy": "%s", "containers":
        [{"name": "server", "image": "server", "resources": {"limits": {"nvidia.com/gpu": "%s"}}}]}}' \
        "$1" "$annotations" "$place" "${RESTART:-Always}" "$2"
}

# collection KIND NAMESPACE
collection() {
    case $1 in
    pods) echo "/api/v1/namespaces/$2/pods" ;;
    job) echo "/apis/batch/v1/namespaces/$2/jobs" ;;
    *) echo "/apis/apps/v1/namespaces/$2/$1s" ;;
    esac
}

# add_controller KIND FIELDS NAMESPACE NAME PODS GPUS PLACE
add_controller() {
    api POST "$(collection "$1" "$3")" \
        "{\"metadata\": {\"name\": \"$4\"}, \"spec\": {$2, \"template\": $(pod_template "$4" "$6" "$7")}}"
}

selector() { echo "\"selector\": {\"matchLabels\": {\"app\": \"$1\"}}"; }

# These four take NAMESPACE NAME PODS GPUS PLACE.
add_deployment() { add_controller deployment "\"replicas\": $3, $(selector "$2")" "$@"; }
add_daemonset() { add_controller daemonset "\"updateStrategy\": {\"rollingUpdate\": {\"maxSurge\": 1, \"maxUnavailable\": 0}}, $(selector "$2")" "$@"; }
add_job() { RESTART=Never add_controller job "\"parallelism\": $3, \"completions\": $((3 * $3)), \"backoffLimit\": 1000" "$@"; }

# They are sent at once. Some may be denied, or fail at a dead instance; the oracle judges the denials.
add_pods() {
    local statuses
    statuses=$(curl -sS --no-progress-meter --parallel --parallel-immediate --cacert "$CLUSTER/ca.crt" \
        --oauth2-bearer "$(<"$CLUSTER/admin.token")" -H 'Content-Type: application/json' -o /dev/null -w '%{http_code}\n' \
        -d "$(pod_template "$2" "$4" "$5" | jq '.metadata.generateName = .metadata.labels.app + "-"')" \
        "https://127.0.0.1:$(port apiserver)$(collection pods "$1")?copy=[1-$3]") || return
    prints "" sed -E '/^(201|403|500)$/d' <<<"$statuses"
}

# remove_workload KIND NAMESPACE NAME
remove_workload() {
    if [[ $1 == pods ]]; then
        api DELETE "$(collection pods "$2")?labelSelector=app=$3"
    else
        api DELETE "$(collection "$1" "$2")/$3?propagationPolicy=Background"
    fi
}

# roll NAMESPACE WORKLOAD REVISION: the name of a DaemonSet starts with "daemonset".
roll() {
    local kind=deployment
    [[ $2 != daemonset* ]] || kind=daemonset
    merge "$(collection "$kind" "$1")/$2" "{\"spec\": {\"template\": {\"metadata\": {\"annotations\": {\"model.test/revision\": \"$3\"}}}}}"
}

# scale NAMESPACE DEPLOYMENT PODS
scale() { merge "$(collection deployment "$1")/$2" "{\"spec\": {\"replicas\": $3}}"; }

# finish_pods NAMESPACE JOB: its running pods succeed.
finish_pods() {
    local name
    for name in $(api_get "$(collection pods "$1")?labelSelector=app=$2&fieldSelector=status.phase=Running" | jq -r '.items[].metadata.name'); do
        merge "$(collection pods "$1")/$name/status" '{"status": {"phase": "Succeeded"}}' 2>/dev/null || true # It may have gone by now.
    done
}

reloads() { total 'sliceward_config_reloads_total.*success'; }

# set_cap NAMESPACE CAP|none: changes the instances' config in place, as the kubelet does for a ConfigMap.
set_cap() {
    local from=$EPOCHREALTIME config file expected
    config=$(jq --arg namespace "$1" --arg cap "$2" '.namespaces[$namespace].replicaCap = ($cap | tonumber? // .)' "$CLUSTER/config.json")
    [[ $config != "$(<"$CLUSTER/config.json")" ]] || return 0
    echo "$config" >"$CLUSTER/config.json"
    expected=$(($(reloads) + $(instances | wc -l)))
    for file in "$CLUSTER"/instance-*/etc/sliceward/config/config.yaml; do
        echo "$config" >"$file.new" && mv "$file.new" "$file"
    done
    wait_for "every instance to load the cap" prints "$expected" reloads || return
    record_cap "$1" "$2" "$from"
}

leads() { curl -fsS --noproxy '*' "http://127.0.0.$1:$(port metrics)/metrics" | grep -x 'sliceward_leader 1' >/dev/null; }

# kill_instance leader|follower: kills the last instance if none has that role now.
kill_instance() {
    local n role
    for n in $(instances); do
        leads "$n" && role=leader || role=follower
        [[ $role != "$1" ]] || break
    done
    stop "instance-$n"
    mv "$CLUSTER/instance-$n.serving" "$CLUSTER/instance-$n.killed"
    publish_endpoints
}

restart_instance() {
    local killed=("$CLUSTER"/instance-*.killed) n
    n=$(basename "${killed[0]}" .killed)
    rm "${killed[0]}"
    launch_instance "${n#instance-}"
    await_instance "${n#instance-}" && publish_endpoints
}

# Prints what keeps the cluster from being settled.
unsettled() {
    remove_orphaned_pods
    snapshot | oracle -rs 'stranded_pods,
        (facts("pod")[] | select(.deadline or (.node and .phase == "Pending")) | "starting or stopping: \(.id)")'
}

# Succeeds if nothing is unsettled, and no pod has changed since the last call. A controller may be
# between two steps of a rollout when the cluster first looks settled.
has_settled() {
    local before=${watched:-}
    sleep 0.5
    watched=$(stat --format %s "$CLUSTER/pods.watch")
    prints "" unsettled && equals "$watched" "$before"
}

# It may take a new leader (17 s), a reservation's end and the scheduler's longest backoff (10 s).
settle() {
    local watched
    WAIT_SECONDS=${WAIT_SECONDS:-90} wait_for "the cluster to settle" has_settled
}
