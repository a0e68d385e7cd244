# shellcheck shell=bash
# /filter and /prioritize, with every node's name and with a tenth of them, beside the last release.

nodes=$(scaled 5000)
heading "extender: $nodes names and a tenth of them, over TLS on one connection" \
    "The fleet, with eight GPU pods a node and an hour of telemetry, is from the generated stand-in." \
    "The filter's pod asks for two GPUs, which refuses a third of the nodes; the scored pod asks for one."

# request SERVER VERB NAMES
request() {
    printf '%s ' "$2" "$(url_of "$1")/$2"
    seq -f 'gpu-%05g.region-1.internal' 0 $(($3 - 1)) | jq -Rnc --argjson pod "$(unbound_pod "${gpus[$2]}" 'del(.spec.nodeSelector)')" \
        '{Pod: ($pod | .metadata += {namespace: "research", name: "new", uid: "new"}), Nodes: null, NodeNames: [inputs]}'
}

# serving_seconds SERVER: its CPU time, less that of the threads whose work no request causes.
serving_seconds() {
    calculate "$(cpu_seconds "$1") - $(cpu_seconds "$1" collector) - $(cpu_seconds "$1" advisor) - $(cpu_seconds "$1" publisher)"
}

# measure SERVER VERB NAMES
measure() {
    local name=$1-$2-$3 before result calls p50 p99
    request "$@" >"$CLUSTER/request"
    before=$(serving_seconds "$1")
    result=$(load 1 "$ROUND_SECONDS" "${expected[$2]}" <"$CLUSTER/request")
    read -r _ calls p50 p99 <<<"$result"
    record "$name-cpu" "$(calculate "($(serving_seconds "$1") - $before) * 1000 / $calls")"
    record "$name" "$(calculate "$p50 / 1000")"
    record "$name-p99" "$(calculate "$p99 / 1000")"
}

declare -A gpus=([filter]=2 [prioritize]=1) expected=([filter]=multi-replica [prioritize]='"Score":')
few=$((nodes / 10))
start_stand_in ours "$nodes" $((nodes * 8))
serve_stand_in ours 1h
start_stand_in release "$nodes" $((nodes * 8))
as_release serve_stand_in release 1h

for _ in $(rounds); do
    for verb in filter prioritize; do
        measure ours $verb "$nodes"
        measure release $verb "$nodes"
        measure ours $verb $few
    done
done
for server in ours release; do
    paste "$CLUSTER/$server"-{filter,prioritize}-"$nodes-cpu.figures" | awk '{ print $1 + $2 }' >"$CLUSTER/$server-both.figures"
done

for verb in filter prioritize; do
    figure "/$verb, $nodes names: CPU" "ours-$verb-$nodes-cpu" ms
    figure "/$verb, $nodes names: the release's CPU" "release-$verb-$nodes-cpu" ms
    ratio "/$verb: CPU / the release's" "ours-$verb-$nodes-cpu" "release-$verb-$nodes-cpu" "<= 0.333"
    figure "/$verb, $few names: median" "ours-$verb-$few" ms
    figure "/$verb, $nodes names: median" "ours-$verb-$nodes" ms
    figure "/$verb, $nodes names: p99" "ours-$verb-$nodes-p99" ms "<= 2"
    ratio "/$verb: $nodes names / $few" "ours-$verb-$nodes" "ours-$verb-$few" "<= 11"
done
ratio "both calls: CPU / the release's" ours-both release-both "<= 0.333"
