# shellcheck shell=bash
# /filter and /prioritize, with every node's name and with a tenth of them.

nodes=$(scaled 5000)
heading "extender: $nodes names and a tenth of them, over TLS on one connection" \
    "The fleet, with eight GPU pods a node and an hour of telemetry, is from the generated stand-in." \
    "The filter's pod asks for two GPUs, which refuses a third of the nodes; the scored pod asks for one."

# request VERB NAMES GPUS
request() {
    printf '%s ' "$1-$2" "$(url_of ours)/$1"
    seq -f 'gpu-%05g.region-1.internal' 0 $(($2 - 1)) | jq -Rnc --argjson pod "$(unbound_pod "$3" 'del(.spec.nodeSelector)')" \
        '{Pod: ($pod | .metadata += {namespace: "research", name: "new", uid: "new"}), Nodes: null, NodeNames: [inputs]}'
}

start_stand_in ours "$nodes" $((nodes * 8))
serve_stand_in ours 1h
few=$((nodes / 10))
{ request filter "$nodes" 2 && request filter $few 2; } >"$CLUSTER/filter.requests"
{ request prioritize "$nodes" 1 && request prioritize $few 1; } >"$CLUSTER/prioritize.requests"
declare -A expected=([filter]=multi-replica [prioritize]='"Score":')

for _ in $(rounds); do
    for verb in filter prioritize; do
        result=$(load 1 "$ROUND_SECONDS" "${expected[$verb]}" <"$CLUSTER/$verb.requests")
        while read -r label _ p50 p99; do
            record "$label" "$(calculate "$p50 / 1000")"
            record "$label-p99" "$(calculate "$p99 / 1000")"
        done <<<"$result"
    done
done

for verb in filter prioritize; do
    figure "/$verb, $few names: median" "$verb-$few" ms
    figure "/$verb, $nodes names: median" "$verb-$nodes" ms
    figure "/$verb, $nodes names: p99" "$verb-$nodes-p99" ms "<= 2"
    ratio "/$verb: $nodes names / $few" "$verb-$nodes" "$verb-$few" "<= 11"
done
