# shellcheck shell=bash
# Loaded by every test file. Each file has a control plane of its own.

bats_require_minimum_version 1.5.0

BUILD=${SLICEWARD_BUILD:?run these with make test-e2e}
export SLICEWARD=$BUILD/sliceward
# shellcheck source=scripts/lib/cluster.sh
source "$BATS_TEST_DIRNAME/../../scripts/lib/cluster.sh"

# No test may find the kubeconfig, or the pod, of whoever runs it.
export KUBECONFIG=/nonexistent
unset KUBERNETES_SERVICE_HOST
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1

# on_node NAME: a filter for gpu_pod.
on_node() { echo ".spec.nodeSelector[\"kubernetes.io/hostname\"] = \"$1\""; }

create() { kubectl create -f - 2>&1; }
try() { kubectl create --dry-run=server -f - 2>&1; }

# contains TEXT PART
contains() { [[ $1 == *"$2"* ]] || { say "expected \"$2\" in: $1" && return 1; }; }
lacks() { [[ $1 != *"$2"* ]] || { say "expected no \"$2\" in: $1" && return 1; }; }
equals() { [[ $1 == "$2" ]] || { say "expected \"$2\", got \"$1\"" && return 1; }; }

# prints EXPECTED COMMAND..., and mentions PART COMMAND...: for wait_for.
prints() { equals "$("${@:2}" 2>&1)" "$1"; }
mentions() { contains "$("${@:2}" 2>&1)" "$1"; }

# is_denied PART GPU_POD-ARGUMENT...
is_denied() {
    local output
    output=$(gpu_pod "${@:2}" | try) && { say "it was allowed: $output" && return 1; }
    contains "$output" "denied the request" && contains "$output" "$1"
}

# is_clean GPU_POD-ARGUMENT...: allowed, with no warning.
is_clean() { equals "$(gpu_pod "$@" | try)" "pod/$2 created (server dry run)"; }

# set_gpus NODE COUNT
set_gpus() {
    kubectl patch node "$1" --subresource status --type merge \
        -p "{\"status\": {\"allocatable\": {\"nvidia.com/gpu\": \"$2\"}, \"capacity\": {\"nvidia.com/gpu\": \"$2\"}}}"
}

# burst NAMESPACE COUNT [JQ-FILTER]: creates that many pods at once, and prints the HTTP statuses.
burst() {
    local pod pids=()
    pod=$(gpu_pod "$1" "" 1 ".metadata = {generateName: \"burst-\"} | ${3:-.}")
    for _ in $(seq "$2"); do
        curl -s -o /dev/null -w '%{http_code}\n' --cacert "$CLUSTER/ca.crt" -H "Authorization: Bearer $(<"$CLUSTER/admin.token")" \
            -H 'Content-Type: application/json' -d "$pod" "https://127.0.0.1:$(port apiserver)/api/v1/namespaces/$1/pods" &
        pids+=($!)
    done
    wait "${pids[@]}"
}

# metric SERIES: its value, or 0.
metric() { curl -fsS "$(ops_url)/metrics" | awk -v series="$1" '$1 == series { value = $2 } END { print value + 0 }'; }

# post PATH [CURL-ARGUMENT...]: sends standard input to sliceward.
post() { curl -sS --cacert "$CLUSTER/ca.crt" --data-binary @- "${@:2}" "$(sliceward_url)$1"; }

# Leaks are reported at exit, so every sliceward is stopped this way.
stop_sliceward() {
    stop sliceward TERM
    if grep -sE -A 30 'Sanitizer|runtime error' "$CLUSTER/sliceward.log"; then
        return 1
    fi
}

teardown_file() {
    local status=0
    [[ -n ${CLUSTER:-} ]] || return 0
    stop_sliceward || status=1
    cluster_destroy
    return "$status"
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
