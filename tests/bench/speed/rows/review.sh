# shellcheck shell=bash
# CPU, latency and memory for one admission review, beside OPA and a server that parses nothing.

nodes=$(scaled 600)
heading "review: a 6.6 KB review that is denied, over TLS on 16 connections" \
    "sliceward holds $nodes nodes and no pods from the generated stand-in; OPA holds their six pools and logs only errors."

start_stand_in ours "$nodes" 0
serve_stand_in ours
start_opa
start_bare
review_request "$(url_of ours)/validate" >"$CLUSTER/ours.requests"
review_request "$(url_of opa)/" >"$CLUSTER/opa.requests"
review_request "$(url_of bare)/" >"$CLUSTER/bare.requests"
declare -A denial=([ours]=multi-replica: [opa]='replicas of one time-sliced GPU' [bare]=allowed)

for server in ours opa bare; do
    load 16 1 "${denial[$server]}" <"$CLUSTER/$server.requests" >/dev/null
done
for _ in $(rounds); do
    for server in ours opa bare; do
        before=$(cpu_seconds $server)
        result=$(load 16 "$ROUND_SECONDS" "${denial[$server]}" <"$CLUSTER/$server.requests")
        read -r _ count _ p99 <<<"$result"
        record $server-cpu "$(calculate "($(cpu_seconds $server) - $before) * 1e6 / $count")"
        record $server-p99 "$(calculate "$p99 / 1000")"
        record $server-memory "$(peak_mb $server)"
    done
done

figure "CPU for a review: sliceward" ours-cpu us
figure "CPU for a review: OPA" opa-cpu us
figure "CPU for a review: bare TLS server" bare-cpu us
ratio "CPU: OPA / sliceward" opa-cpu ours-cpu ">= 13"
ratio "CPU: sliceward / bare" ours-cpu bare-cpu
figure "p99: sliceward" ours-p99 ms
figure "p99: OPA" opa-p99 ms
ratio "p99: sliceward / OPA" ours-p99 opa-p99 "<= 0.1"
figure "peak memory: sliceward" ours-memory MB
figure "peak memory: OPA" opa-memory MB
ratio "peak memory: sliceward / OPA" ours-memory opa-memory "<= 0.5"
