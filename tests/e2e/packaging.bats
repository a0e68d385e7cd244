#!/usr/bin/env bats
# What a user gets from the source archive, from a clone, and in the image.

load helper
load proxy

# build FOLDER MAKE-ARGUMENT...: as a user would, but unoptimised, which is quicker.
build() { env -u MAKEFLAGS -u MAKELEVEL -u BUILD make -s -j"$(nproc)" -C "$1" CFLAGS=-O0 "${@:2}"; }

setup_file() {
    cluster_create
    start_control_plane_with_proxy
    { namespace prod && gpu_node shared time-slicing NVIDIA-L4 1 23034 g6.xlarge; } | create
    HOURS_AHEAD=1 workload_telemetry <<<'- - shared 0 - 0 0 23034' | load_telemetry
    start_prometheus
    expose default prometheus-operated 'operated-prometheus: "true"' "$(port prometheus)"
    gpu_pod prod api 1 >"$CLUSTER/pod.json"

    build "$ROOT" dist BUILD="$CLUSTER/dist"
    mkdir "$CLUSTER/source"
    tar -xzf "$CLUSTER"/dist/sliceward-*.tar.gz -C "$CLUSTER/source" --strip-components 1
    cp -r "$CLUSTER/source" "$CLUSTER/origin"
    build "$CLUSTER/source" install DESTDIR="$CLUSTER/staged" PREFIX="/opt/a b"
    build "$CLUSTER/source" rootfs ROOTFS="$CLUSTER/rootfs"
    mv "$CLUSTER/source" "$CLUSTER/moved"
    export INSTALLED="$CLUSTER/staged/opt/a b"
}

teardown() { stop_sliceward; }

denies() { mentions shared-in-production post /validate < <(jq '{request: {uid: "u", namespace: "prod", object: .}}' "$CLUSTER/pod.json"); }

# first_report PREFIX [FLAG...]: it gets nothing of ours but the prefix and a kubeconfig.
first_report() { env -i PATH="$1/bin" KUBECONFIG="$CLUSTER/admin.kubeconfig" sliceward report "${@:2}"; }

# works PREFIX
works() {
    cd "$BATS_TEST_TMPDIR" || return
    wait_for "the Service" mentions "Usage is from Prometheus at default/prometheus-operated" first_report "$1"
    # One g6.xlarge costs $0.8048 an hour, and its GPU did nothing.
    first_report "$1" -o json | satisfies '.billUSD == 587.5 and .idleUSD == .billUSD and (.priceSources[0] | startswith("AWS list prices"))'
    run -1 "$1/bin/sliceward" check -f "$CLUSTER/pod.json" --kubeconfig "$CLUSTER/admin.kubeconfig"
    contains "$output" shared-in-production
    PATH=$1/bin:$PATH run -0 "$CLUSTER/bin/kubectl" sliceward report nodes -o html --kubeconfig "$CLUSTER/admin.kubeconfig"
    contains "$output" NVIDIA-L4
    SLICEWARD=$1/bin/sliceward start_sliceward
    denies
}

@test "installed from the archive, it works with its source gone" {
    works "$INSTALLED"
}

@test "installed from a clone, it works, and uninstall removes it" {
    git -C "$CLUSTER/origin" init -q
    git -C "$CLUSTER/origin" add .
    git -C "$CLUSTER/origin" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -q -m Source
    git clone -q "file://$CLUSTER/origin" "$CLUSTER/clone"
    # The sources are the archive's, so they are not compiled a second time.
    diff -r --exclude .git --exclude build "$CLUSTER/moved" "$CLUSTER/clone"
    (cd "$CLUSTER/moved" && find build -name '*.o' -exec cp --parents -t "$CLUSTER/clone" {} +)
    build "$CLUSTER/clone" install PREFIX="$CLUSTER/prefix"
    prints "" git -C "$CLUSTER/clone" status --short
    works "$CLUSTER/prefix"
    build "$CLUSTER/clone" uninstall PREFIX="$CLUSTER/prefix"
    prints "" find "$CLUSTER/prefix" ! -type d
}

# completes WORD...: what bash offers for the last.
completes() {
    # shellcheck disable=SC2034
    local COMP_WORDS=(sliceward "$@") COMP_CWORD=$# COMPREPLY=()
    _sliceward sliceward "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

# subcommands WORD...: prints what that command's help lists under Commands or Reports.
subcommands() { "$SLICEWARD" "$@" --help | awk '/^[A-Z]/ { listed = /^(Commands|Reports):/ } listed && /^  / { print $1 }'; }

# is_documented WORD...: the man page and both completions have that command's flags, and no others.
is_documented() {
    local help flags section
    help=$("$SLICEWARD" "$@" --help)
    flags=$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help" | xargs)
    contains "$flags" --config
    equals "$(completes "$@" --)" "$flags"
    equals "$(sed -n "/^'sliceward $* '/,/^) ;;/s/^    '\*\(--[a-z-]*\).*/\1/p" "$INSTALLED/share/zsh/site-functions/_sliceward" | xargs)" "$flags"

    section=$(awk -v heading="   $(sed -n 's/^Usage: //p' <<<"$help")" '/^ ? ? ?[^ ]/ { shown = $0 == heading } shown' "$BATS_TEST_TMPDIR/man.txt")
    equals "$(sed -nE 's/^ {7}(-., )?(--[a-z-]+).*/\2/p' <<<"$section" | xargs)" "$flags"
    contains "$section" "$(head -n 1 <<<"$help")"
    contains "$section" "$(sed -n '/^Flags:/{n;n;s/^ *//p}' <<<"$help")"
    contains "$section" "$(tail -n 1 <<<"$help" | sed 's/^ *//')"
}

@test "the man page and the completions have each command and report, with its own flags" {
    local command report
    # shellcheck disable=SC1091
    source "$INSTALLED/share/bash-completion/completions/sliceward"
    prints "" groff -man -ww -z "$INSTALLED/share/man/man1/sliceward.1"
    groff -man -Tascii -P -cbou -rLL=900n "$INSTALLED/share/man/man1/sliceward.1" >"$BATS_TEST_TMPDIR/man.txt"
    contains "$(subcommands | xargs)" "serve check"
    contains "$(subcommands report | xargs)" "workloads nodes"
    for command in $(subcommands); do
        is_documented "$command"
    done
    for report in $(subcommands report); do
        is_documented report "$report"
    done
    contains "$(completes "")" "$(subcommands | xargs) --kubeconfig"
    equals "$(completes --v)" --version
    equals "$(completes report n)" nodes
    equals "$(completes report nodes -o "")" "table json yaml csv html"
    equals "$(completes check -o "")" "table json yaml sarif junit github"
    equals "$(completes -o j)" "json junit"
    equals "$(completes report workloads --status i)" idle
    equals "$(completes check -f "$CLUSTER/pod")" "$CLUSTER/pod.json"
    equals "$(completes serve --listen "")" ""
}

@test "the image's files are under 30 MB, and hold one program" {
    (($(du -sb "$CLUSTER/rootfs" | cut -f 1) < 30000000))
    equals "$(cd "$CLUSTER/rootfs" && find . -type f -perm /111 ! -name '*.so*')" ./usr/bin/sliceward
    prints "" find "$CLUSTER/rootfs" -perm /6022 -o ! -perm -004
}

# Only root may call chroot; anyone else gets the permission from a user namespace.
in_image() {
    if ((EUID == 0)); then
        IN_IMAGE=(chroot --userspec 65532:65532 --groups '' "$CLUSTER/rootfs")
    else
        IN_IMAGE=(unshare --map-user 65532 --map-group 65532 --root "$CLUSTER/rootfs")
    fi
    IN_IMAGE+=("$(sed -n 's/^ENTRYPOINT \["\(.*\)"\]/\1/p' "$ROOT/Containerfile")")
}

@test "it serves from the image's files as a non-root user, finding the API server by name" {
    local image=$CLUSTER/rootfs account=$CLUSTER/rootfs/var/run/secrets/kubernetes.io/serviceaccount
    # What a kubelet would mount.
    umask 022
    echo '127.0.0.1 api.local.test' >"$image/etc/hosts"
    install -D -m 644 "$CLUSTER/sliceward.token" "$account/token"
    install -m 644 "$CLUSTER/ca.crt" "$account"
    install -D -m 644 -t "$image$CLUSTER" "$CLUSTER"/server.{crt,key}

    in_image
    KUBERNETES_SERVICE_HOST=api.local.test KUBERNETES_SERVICE_PORT=$(port apiserver) NO_PROXY='*' \
        start sliceward "${IN_IMAGE[@]}" serve --listen "127.0.0.1:$(port sliceward)" --ops-listen "127.0.0.1:$(port sliceward-ops)" \
        --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key"
    wait_until_up sliceward "$(ops_url)/readyz"
    denies
    run -1 grep -E '^Uid:\s+0\s|^CapEff:.*[1-9a-f]$' "/proc/$(<"$CLUSTER/sliceward.pid")/status"

    # With no CA named, as for a hosted Prometheus, the image's own bundle decides.
    sed -e 's/127.0.0.1/api.local.test/; s/, certificate-authority: ca.crt//' \
        -e "s/tokenFile: [a-z.]*/token: \"$(<"$CLUSTER/sliceward.token")\"/" "$CLUSTER/sliceward.kubeconfig" >"$image/kubeconfig"
    NO_PROXY='*' run -2 "${IN_IMAGE[@]}" audit --kubeconfig /kubeconfig
    contains "$output" certificate
    cat "$CLUSTER/ca.crt" >>"$image/etc/ssl/certs/ca-certificates.crt"
    NO_PROXY='*' run -0 "${IN_IMAGE[@]}" audit --kubeconfig /kubeconfig
}
