#!/usr/bin/env bash
# Churns pods, nodes and namespaces under review, extender and scrape load, and fails unless every
# request is answered and sliceward's memory and open files stay flat.
# Usage: SLICEWARD=BINARY tests/bench/soak.sh MINUTES SAMPLES-FILE
set -euo pipefail
shopt -s inherit_errexit

# shellcheck source=scripts/lib/cluster.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/cluster.sh"
# shellcheck source=scripts/lib/requests.sh
source "$ROOT/scripts/lib/requests.sh"

MINUTES=${1:-} SAMPLES=${2:-}
[[ $MINUTES =~ ^[1-9][0-9]*$ && $SAMPLES ]] || die "usage: soak.sh MINUTES SAMPLES-FILE"

ROUND_SECONDS=2
REPEATS=20 # of each request that goes straight to sliceward, in a round
LIFETIME=5 # of an object, in rounds
MEMORY_SLACK_PERCENT=2
FILES_SLACK=2 # connections that happen to be open

set_up() {
    local workloads=$ROOT/manifests/demo/workloads.txt
    cluster_create
    trap cluster_destroy EXIT
    HOURS_AHEAD=$((MINUTES / 60 + 2)) workload_telemetry <"$workloads" | load_telemetry
    start_prometheus
    start_control_plane
    install_crds
    kubectl create clusterrole soak --verb create,get,update --resource leases
    kubectl create clusterrolebinding soak --clusterrole soak --user sliceward
    {
        namespace research
        namespace checkout '{"environment": "production"}'
        demo_nodes
        gpu_node roomy-whole whole NVIDIA-L4 64
        gpu_node roomy-shared time-slicing NVIDIA-L4 16
        workload_pods <"$workloads"
    } | kubectl create -f -
    start_sliceward --prometheus-url "$(prometheus_url)" --config "$ROOT/manifests/examples/prices.yaml" --lease default/sliceward
    register_webhook steering-webhook
    register_webhook binding-guard
    enable_validation
    start_scheduler names
}

# No name is ever used twice, so whatever is kept by name and not let go shows as growth.
arrivals() {
    local pods=/api/v1/namespaces/prod-ROUND/pods
    request 201 POST /api/v1/namespaces "$(namespace prod-ROUND '{"environment": "production"}')"
    request 201 POST /api/v1/nodes "$(gpu_node node-ROUND time-slicing | jq '.metadata.labels.pool = "pool-ROUND"')"
    request 201 POST $pods "$(gpu_pod prod-ROUND whole-ROUND 1)"
    request 201 POST $pods "$(gpu_pod prod-ROUND plain-ROUND 0 'del(.spec.containers[0].resources)')"
    request 403 POST $pods "$(gpu_pod prod-ROUND forbidden-ROUND 1 '.spec.nodeName = "node-ROUND"')"
    request 201 POST /api/v1/namespaces/research/pods "$(gpu_pod research shared-ROUND 1 '.spec.nodeSelector.pool = "pool-ROUND"')"
}

# There is no controller to finalize a namespace.
departures() {
    request 200 DELETE /api/v1/namespaces/research/pods/shared-ROUND
    request 200 DELETE /api/v1/namespaces/prod-ROUND/pods
    request 200 DELETE /api/v1/nodes/node-ROUND
    request 200 DELETE /api/v1/namespaces/prod-ROUND
    request 200 PUT /api/v1/namespaces/prod-ROUND/finalize "$(namespace prod-ROUND)"
}

direct_load() {
    local pod url each="?repeat=[1-$REPEATS]" names
    pod=$(gpu_pod prod-ROUND direct-ROUND 1 '.metadata.uid = "direct-ROUND"')
    names=$(demo_nodes | jq -s --argjson pod "$pod" '{Pod: $pod, NodeNames: (map(.metadata.name) + ["node-ROUND"])}')
    url=$(sliceward_url)
    request 200 POST "$url/validate$each" "$(review "$pod")"
    request 200 POST "$url/mutate$each" "$(review "$pod")"
    request 200 POST "$url/filter$each" "$names"
    request 200 POST "$url/prioritize$each" "$names"
    request 200 POST "$url/filter" "$(demo_nodes | jq -s --argjson pod "$pod" '{Pod: $pod, Nodes: {items: .}}')"
    request 200 POST "$url/preempt" "$(jq '{Pod, NodeNameToMetaVictims: {"node-ROUND": {Pods: [{UID: "victim"}]}}}' <<<"$names")"
    request 200 GET "$url/v1/workloads"
    request 200 GET "$(ops_url)/metrics"
}

# send ROUND NUMBER
send() {
    local unexpected
    unexpected=$(send_round "$@" | surprises)
    [[ -z $unexpected ]] || fail "in round $2: $unexpected"
}

fail() {
    awk '$2 != "info:"' "$CLUSTER/sliceward.log" | tail -n 20 >&2
    say "The soak failed $*"
    exit 1
}

# has_landed QUERY NUMBER: none of that round's pods is waiting for a node.
has_landed() {
    local waiting
    waiting=$(send_round "$1" "$2")
    [[ $waiting == *"status 200"* && $waiting != *"\"name\":\""*"-$2\""* ]]
}

sample() {
    local process files
    process=/proc/$(<"$CLUSTER/sliceward.pid")
    files=("$process"/fd/*)
    awk -v at="$1" -v files="${#files[@]}" -v OFS='\t' '$1 == "VmRSS:" { print at, $2, files }' "$process/status"
}

churn() {
    local arrive depart waiting started round=0 rest
    arrive=$(arrivals)$'\n'$(direct_load)
    depart=$(departures)
    waiting=$(request 200 GET "/api/v1/pods?fieldSelector=spec.nodeName=")
    printf 'seconds\trss_kib\tfiles\n' >"$SAMPLES"
    started=$SECONDS
    while ((SECONDS - started < MINUTES * 60)); do
        round=$((round + 1))
        send "$arrive" "$round"
        if ((round > LIFETIME)); then
            wait_for "pods to be placed" has_landed "$waiting" $((round - LIFETIME)) || fail "in round $round"
            send "$depart" $((round - LIFETIME))
        fi
        rest=$((started + round * ROUND_SECONDS - SECONDS))
        ((rest <= 0)) || sleep "$rest"
        sample $((SECONDS - started)) >>"$SAMPLES"
    done
    echo "$round rounds: $((3 * round)) pods, $round nodes and $round namespaces created, and $round pods denied"
}

# total PATTERN: the sum of sliceward's series that match, in the last scrape.
total() { awk -v pattern="^$1" '$1 ~ pattern { sum += $2 } END { printf "%d\n", sum }' "$CLUSTER/metrics"; }

# median COLUMN THIRD: over the second or the last third of the run. The first is the warm-up.
median() {
    awk -v column="$1" -v from=$((MINUTES * 20 * ($2 - 1))) -v to=$((MINUTES * 20 * $2)) \
        'NR > 1 && $1 > from && $1 <= to { print $column }' "$SAMPLES" |
        sort -n | awk '{ values[NR] = $1 } END { if (NR == 0) exit 1; print values[int((NR + 1) / 2)] }'
}

judge() {
    local requests unchecked failed memory files
    curl -fsS "$(ops_url)/metrics" >"$CLUSTER/metrics"
    requests=$(total sliceward_requests_total)
    unchecked=$(unchecked_requests)
    # The probe of readiness fails until the first lists are in.
    failed=$((requests - $(total 'sliceward_requests_total.*(code="200"|route="/readyz")') + unchecked))
    memory=("$(median 2 2)" "$(median 2 3)")
    files=("$(median 3 2)" "$(median 3 3)")
    echo "$requests requests, $failed failed; $(total 'sliceward_writes_total.*success') changes published"
    echo "Medians of the second and the last third: ${memory[0]} and ${memory[1]} KiB resident, ${files[0]} and ${files[1]} open files"

    ((requests > 0)) || fail "as no request was counted"
    ((failed == 0)) || fail "as requests failed"
    (($(total 'sliceward_node_telemetry.*fresh') > 0)) || fail "as the telemetry is not being read"
    ((memory[1] * 100 <= memory[0] * (100 + MEMORY_SLACK_PERCENT))) || fail "as memory grew; see $SAMPLES"
    ((files[1] <= files[0] + FILES_SLACK)) || fail "as open files grew; see $SAMPLES"
}

set_up >/dev/null
say "Soaking for $MINUTES min; the samples go to $SAMPLES"
churn
judge
