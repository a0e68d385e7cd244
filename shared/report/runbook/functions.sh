# shellcheck shell=bash
# Functions for the runbook beside this file. Load them with `source ./functions.sh`.
# A wait fails after WAIT_SECONDS (900), and looks again every POLL_SECONDS (5).

# confirm QUESTION: fails unless the answer is "yes".
confirm() {
    local answer
    read -r -p "$1 Type yes to go on: " answer && [ "$answer" = yes ]
}

# serves RESOURCE: does the cluster have this custom resource?
serves() { kubectl get crd "$1" >/dev/null 2>&1; }

# wait_until_none SECONDS WHAT COMMAND...: until the command succeeds and prints nothing. With 0
# seconds there is no limit.
wait_until_none() {
    local limit=$1 what=$2 start=$SECONDS found shown=
    shift 2
    until found=$("$@") && [ -z "$found" ]; do
        [ "$found" = "$shown" ] || printf 'Waiting for %s:\n%s\n' "$what" "$found" >&2
        shown=$found
        if [ "$limit" -gt 0 ] && [ $((SECONDS - start)) -ge "$limit" ]; then
            echo "Stop: gave up waiting for $what." >&2
            return 1
        fi
        sleep "${POLL_SECONDS:-5}"
    done
}

# live_pods FIELD-SELECTOR [KUBECTL-FLAG...]: prints those that have not finished.
live_pods() {
    kubectl get pods -A --field-selector "$1,status.phase!=Succeeded,status.phase!=Failed" "${@:2}" \
        -o 'jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name}{"\n"}{end}'
}

jobs_and_sessions_on() {
    local node
    for node; do
        live_pods "spec.nodeName=$node,spec.restartPolicy!=Always" || return
        live_pods "spec.nodeName=$node" -l notebook-name || return
    done
}

# wait_for_jobs NODE...: until their batch pods and notebook sessions have ended, however long that
# takes. It finds those that started after the plan was made too.
wait_for_jobs() { wait_until_none 0 "jobs and sessions to end" jobs_and_sessions_on "$@"; }

pod_on() { live_pods "spec.nodeName=$1,metadata.namespace=$2,metadata.name=$3"; }

# wait_for_pod NODE NAMESPACE POD: until it has ended, however long that takes.
wait_for_pod() { wait_until_none 0 "a pod to end" pod_on "$@"; }

# A PodDisruptionBudget may refuse an eviction for a while, so this is repeated.
try_eviction() {
    local pod
    pod=$(pod_on "$@") || return
    [ -z "$pod" ] || printf '{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "%s"}}' "$3" |
        kubectl create --raw "/api/v1/namespaces/$2/pods/$3/eviction" -f - >/dev/null
    pod_on "$@"
}

# evict NODE NAMESPACE POD: does nothing if the pod has left the node.
evict() { wait_until_none "${WAIT_SECONDS:-900}" "an eviction" try_eviction "$@"; }

# Prints each controller with the pods that it has ready, and those that it wants.
ready_pods() {
    kubectl get replicasets.apps,statefulsets.apps -A -o \
        'jsonpath={range .items[*]}{.kind}/{.metadata.namespace}/{.metadata.name} 0{.status.readyReplicas} 0{.spec.replicas}{"\n"}{end}'
}

# The file stays until the wait succeeds, so that a step that is repeated waits for the same pods.
remember_ready_pods() { [ -e ready-pods.txt ] || { ready_pods >ready-pods.new && mv ready-pods.new ready-pods.txt; }; }

controllers_short_of_pods() {
    local now
    now=$(ready_pods) || return
    awk 'FILENAME == "ready-pods.txt" { before[$1] = $2 + 0; next }
        $2 + 0 < before[$1] && $2 + 0 < $3 + 0 { print $1 }' ready-pods.txt - <<<"$now"
}

# Waits until each controller has as many ready pods as at remember_ready_pods, or all that it wants.
wait_for_ready_pods() {
    wait_until_none "${WAIT_SECONDS:-900}" "pods to be ready again" controllers_short_of_pods && rm ready-pods.txt
}

# outdated_pods NAMESPACE STATEFULSET: prints those of an earlier revision, from the last ordinal down.
outdated_pods() {
    local revision pods
    revision=$(kubectl -n "$1" get statefulsets.apps "$2" -o 'jsonpath={.status.updateRevision}') || return
    pods=$(kubectl -n "$1" get pods -l "controller-revision-hash,controller-revision-hash!=$revision" -o \
        'jsonpath={range .items[*]}{.metadata.name} {.metadata.ownerReferences[?(@.kind=="StatefulSet")].name}{"\n"}{end}') || return
    awk -v owner="$2" '$2 "" == owner { print $1 }' <<<"$pods" | sort -rV
}

# unless_ready NAMESPACE POD: prints its name unless it exists and is ready.
unless_ready() {
    local ready
    ready=$(kubectl -n "$1" get pod "$2" --ignore-not-found -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}') || return
    [ "$ready" = True ] || echo "$2"
}

# replace_pods NAMESPACE STATEFULSET GENERATION: does what a rolling update would.
replace_pods() {
    local pods pod
    kubectl -n "$1" wait "statefulsets.apps/$2" --for="jsonpath={.status.observedGeneration}=$3" --timeout="${WAIT_SECONDS:-900}s" || return
    pods=$(outdated_pods "$1" "$2") || return
    [ -z "$pods" ] || confirm "StatefulSet $1/$2 updates a pod only when it is deleted. Delete its pods, one at a time?" || return
    for pod in $pods; do
        kubectl -n "$1" delete pod "$pod" --ignore-not-found &&
            wait_until_none "${WAIT_SECONDS:-900}" "a new pod to be ready" unless_ready "$1" "$pod" || return
    done
}

# wait_for_rollout NAMESPACE RESOURCE NAME: until a Deployment or a StatefulSet has its new pods.
wait_for_rollout() {
    local spec generation replicas strategy partition paused
    spec=$(kubectl -n "$1" get "$2" "$3" -o \
        'jsonpath={.metadata.generation},{.spec.replicas},{.spec.updateStrategy.type},{.spec.updateStrategy.rollingUpdate.partition},{.spec.paused}') || return
    IFS=, read -r generation replicas strategy partition paused <<<"$spec"
    if [ "$replicas" = 0 ]; then
        return 0
    elif [ "$strategy" = OnDelete ]; then
        replace_pods "$1" "$3" "$generation"
    elif [ "${partition:-0}" != 0 ] || [ "$paused" = true ]; then
        echo "Stop: $1/$3 is paused or has a partition, so it keeps old pods. Change that, and repeat this." >&2
        return 1
    else
        kubectl -n "$1" rollout status "$2/$3" --timeout=30m
    fi
}

# stop_workload NAMESPACE KIND/NAME: scales it to zero, and notes its replicas for start_workloads.
stop_workload() {
    local replicas
    replicas=$(kubectl -n "$1" get "$2" -o 'jsonpath={.spec.replicas}') || return
    [ "$replicas" = 0 ] || echo "$1 $2 $replicas" >>stopped.txt
    kubectl -n "$1" scale "$2" --replicas 0
}

# stop_by_hand WORKLOAD: for one that kubectl cannot scale.
stop_by_hand() { confirm "Have you stopped $1, or told its users that it has no room for now?" && echo "$1" >>stopped-by-hand.txt; }

# Starts what the two above have stopped, if anything.
start_workloads() {
    local namespace workload replicas
    if [ -e stopped-by-hand.txt ]; then
        cat stopped-by-hand.txt && confirm "Have you started these again?" && rm stopped-by-hand.txt || return
    fi
    [ -e stopped.txt ] || return 0
    while read -r namespace workload replicas; do
        kubectl -n "$namespace" scale "$workload" --replicas "$replicas" || return
    done <stopped.txt
    while read -r namespace workload replicas; do
        kubectl -n "$namespace" wait "$workload" --for="jsonpath={.status.readyReplicas}=$replicas" --timeout="${WAIT_SECONDS:-900}s" || return
    done <stopped.txt
    rm stopped.txt
}

# wait_for_replacement NAMESPACE SELECTOR: until the pods of an old revision have gone.
wait_for_replacement() {
    wait_until_none "${WAIT_SECONDS:-900}" "old pods to be replaced" live_pods "metadata.namespace=$1" -l "$2"
}

missing_nodes() {
    local nodes count
    nodes=$(kubectl get nodes -l "$1" -o 'jsonpath={range .items[*]}{.status.allocatable}{"\n"}{end}') || return
    count=$(grep -cF "\"$2\":\"$3\"" <<<"$nodes" || true)
    [ "$count" -ge "$4" ] || echo "$(($4 - count)) more with the labels $1"
}

# wait_for_nodes SELECTOR RESOURCE AMOUNT COUNT: until that many nodes offer that amount.
wait_for_nodes() { wait_until_none "${WAIT_SECONDS:-900}" "nodes" missing_nodes "$@"; }

# wait_for_removal NODE...
wait_for_removal() {
    [ $# -gt 0 ] || return 0
    wait_until_none "${WAIT_SECONDS:-900}" "you or the autoscaler to remove nodes" kubectl get node "$@" --ignore-not-found -o name
}

pods_but_daemons_on() {
    local node
    for node; do
        # shellcheck disable=SC2016 # These are the template's variables.
        kubectl get pods -A --field-selector "spec.nodeName=$node,status.phase!=Succeeded,status.phase!=Failed" -o \
            go-template='{{range .items}}{{$stays := false}}{{range .metadata.ownerReferences}}{{if eq .kind "DaemonSet" "Node"}}{{$stays = true}}{{end}}{{end}}{{if not $stays}}{{.metadata.namespace}}/{{.metadata.name}} {{end}}{{end}}' || return
    done
}

# wait_until_empty NODE...: until they have no pods but those of DaemonSets.
wait_until_empty() { wait_until_none "${WAIT_SECONDS:-900}" "pods to leave" pods_but_daemons_on "$@"; }

# uncordon_remaining NODE...: passes over those that have been removed.
uncordon_remaining() {
    local nodes
    nodes=$(kubectl get node "$@" --ignore-not-found -o name) || return
    [ -z "$nodes" ] || xargs kubectl uncordon <<<"$nodes"
}

# save_operator_settings FILE KIND NAME: writes a merge patch that restores the ClusterPolicy, unless
# the file exists.
save_operator_settings() {
    local path value values=()
    [ ! -s "$1" ] || return 0
    for path in mig.strategy migManager.config.name devicePlugin.config.name devicePlugin.config.default; do
        value=$(kubectl get "$2" "$3" -o "jsonpath={.spec.$path}") || return
        if [ -n "$value" ]; then values+=("\"$value\""); else values+=(null); fi
    done
    printf '{"spec": {"mig": {"strategy": %s}, "migManager": {"config": {"name": %s}}, "devicePlugin": {"config": {"name": %s, "default": %s}}}}\n' \
        "${values[@]}" >"$1"
}

# wait_for_operator NAMESPACE: until its DaemonSets have rolled out. The driver's is OnDelete, and has
# no rollout to wait for.
wait_for_operator() {
    local names name
    names=$(kubectl -n "$1" get daemonsets.apps -o 'jsonpath={.items[?(@.spec.updateStrategy.type=="RollingUpdate")].metadata.name}') || return
    for name in $names; do
        kubectl -n "$1" rollout status "daemonsets.apps/$name" --timeout="${WAIT_SECONDS:-900}s" || return
    done
}
