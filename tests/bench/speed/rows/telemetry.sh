# shellcheck shell=bash
# Peak memory with a week of telemetry, for the full fleet and a tenth of it.

nodes=$(scaled 5000) pods=$(scaled 150000)
heading "telemetry: the same fleet, with a week of history for each of its $((nodes * 8)) GPU pods" \
    "From the generated stand-in, not a real Prometheus. Peak over the first read, a relist and a refresh." \
    "Rounds: ${TELEMETRY_ROUNDS:=1}. Each reads gigabytes, and memory does not drift as time does."

# has_worked SERVER THREAD-NAME SECONDS-BEFORE
has_worked() { awk "BEGIN { exit !($(cpu_seconds "$1" "$2") - $3 > 0.001) }"; }

start_stand_in full "$nodes" "$pods"
start_stand_in tenth $((nodes / 10)) $((pods / 10))
for _ in $(seq "$TELEMETRY_ROUNDS"); do
    declare -A after_first=()
    for size in tenth full; do
        started_at=$EPOCHREALTIME
        WAIT_SECONDS=1800 serve_stand_in $size 7d
        record $size-seconds "$(calculate "$EPOCHREALTIME - $started_at")"
        after_first[$size]=$(cpu_seconds $size collector)
        relist $size 10
    done
    for size in tenth full; do
        await $size "a refresh" has_worked $size collector "${after_first[$size]}"
        await_idle $size collector
        advised=$(cpu_seconds $size advisor)
        await $size "new advice" has_worked $size advisor "$advised"
        await_idle $size advisor
        record $size "$(peak_mb $size)"
        stop $size
    done
done

figure "from the start to the first full advice" full-seconds s
figure "peak" full MB "<= 400"
figure "peak for a tenth of the fleet" tenth MB
ratio "the fleet / a tenth of it" full tenth "<= 10"
