#!/usr/bin/env bats
# The listeners, with no control plane.

load helper
load standalone

status_of() { curl -s -o /dev/null -w '%{http_code}' --cacert "$CLUSTER/ca.crt" "$@"; }
handshake() { openssl s_client -connect "127.0.0.1:$(port "$1")" -cipher DEFAULT@SECLEVEL=0 "$2" </dev/null; }
refuses_connections() { ! curl -s "$(ops_url)/healthz" && ! status_of "$(sliceward_url)/healthz"; }

@test "a snapshot fills the cache" {
    equals "$(status_of "$(ops_url)/readyz")" 200
    equals "$(post /validate <"$CLUSTER/review.json" | jq -c '.response | [.uid, .allowed, .status.code]')" '["u",false,403]'
}

@test "TLS 1.2 and 1.3 are spoken, and nothing older" {
    handshake sliceward -tls1_2
    handshake sliceward -tls1_3
    run -1 handshake sliceward -tls1_1

    # This shows that the refusal was sliceward's, and not the client's own.
    start old openssl s_server -www -tls1_1 -cipher DEFAULT@SECLEVEL=0 -accept "127.0.0.1:$(port old)" \
        -cert "$CLUSTER/server.crt" -key "$CLUSTER/server.key"
    wait_for "a server that accepts TLS 1.1" handshake old -tls1_1
    stop old
}

@test "connections are kept alive" {
    run -0 post /validate -o /dev/null -o /dev/null -w '%{num_connects} ' "$(sliceward_url)/validate" <"$CLUSTER/review.json"
    equals "$output" "1 0 "
}

@test "bad requests get their status, and the next one is still served" {
    head -c 8000000 /dev/zero >"$CLUSTER/large"
    equals "$(status_of --data-binary "@$CLUSTER/large" "$(sliceward_url)/validate")" 413
    equals "$(status_of --data-binary "@$CLUSTER/large" -H 'Transfer-Encoding: chunked' "$(sliceward_url)/validate")" 413
    equals "$(status_of -d '{"request":' "$(sliceward_url)/validate")" 400
    equals "$(status_of "$(sliceward_url)/validate")" 405
    equals "$(status_of -d '{}' "$(sliceward_url)/validate%00x")" 404
    equals "$(status_of -d '{}' "$(ops_url)/validate")" 404
    equals "$(status_of --data-binary "@$CLUSTER/review.json" "$(sliceward_url)/validate")" 200
}

@test "until the cache is synced it answers 503, except for a pod without GPUs" {
    stop_sliceward
    launch_sliceward --kubeconfig "$CLUSTER/sliceward.kubeconfig"
    equals "$(status_of "$(ops_url)/readyz")" 503
    for route in validate mutate; do
        equals "$(status_of --data-binary "@$CLUSTER/review.json" "$(sliceward_url)/$route")" 503
    done
    for route in filter prioritize preempt; do
        equals "$(status_of -d "$(gpu_pod dev a 1 '{Pod: ., NodeNames: []}')" "$(sliceward_url)/$route")" 503
    done
    equals "$(sed 's/"2"/"0"/' "$CLUSTER/review.json" | post /validate | jq .response.allowed)" true
}

@test "SIGTERM lets a request in flight finish, and exits with 0" {
    local server client body
    stop_sliceward
    "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --listen "127.0.0.1:$(port sliceward)" \
        --ops-listen "127.0.0.1:$(port sliceward-ops)" --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key" 3>&- &
    server=$!
    echo "$server" >"$CLUSTER/sliceward.pid"
    wait_until_up sliceward "$(ops_url)/readyz"

    mkfifo "$CLUSTER/body"
    curl -sv --cacert "$CLUSTER/ca.crt" -X POST -T - "$(sliceward_url)/validate" <"$CLUSTER/body" >"$CLUSTER/exchange" 2>&1 3>&- &
    client=$!
    exec {body}>"$CLUSTER/body"
    wait_for "the request to begin" grep "100 Continue" "$CLUSTER/exchange"
    kill -TERM "$server"
    wait_for "the listeners to close" refuses_connections
    cat "$CLUSTER/review.json" >&"$body"
    exec {body}>&-

    wait "$client"
    wait "$server"
    contains "$(<"$CLUSTER/exchange")" '"allowed":false'
    contains "$(<"$CLUSTER/exchange")" 'Connection: close'
}

@test "with no certificate given it makes one" {
    stop_sliceward
    start sliceward "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" \
        --listen "127.0.0.1:$(port sliceward)" --ops-listen "127.0.0.1:$(port sliceward-ops)"
    wait_until_up sliceward "$(sliceward_url)/readyz" --insecure
}

has_expired() { (($(date -d "$(openssl x509 -in "$1" -noout -enddate | cut -d = -f 2)" +%s) < $(date +%s))); }

# extender_status ROUTE [CERTIFICATE]
extender_status() {
    status_of ${2:+--cert "$CLUSTER/$2.crt" --key "$CLUSTER/$2.key"} \
        -d "$(gpu_pod dev a 1 '{Pod: ., NodeNames: ["l4"]}')" "$(sliceward_url)/$1"
}

@test "a changed certificate is picked up, and a half-written pair is not" {
    local name
    stop_sliceward
    for name in live next; do
        issue_certificate "$name" "/CN=$name" subjectAltName=IP:127.0.0.1
    done
    cp "$CLUSTER/live.crt" "$CLUSTER/first.crt"
    launch_sliceward --snapshot "$CLUSTER/snapshot.json" --tls-cert "$CLUSTER/live.crt" --tls-key "$CLUSTER/live.key"

    cp "$CLUSTER/next.crt" "$CLUSTER/live.crt"
    wait_for "the mismatch" grep "keeping the last good certificate: the key in" "$CLUSTER/sliceward.log"
    head -c 300 "$CLUSTER/ca.crt" >>"$CLUSTER/live.crt"
    cp "$CLUSTER/next.key" "$CLUSTER/live.key"
    wait_for "the damage" grep "certificate 2 in .* is damaged or cut short" "$CLUSTER/sliceward.log"
    equals "$(served_certificate sliceward)" "$(<"$CLUSTER/first.crt")"

    cp "$CLUSTER/next.crt" "$CLUSTER/live.crt"
    wait_for "the new certificate" prints "$(<"$CLUSTER/next.crt")" served_certificate sliceward
}

@test "with --client-ca the extender needs a good client certificate, and admission none" {
    local route
    stop_sliceward
    issue_certificate good /CN=scheduler extendedKeyUsage=clientAuth
    openssl req -new -key "$CLUSTER/good.key" -subj /CN=scheduler |
        openssl x509 -req -CA "$CLUSTER/ca.crt" -CAkey "$CLUSTER/ca.key" -days 0 -out "$CLUSTER/expired.crt"
    wait_for "it to expire" has_expired "$CLUSTER/expired.crt"
    cp "$CLUSTER/good.key" "$CLUSTER/expired.key"
    CLUSTER=$BATS_TEST_TMPDIR make_foreign_client
    cp "$BATS_TEST_TMPDIR"/foreign.* "$CLUSTER"
    cp "$CLUSTER/ca.crt" "$CLUSTER/clients.crt"
    launch_sliceward --snapshot "$CLUSTER/snapshot.json" --client-ca "$CLUSTER/clients.crt"

    for route in filter preempt prioritize; do
        equals "$(for name in good "" foreign server expired; do extender_status "$route" "$name" && echo; done | xargs)" \
            "200 403 403 403 403"
    done
    for cause in "none was sent" "not from a trusted CA" "not for client authentication" "has expired"; do
        contains "$(<"$CLUSTER/sliceward.log")" "$cause"
    done
    equals "$(status_of --data-binary "@$CLUSTER/review.json" "$(sliceward_url)/validate")" 200

    cp "$BATS_TEST_TMPDIR/ca.crt" "$CLUSTER/clients.crt"
    wait_for "the new CA" prints 200 extender_status filter foreign
    equals "$(extender_status filter good)" 403
}

# This client's CA has the same name as ours.
make_foreign_client() {
    openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=local-ca \
        -keyout "$CLUSTER/ca.key" -out "$CLUSTER/ca.crt" 2>/dev/null
    issue_certificate foreign /CN=scheduler extendedKeyUsage=clientAuth
}

@test "requests are counted and timed by route, and unknown paths add no series" {
    post /validate <"$CLUSTER/review.json"
    post /validate <<<'{'
    post /anything <<<'{}'
    equals "$(metric 'sliceward_requests_total{route="/validate",code="200"}')" 1
    equals "$(metric 'sliceward_requests_total{route="/validate",code="400"}')" 1
    equals "$(metric 'sliceward_requests_total{route="other",code="404"}')" 1
    equals "$(metric 'sliceward_request_duration_seconds_bucket{route="/validate",le="+Inf"}')" 2
    run -0 curl -fsS "$(ops_url)/metrics"
    contains "$output" 'sliceward_requests_total{route="/mutate",code="503"} 0'
    contains "$output" 'sliceward_repeated_binding_refusals_total{rule="multi-replica"} 0'
    lacks "$output" anything
    "$CLUSTER/bin/promtool" check metrics <<<"$output"
}

@test "flags that cannot work are refused by name" {
    local flags message
    while IFS='|' read -r flags message; do
        # shellcheck disable=SC2086
        run -2 "$SLICEWARD" serve $flags
        contains "$output" "$message"
    done <<'ROWS'
--tls-cert a|--tls-cert and --tls-key go together
--tls-cert a --tls-key b --tls-secret a/b|name two certificates
--tls-secret a/b|--tls-secret needs a --tls-name
--tls-secret b --tls-name x|--tls-secret takes NAMESPACE/NAME, not "b"
--tls-secret a/b --tls-name x,y|--tls-name takes a DNS name or an IP address
--webhook-config a|--webhook-config needs --tls-secret
--secret-paths a/b|--secret-paths takes an object's name, not "a/b"
--require-client-cert|--require-client-cert needs --tls-secret
--lease a/../b|--lease takes NAMESPACE/NAME
--lease a/b --snapshot c|--lease needs a cluster
--shutdown-delay 5|--shutdown-delay takes a duration
--log-format xml|--log-format takes text|json
--log-format json --tls-cert a|"level":"error","message":"--tls-cert and
ROWS
}

# listens_at ADDRESS HOST...: with port 0, the log tells the port, and each HOST reaches it.
listens_at() {
    local host chosen
    : >"$CLUSTER/other.log"
    start other "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --listen 127.0.0.1:0 --ops-listen "$1"
    wait_for "the port" grep "metrics on port" "$CLUSTER/other.log"
    chosen=$(sed -n 's/.*metrics on port //p' "$CLUSTER/other.log")
    for host in "${@:2}"; do
        equals "$(status_of --noproxy '*' "http://$host:$chosen/healthz")" 200
    done
    stop other TERM
}

@test "an address may have a name, an IPv6 address or no host, and port 0" {
    listens_at localhost:0 localhost
    listens_at :0 127.0.0.1
    if grep -q '^0*1 ' /proc/net/if_inet6; then
        listens_at :0 '[::1]'
        listens_at '[::1]:0' '[::1]'
    else
        run -2 "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --listen '[::1]:0'
        contains "$output" "cannot listen on [::1]:0: "
    fi
    for address in 8443 127.0.0.1:65536 127.0.0.1:; do
        run -2 "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --listen "$address"
        contains "$output" "cannot listen on $address: expected HOST:PORT"
    done
}

@test "it does not start on a port in use, or with a key that does not fit" {
    run -2 "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --listen "127.0.0.1:$(port sliceward)"
    contains "$output" "cannot listen on 127.0.0.1:$(port sliceward): "
    contains "$output" "Address already in use"
    run -2 "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/ca.key"
    contains "$output" "does not belong to the certificate"
}
