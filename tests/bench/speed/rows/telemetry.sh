# shellcheck shell=bash
# Time to the first advice beside the last release, and peak memory with a week of telemetry.

nodes=$(scaled 5000) pods=$(scaled 150000)
heading "telemetry: the same fleet, with a week of history for each of its $((nodes * 8)) GPU pods" \
    "From the generated stand-in, not a real Prometheus. Peak over the first read, a relist and a refresh." \
    "Rounds: ${TELEMETRY_ROUNDS:=1}. Each reads gigabytes, and memory does not drift as time does."

# counts_some SERVER GAUGE-PATTERN
counts_some() { curl -fsS "http://127.0.0.1:$(port "$1-ops")/metrics" | grep -E "^$2.* [1-9]"; }

# start_and_time NAME FIGURE: a workload has a status once some history is read, and a node has a
# recommendation once the whole window is.
start_and_time() {
    local started_at=$EPOCHREALTIME
    start_on_stand_in "$1" 7d
    WAIT_SECONDS=1800 await "$1" "the first advice" counts_some "$1" 'sliceward_workloads\{status="ok"'
    record "$2-first" "$(calculate "$EPOCHREALTIME - $started_at")"
    WAIT_SECONDS=1800 await "$1" "the whole advice" counts_some "$1" 'sliceward_gpu_nodes\{advice="(mig|none)"'
    record "$2-whole" "$(calculate "$EPOCHREALTIME - $started_at")"
}

start_stand_in full "$nodes" "$pods"
start_stand_in tenth $((nodes / 10)) $((pods / 10))
for _ in $(seq "$TELEMETRY_ROUNDS"); do
    as_release start_and_time full release
    stop full
    for size in tenth full; do
        start_and_time $size $size
        await_idle $size advisor
        engine_seconds=$(cpu_seconds $size advisor)
        relist $size 10
        await $size "a refresh" has_worked $size collector "$(cpu_seconds $size collector)" 0.001
        await_idle $size collector
        await_new_advice $size "$engine_seconds"
        record $size "$(peak_mb $size)"
        stop $size
    done
done

figure "from the start to the first advice, from two hours" full-first s
figure "to the advice from the whole window" full-whole s
figure "the last release, which waits for the whole window" release-first s
ratio "the first advice / the release's" full-first release-first "<= 0.2"
ratio "the advice from the whole window / the release's" full-whole release-first
figure "peak" full MB "<= 400"
figure "peak for a tenth of the fleet" tenth MB
ratio "the fleet / a tenth of it" full tenth "<= 10"
