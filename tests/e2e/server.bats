#!/usr/bin/env bats
# The listeners, with no control plane.

load helper

setup_file() {
    cluster_create
    gpu_node l4 time-slicing >"$CLUSTER/snapshot.json"
    gpu_pod dev a 2 '{request: {uid: "u", kind: {kind: "Pod"}, operation: "CREATE", namespace: "dev", object: .}}' >"$CLUSTER/review.json"
}

setup() { launch_sliceward --snapshot "$CLUSTER/snapshot.json"; }
teardown() { stop_sliceward; }

status_of() { curl -s -o /dev/null -w '%{http_code}' --cacert "$CLUSTER/ca.crt" "$@"; }
handshake() { openssl s_client -connect "127.0.0.1:$(port sliceward)" -cipher DEFAULT@SECLEVEL=0 "$1" </dev/null; }
refuses_connections() { ! curl -s "$(ops_url)/healthz" && ! status_of "$(sliceward_url)/healthz"; }

@test "a snapshot fills the cache" {
    equals "$(status_of "$(ops_url)/readyz")" 200
    equals "$(post /validate <"$CLUSTER/review.json" | jq -c '.response | [.uid, .allowed, .status.code]')" '["u",false,403]'
}

@test "TLS 1.2 and 1.3 are spoken, and nothing older" {
    handshake -tls1_2
    handshake -tls1_3
    run -1 handshake -tls1_1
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
    equals "$(status_of -d '{}' "$(ops_url)/validate")" 404
    equals "$(status_of --data-binary "@$CLUSTER/review.json" "$(sliceward_url)/validate")" 200
}

@test "until the cache is synced it answers 503, but for a pod without GPUs" {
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

    wait "$client" "$server"
    contains "$(<"$CLUSTER/exchange")" '"allowed":false'
    contains "$(<"$CLUSTER/exchange")" 'Connection: close'
}

@test "with no certificate given it makes one" {
    stop_sliceward
    start sliceward "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" \
        --listen "127.0.0.1:$(port sliceward)" --ops-listen "127.0.0.1:$(port sliceward-ops)"
    wait_until_up sliceward "$(sliceward_url)/readyz" --insecure
}

@test "it does not start on a port in use, or with a key that does not fit" {
    run -2 "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --listen "127.0.0.1:$(port sliceward)"
    contains "$output" "cannot listen on 127.0.0.1:$(port sliceward): Address already in use"
    run -2 "$SLICEWARD" serve --snapshot "$CLUSTER/snapshot.json" --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/ca.key"
    contains "$output" "does not belong to the certificate"
}
