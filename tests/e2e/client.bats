#!/usr/bin/env bats
# Kubeconfigs, proxies and paging, against a real kube-apiserver.

load helper

setup_file() {
    cluster_create
    start_control_plane
    # The pod that matters is last by name, and so on the second page.
    {
        gpu_node l4 time-slicing
        namespace prod
        gpu_pod default a 0 | jq -c 'range(520) as $i | .metadata.name = "filler-\($i)"'
        gpu_pod prod slipped-in 1 '.spec.nodeName = "l4"'
    } | create >/dev/null
    start proxy "$BUILD/tests/tools/relay" "$(port proxy)" "$CLUSTER"/server.{crt,key}
}

# finds_the_violation FLAG...
finds_the_violation() {
    run -1 --separate-stderr "$SLICEWARD" audit -o json "$@"
    equals "$(jq -c '[.items[] | .name, .rule]' <<<"$output")" '["slipped-in","shared-in-production"]'
}

@test "a token works, and a list of several pages is read to its end" {
    write_kubeconfig inline "{token: '$(<"$CLUSTER/sliceward.token")'}"
    finds_the_violation --kubeconfig "$CLUSTER/inline.kubeconfig"
}

@test "a client certificate works, in files or inline" {
    issue_certificate client /CN=sliceward extendedKeyUsage=clientAuth
    write_kubeconfig files "{client-certificate: client.crt, client-key: client.key}"
    finds_the_violation --kubeconfig "$CLUSTER/files.kubeconfig"
    "$CLUSTER/bin/kubectl" --kubeconfig "$CLUSTER/files.kubeconfig" config view --flatten >"$BATS_TEST_TMPDIR/flat"
    finds_the_violation --kubeconfig "$BATS_TEST_TMPDIR/flat"
}

@test "an exec plugin works" {
    write_kubeconfig plugin "{exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: jq,
        args: [-n, '{status: {token: env.TOKEN}}'], env: [{name: TOKEN, value: '$(<"$CLUSTER/sliceward.token")'}]}}"
    finds_the_violation --kubeconfig "$CLUSTER/plugin.kubeconfig"
}

@test "a KUBECONFIG list is merged, and --context picks a context" {
    echo '{current-context: other, contexts: [{name: other, context: {cluster: gone}}]}' >"$BATS_TEST_TMPDIR/first"
    local list=$BATS_TEST_TMPDIR/missing:$BATS_TEST_TMPDIR/first:$CLUSTER/sliceward.kubeconfig
    KUBECONFIG=$list run -2 "$SLICEWARD" audit
    contains "$output" 'no cluster named "gone"'
    KUBECONFIG=$list finds_the_violation --context local
}

@test "the server is verified, under tls-server-name if that is set" {
    sed 's/certificate-authority:/tls-server-name: api.local.test, &/' "$CLUSTER/sliceward.kubeconfig" >"$CLUSTER/named"
    finds_the_violation --kubeconfig "$CLUSTER/named"

    sed -i 's/api.local.test/other.local.test/' "$CLUSTER/named"
    run -2 "$SLICEWARD" audit --kubeconfig "$CLUSTER/named"
    contains "$output" "other.local.test"

    sed 's/, certificate-authority: ca.crt//' "$CLUSTER/sliceward.kubeconfig" >"$CLUSTER/untrusting"
    run -2 "$SLICEWARD" audit --kubeconfig "$CLUSTER/untrusting"
    contains "$output" "certificate"
}

# reaches ROUTE CLUSTER-FIELDS [VARIABLE=VALUE...]: kubectl and sliceward both read the cluster, and the proxy's log shows that
# both went by the route CONNECT, SOCKS or direct.
reaches() {
    local config=$CLUSTER/proxied.kubeconfig program route
    sed "s|{server: .*|{$2}|" "$CLUSTER/sliceward.kubeconfig" >"$config"
    for program in "$CLUSTER/bin/kubectl get --raw /api/v1/nodes" "$SLICEWARD audit -n default"; do
        : >"$CLUSTER/proxy.log"
        # shellcheck disable=SC2086 # the words are a command
        env {https,no,all}_proxy= {HTTPS,NO,ALL}_PROXY= "${@:3}" $program --kubeconfig "$config" >/dev/null
        route=$(grep -oE -m 1 '^(CONNECT|SOCKS)' "$CLUSTER/proxy.log") || route=direct
        equals "$program: $route" "$program: $1"
    done
}

@test "a proxy is used as kubectl uses it, whatever its scheme" {
    local proxy url server
    proxy=127.0.0.1:$(port proxy) url=https://api.local.test:$(port apiserver)
    server="server: '$url', certificate-authority: ca.crt"
    reaches CONNECT "$server" HTTPS_PROXY="$proxy"
    reaches CONNECT "$server" HTTPS_PROXY="https://$proxy"
    reaches CONNECT "server: '$url', certificate-authority-data: $(base64 -w 0 "$CLUSTER/ca.crt")" HTTPS_PROXY="https://$proxy"
    reaches CONNECT "server: '$url', insecure-skip-tls-verify: true, proxy-url: 'https://$proxy'"
    reaches SOCKS "$server" HTTPS_PROXY="socks5://$proxy"
    reaches SOCKS "$server, proxy-url: 'socks5://$proxy'" HTTPS_PROXY="$proxy" NO_PROXY='*'
}

@test "NO_PROXY is about the server's address, not its tls-server-name, and ALL_PROXY is not read" {
    local proxy server
    # 0.0.0.0 is this machine, but not a loopback address, which would never get a proxy.
    proxy=http://127.0.0.1:$(port proxy)
    server="server: 'https://0.0.0.0:$(port apiserver)', tls-server-name: api.local.test, certificate-authority: ca.crt"
    reaches direct "$server" ALL_PROXY="$proxy"
    reaches direct "$server" HTTPS_PROXY="$proxy" NO_PROXY="other, 0.0.0.0:$(port apiserver)"
    reaches CONNECT "$server" HTTPS_PROXY="$proxy" NO_PROXY=api.local.test,0.0.0.0:1
    contains "$(<"$CLUSTER/proxy.log")" "CONNECT 0.0.0.0:$(port apiserver) "
}

@test "a running instance trusts the authorities that its CA file holds now" {
    openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=former-ca -keyout /dev/null \
        -out "$CLUSTER/rotating.crt" 2>/dev/null
    sed 's/ca.crt/rotating.crt/' "$CLUSTER/sliceward.kubeconfig" >"$CLUSTER/rotating.kubeconfig"
    start sliceward "$SLICEWARD" serve --kubeconfig "$CLUSTER/rotating.kubeconfig" --listen "127.0.0.1:$(port sliceward)" \
        --ops-listen "127.0.0.1:$(port sliceward-ops)" --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key"
    wait_for "the refusal" grep "cannot list nodes: SSL certificate problem" "$CLUSTER/sliceward.log"

    cat "$CLUSTER/ca.crt" >>"$CLUSTER/rotating.crt"
    wait_until_up sliceward "$(ops_url)/readyz"
    stop_sliceward
}

@test "a snapshot from kubectl gives the same, as YAML and as JSON" {
    for format in yaml json; do
        kubectl get nodes,namespaces,pods,runtimeclasses,pvc,pv,pdb -A -o "$format" >"$BATS_TEST_TMPDIR/snapshot"
        finds_the_violation --snapshot "$BATS_TEST_TMPDIR/snapshot"
    done
}

# bats test_tags=dra
@test "objects that the API server takes and json-c cannot hold stop nothing" {
    local deep
    deep=$(printf '{"f:a":%.0s' {1..500})'{}'$(printf '}%.0s' {1..500})
    gpu_pod default nul 0 '.spec.volumes = [{name: "a", csi: {driver: "a", volumeAttributes: {"a\u0000": "b"}}}]' | create
    gpu_claim default deep MPS | sed "s/\"MPS\"/$deep/" |
        kubectl create --raw /apis/resource.k8s.io/v1/namespaces/default/resourceclaims -f - >/dev/null
    finds_the_violation --kubeconfig "$CLUSTER/sliceward.kubeconfig"
}

@test "check needs no permission for pods, and audit says that it needs one" {
    issue_certificate reader /CN=reader extendedKeyUsage=clientAuth
    write_kubeconfig reader "{client-certificate: reader.crt, client-key: reader.key}"
    kubectl create clusterrole reader --verb list --resource nodes,namespaces
    kubectl create clusterrolebinding reader --clusterrole reader --user reader
    wait_for "the role" kubectl get nodes --as reader

    run -1 "$SLICEWARD" check -f - --kubeconfig "$CLUSTER/reader.kubeconfig" < <(gpu_pod prod a 1)
    contains "$output" "warning: continuing without pods"
    run -2 "$SLICEWARD" audit --kubeconfig "$CLUSTER/reader.kubeconfig"
    contains "$output" "cannot list pods: the API server answered 403"
}
