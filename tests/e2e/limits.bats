#!/usr/bin/env bats
# Clients that are too slow, too many or too large, against a server of the test's own.

# A flood must arrive within the time limit, so this runs with no other file beside it.
# bats file_tags=alone

load helper
load standalone

# The sanitizers' own memory would hide ours.
use_plain_build() {
    stop_sliceward
    SLICEWARD=$BUILD/../sliceward launch_sliceward --snapshot "$CLUSTER/snapshot.json"
}

is_answering() { equals "$(post /validate <"$CLUSTER/review.json" | jq .response.status.code)" 403; }
dropped() { metric "sliceward_connections_dropped_total{reason=\"$1\"}"; }

# The kernel's record of the most that it ever held, which a cgroup's cap would have met.
stayed_under_the_cap() {
    local peak
    peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(<"$CLUSTER/sliceward.pid")/status")
    say "peak: $peak KiB"
    ((peak > 0 && peak * 1024 < 256000000))
}

# drip START: prints START, and then five bytes a second until nobody reads them.
drip() {
    printf '%b' "$1"
    while printf a; do sleep 0.2; done
}

tls_client() { openssl s_client -quiet -connect "127.0.0.1:$(port sliceward)" 2>/dev/null; }

# repeat COUNT TEXT
repeat() { awk -v count="$1" -v text="$2" 'BEGIN { while (count-- > 0) printf "%s", text }'; }

# flood ROUTE FILE [CURL-ARGUMENT...]: sends it 50 times at once, with good requests meanwhile, and
# prints the statuses that it got.
flood() {
    local client
    curl -s --parallel --parallel-immediate --parallel-max 50 --no-progress-meter --cacert "$CLUSTER/ca.crt" \
        -X POST -T "$CLUSTER/$2" -H Expect: -o "$BATS_TEST_TMPDIR/reply-#1" -w '%{http_code}\n' "${@:3}" \
        "$(sliceward_url)/$1?[1-50]" >"$BATS_TEST_TMPDIR/statuses" 3>&- &
    client=$!
    is_answering || return
    while kill -0 "$client" 2>/dev/null; do
        is_answering || return
    done
    sort -u "$BATS_TEST_TMPDIR/statuses" | xargs
}

# is_refused_with STATUS FLOOD-ARGUMENT...: those that find the memory taken get 503 instead.
is_refused_with() {
    local statuses
    statuses=$(flood "${@:2}")
    equals "${statuses% 503}" "$1"
}

@test "dripped bytes do not keep a connection, and an idle one is kept" {
    local request='GET /healthz HTTP/1.1\r\nHost: a\r\n' idle
    mkfifo "$BATS_TEST_TMPDIR/idle"
    tls_client <"$BATS_TEST_TMPDIR/idle" >"$BATS_TEST_TMPDIR/answers" 3>&- &
    exec {idle}>"$BATS_TEST_TMPDIR/idle"
    printf '%b\r\n' "$request" >&"$idle"
    wait_for "the first answer" grep '^ok' "$BATS_TEST_TMPDIR/answers"

    {
        drip '\x16\x03\x01\x20\x00' >"/dev/tcp/127.0.0.1/$(port sliceward)" &
        drip 'POST /' | tls_client &
        drip "${request}X-Slow: " | tls_client &
        drip "$request\r\nGET /" | tls_client &
        drip 'POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: 9000\r\n\r\n' | tls_client &
        drip 'GET /' >"/dev/tcp/127.0.0.1/$(port sliceward-ops)" &
    } >/dev/null 2>&1 3>&-
    is_answering
    wait_for "the handshake to be cut" prints 1 dropped slow-handshake
    wait_for "the requests to be cut" prints 5 dropped slow-request
    contains "$(<"$CLUSTER/sliceward.log")" "took more than 10 s to send its request"

    printf '%b\r\n' "$request" >&"$idle"
    wait_for "the second answer" prints 2 grep -c '^ok' "$BATS_TEST_TMPDIR/answers"
}

# hold_connections COUNT COMMAND...: they close with the subshell.
hold_connections() (
    local address fd
    trap - DEBUG
    address=/dev/tcp/127.0.0.1/$(port sliceward)
    for _ in $(seq "$1"); do
        # shellcheck disable=SC2034
        exec {fd}<>"$address"
    done
    "${@:2}"
)

@test "silent connections past the limit make way for a good one" {
    hold_connections 900 is_answering
    (($(dropped too-many) >= 900 - 640))
}

@test "headers past their limit are refused" {
    equals "$(post /validate -o /dev/null -w '%{http_code}' -H "X-Large: $(repeat 40000 a)" <"$CLUSTER/review.json")" 431
}

@test "50 oversized bodies at once are refused within 256 MB, and good requests answered" {
    use_plain_build
    truncate -s 100M "$CLUSTER/huge"
    truncate -s 55M "$CLUSTER/large"
    truncate -s $(((7 << 20) + 1)) "$CLUSTER/over"
    equals "$(flood filter huge)" 413
    equals "$(<"$BATS_TEST_TMPDIR/reply-1")" "the body of /filter may be at most $((96 << 20)) bytes"
    is_refused_with 400 filter large
    grep -q "other requests hold the memory" "$BATS_TEST_TMPDIR"/reply-*
    is_refused_with 413 validate over -H 'Transfer-Encoding: chunked'
    stayed_under_the_cap
}

# review_of COUNT ITEM, and args_of COUNT ITEM: a request whose pod has that many containers.
review_of() { printf '{"request":{"uid":"u","object":{"spec":{"containers":[%s0]}}}}' "$(repeat "$1" "$2,")"; }
args_of() { printf '{"NodeNames":[],"Pod":{"spec":{"containers":[%s0]}}}' "$(repeat "$1" "$2,")"; }

@test "50 bodies at once that swell when parsed stay within 256 MB" {
    use_plain_build
    review_of 80000 '{}' >"$CLUSTER/fits-alone"
    review_of 190000 '{}' >"$CLUSTER/never-fits"
    args_of 45000 '{}' >"$CLUSTER/args"
    { printf '{"NodeNames":[],"Pod":{"metadata":{"name":"' && head -c 70M /dev/zero | tr '\0' a && printf '"}}}'; } >"$CLUSTER/one-string"

    is_refused_with 200 validate fits-alone
    equals "$(grep -h '^{' "$BATS_TEST_TMPDIR"/reply-* | jq -sc 'map(.response.allowed) | unique')" '[false]'
    is_refused_with 413 validate never-fits
    grep -q "would take more than 160 MiB of memory" "$BATS_TEST_TMPDIR"/reply-*
    is_refused_with 400 filter args
    equals "$(post /filter -o /dev/null -w '%{http_code}' <"$CLUSTER/one-string")" 413
    stayed_under_the_cap
}
