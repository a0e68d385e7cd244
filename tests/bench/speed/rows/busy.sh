# shellcheck shell=bash
# Review latency while the cache relists and the engine recomputes, beside that when all is quiet.

nodes=$(scaled 5000) pods=$(scaled 150000)
heading "busy: the review row's load, on $nodes nodes and $pods pods with an hour of telemetry" \
    "The generated stand-in, on the same cores, expires each watch of pods at once and keeps changing nodes."

measure() {
    local result p99 thread
    local -A before
    for thread in reflector advisor; do
        before[$thread]=$(cpu_seconds ours $thread)
    done
    result=$(load 16 $((2 * ROUND_SECONDS)) multi-replica: <"$CLUSTER/requests")
    read -r _ _ _ p99 <<<"$result"
    record "$1" "$(calculate "$p99 / 1000")"
    for thread in reflector advisor; do
        record "$1-$thread" "$(calculate "($(cpu_seconds ours $thread) - ${before[$thread]}) * 50 / $ROUND_SECONDS")"
    done
}

start_stand_in ours "$nodes" "$pods"
serve_stand_in ours 1h
review_request "$(url_of ours)/validate" >"$CLUSTER/requests"
for _ in $(rounds); do
    measure quiet
    curl -fsS "$(stand_in_url ours)/storm/on"
    measure busy
    curl -fsS "$(stand_in_url ours)/storm/off"
    await ours "the last relist" is_watching ours
    await_idle ours advisor
done

figure "p99 when quiet" quiet ms
figure "p99 when busy" busy ms
figure "meanwhile, relisting took" busy-reflector "% of a core"
figure "and the engine" busy-advisor "% of a core"
ratio "p99: busy / quiet" busy quiet "<= 2"
