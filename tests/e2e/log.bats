#!/usr/bin/env bats
# The log goes into a pipe that the tests read late, or never.

load helper
load standalone

# Each of these reviews logs a line of about 400 bytes, so together they overfill the pipe and the queue.
REVIEWS=3000

setup() {
    rm -f "$CLUSTER/pipe"
    mkfifo "$CLUSTER/pipe"
    exec {pipe}<>"$CLUSTER/pipe"
    "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --log-format json --listen "127.0.0.1:$(port sliceward)" \
        --ops-listen "127.0.0.1:$(port sliceward-ops)" --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key" \
        2>"$CLUSTER/pipe" 3>&- {pipe}>&- &
    server=$!
    echo "$server" >"$CLUSTER/sliceward.pid"
    wait_until_up sliceward "$(ops_url)/readyz"
}

# denies COUNT: sends that many reviews. Each is for another namespace, so that each is logged.
denies() {
    jq -r --argjson count "$1" --arg url "$(sliceward_url)/validate" --arg ca "$CLUSTER/ca.crt" '
        range($count) as $n | .request |= (.namespace = "n\($n)" | .object.metadata.namespace = "n\($n)")
        | "next", "max-time = 20", "url = \($url)", "cacert = \($ca | tojson)", "data = \(tojson | tojson)"' \
        "$CLUSTER/review.json" | sed 1d | curl -fsS --fail-early --config - >"$CLUSTER/replies"
    prints "$1" jq -s 'map(select(.response.allowed == false)) | length' "$CLUSTER/replies"
}

# Stops sliceward, and only then reads its log, into $CLUSTER/read.
stop_and_read() {
    local reader
    exec {reader}<"$CLUSTER/pipe" {pipe}>&-
    kill -TERM "$server"
    wait_for "the listeners to close" eval "! curl -s $(ops_url)/healthz"
    jq -r .message <&"$reader" >"$CLUSTER/read"
    wait "$server"
}

@test "admission goes on while nobody reads the log, and every line is either written or counted" {
    local dropped
    denies "$REVIEWS"
    dropped=$(metric sliceward_log_lines_dropped_total)
    ((dropped > 0))
    stop_and_read
    equals "$(grep -c '^deny Pod' "$CLUSTER/read")" $((REVIEWS - dropped))
    # The line about SIGTERM found the queue full too.
    equals "$(tail -n 1 "$CLUSTER/read")" "dropped $((dropped + 1)) log lines, as standard error was read too slowly"
}

@test "lines that are queued at exit are written, in order" {
    denies 500
    prints 0 metric sliceward_log_lines_dropped_total
    stop_and_read
    same "$(sed -n 's|^deny Pod n\([0-9]*\)/.*|\1|p' "$CLUSTER/read")" "$(seq 0 499)"
    equals "$(tail -n 1 "$CLUSTER/read")" "stopping on SIGTERM"
}

@test "it exits with 0 even if nobody ever reads the log" {
    denies 500
    stop_sliceward
    wait "$server"
}
