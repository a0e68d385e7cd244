#!/usr/bin/env bats
# Kubeconfigs and paging, against a real kube-apiserver.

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
