# shellcheck shell=bash
# Loaded by every test file. Each file has a control plane of its own.

bats_require_minimum_version 1.5.0
set -o pipefail

BUILD=${SLICEWARD_BUILD:?run these with make test-e2e}
export SLICEWARD=$BUILD/sliceward
# shellcheck source=scripts/lib/cluster.sh
source "$BATS_TEST_DIRNAME/../../scripts/lib/cluster.sh"

# No test may find the kubeconfig, or the pod, of whoever runs it.
export KUBECONFIG=/nonexistent
unset KUBERNETES_SERVICE_HOST
# Reports go to files, so that one counts even if a test ignores that process's status and output.
SANITIZER_REPORTS=${BATS_FILE_TMPDIR:-}/sanitizer
export ASAN_OPTIONS=exitcode=99:handle_abort=1:log_path=$SANITIZER_REPORTS UBSAN_OPTIONS=exitcode=99:print_stacktrace=1

# on_node NAME: a filter for gpu_pod.
on_node() { echo ".spec.nodeSelector[\"kubernetes.io/hostname\"] = \"$1\""; }

create() { kubectl create -f - 2>&1; }
try() { kubectl create --dry-run=server -f - 2>&1; }

# contains TEXT PART, and lacks TEXT PART. An empty text or part usually comes from a command that
# failed, and would prove nothing, so it fails.
contains() { [[ $2 && $1 == *"$2"* ]] || { say "expected \"$2\" in: $1" && return 1; }; }
lacks() { [[ $1 && $1 != *"$2"* ]] || { say "expected some text without \"$2\", got: $1" && return 1; }; }
equals() { [[ $1 == "$2" ]] || { say "expected \"$2\", got \"$1\"" && return 1; }; }

# same TEXT TEXT: they are equal, and not because both are empty.
same() { contains "$1" "$2" && equals "$1" "$2"; }

# satisfies JQ-CONDITION [JQ-ARGUMENT...]: holds for the JSON on standard input. Unlike `jq -e` in
# jq 1.6, it fails if there is none.
satisfies() { jq -en "${@:2}" "input | $1"; }

# prints EXPECTED COMMAND...: the command succeeds, and prints just that. Use it to expect no output.
prints() {
    local printed
    printed=$("${@:2}" 2>&1) || { say "$2 failed: $printed" && return 1; }
    equals "$printed" "$1"
}

# mentions PART COMMAND...: the command may fail.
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

# metric SERIES: prints its value, or nothing if there is no such series.
metric() { curl -fsS "$(ops_url)/metrics" | awk -v series="$1" '$1 == series { print $2 }'; }

# served_certificate PORT-NAME
served_certificate() { openssl x509 <<<"$(openssl s_client -connect "127.0.0.1:$(port "$1")" </dev/null 2>/dev/null)"; }

# audit_events JQ-FILTER: reads $CLUSTER/audit.log, whose last line may be half written.
audit_events() { jq -crR "fromjson? | $1" "$CLUSTER/audit.log"; }

# post PATH [CURL-ARGUMENT...]: sends standard input to sliceward.
post() { curl -sS --cacert "$CLUSTER/ca.crt" --data-binary @- "${@:2}" "$(sliceward_url)$1"; }

# Under gcc, UBSan ignores log_path and writes to the process's own log.
sanitizers_are_quiet() {
    local reports
    reports=$(
        cat "$SANITIZER_REPORTS".* 2>/dev/null
        grep -sE -A 30 'Sanitizer|runtime error' "${CLUSTER:-$BATS_FILE_TMPDIR}"/*.log
    ) || true
    equals "$reports" ""
}

# Leaks are reported at exit, so every sliceward is stopped this way.
stop_sliceward() { stop sliceward TERM && sanitizers_are_quiet; }

# bats runs this, and every teardown, without errexit. Only the status that it returns counts.
teardown_file() {
    local status=0
    if [[ -z ${CLUSTER:-} ]]; then
        sanitizers_are_quiet
        return
    fi
    stop_sliceward || status=1
    cluster_destroy || status=1
    return "$status"
}
