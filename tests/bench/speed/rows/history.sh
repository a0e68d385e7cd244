# shellcheck shell=bash
# Reading a week of history from a real Prometheus, and then refreshing it.

nodes=$(scaled 125)
heading "history: a week on $((nodes * 8)) GPUs from a real Prometheus" \
    "Its series are generated: three for each GPU, with a sample every five minutes." \
    "Time is Prometheus's time in answering plus the CPU time of sliceward's reading thread."

samples_read() { jq -s 'map(.stats.samples.totalQueryableSamples) | add // 0' "$CLUSTER/queries.json"; }

answering_seconds() {
    curl -fsS "$(prometheus_url)/metrics" | awk '
        $1 == "prometheus_http_request_duration_seconds_sum{handler=\"/api/v1/query_range\"}" { sum = $2 }
        END { printf "%.6f\n", sum }'
}

has_read_more() { [[ $(samples_read) != "$samples" ]]; }

has_finished_reading() {
    local before
    before=$(samples_read)
    is_idle "$1" collector && [[ $(samples_read) == "$before" ]]
}

# measure NAME SERVER CPU-SECONDS-BEFORE: waits for a read to end, then pauses the server.
measure() {
    await "$2" "$2 to query" has_read_more
    await "$2" "$2 to finish reading" has_finished_reading "$2"
    kill -STOP "$(pid_of "$2")"
    record "$1-samples" "$(calculate "$(samples_read) - $samples")"
    record "$1-seconds" "$(calculate "$(answering_seconds) - $seconds + $(cpu_seconds "$2" collector) - $3")"
    samples=$(samples_read) seconds=$(answering_seconds)
}

"$SPEED" metrics "$nodes" | load_telemetry
start_prometheus
echo "global: {query_log_file: $CLUSTER/queries.json}" >"$CLUSTER/prometheus.yaml"
kill -HUP "$(pid_of prometheus)"
await prometheus "its log of queries" test -e "$CLUSTER/queries.json"
start_stand_in fleet "$nodes" $((nodes * 8))
samples=$(samples_read) seconds=$(answering_seconds)

# Each round has its own sliceward. Paused, they wait out the time to their refresh together.
for round in $(rounds); do
    serve "ours-$round" --kubeconfig "$CLUSTER/fleet.kubeconfig" --prometheus-url "$(prometheus_url)"
    await_history "ours-$round"
    measure first "ours-$round" 0
done
for round in $(rounds); do
    spent=$(cpu_seconds "ours-$round" collector)
    kill -CONT "$(pid_of "ours-$round")"
    measure refresh "ours-$round" "$spent"
    stop "ours-$round"
done

figure "first read" first-seconds s
figure "first read" first-samples samples
figure "refresh" refresh-seconds s
figure "refresh" refresh-samples samples
ratio "time: refresh / first" refresh-seconds first-seconds "< 0.05"
ratio "samples: refresh / first" refresh-samples first-samples "< 0.05"
