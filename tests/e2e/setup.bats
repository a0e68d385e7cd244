#!/usr/bin/env bats
# The release downloads, against a server on loopback.

load helper

setup_file() {
    local tool folder
    cluster_create
    # A machine with no Kubernetes, no Helm and no conda on its PATH.
    mkdir "$CLUSTER/path"
    for tool in bash dirname uname curl sha256sum mkdir chmod mv rm tar gzip; do
        ln -s "$(type -P "$tool")" "$CLUSTER/path"
    done
    for tool in kube-apiserver kube-controller-manager kube-scheduler kubectl; do
        for folder in "$CLUSTER/site/v$KUBERNETES_VERSION/bin/linux/"{amd64,arm64}; do
            mkdir -p "$folder"
            printf '#!/bin/sh\necho Kubernetes v%s\n' "$KUBERNETES_VERSION" >"$folder/$tool"
            sha256sum <"$folder/$tool" | cut -d ' ' -f 1 >"$folder/$tool.sha256"
        done
    done
    cd "$CLUSTER/site" || return
    for folder in linux-{amd64,arm64}; do
        mkdir "$folder"
        printf '#!/bin/sh\n' >"$folder/helm"
        chmod +x "$folder/helm"
        touch "$folder/LICENSE"
        tar -czf "helm-v$HELM_VERSION-$folder.tar.gz" "$folder"
        sha256sum "helm-v$HELM_VERSION-$folder.tar.gz" >"helm-v$HELM_VERSION-$folder.tar.gz.sha256sum"
    done
    start site openssl s_server -WWW -accept "127.0.0.1:$(port site)" -cert "$CLUSTER/server.crt" -key "$CLUSTER/server.key"
    wait_until_up site "https://127.0.0.1:$(port site)/"
}

# install JOB [VARIABLE=VALUE...]
install() {
    env -i PATH="$CLUSTER/path" SLICEWARD_CACHE="$BATS_TEST_TMPDIR/cache" CURL_CA_BUNDLE="$CLUSTER/ca.crt" \
        KUBERNETES_VERSION="$KUBERNETES_VERSION" KUBERNETES_DOWNLOAD_URL="https://127.0.0.1:$(port site)" \
        HELM_VERSION="$HELM_VERSION" HELM_DOWNLOAD_URL="https://127.0.0.1:$(port site)" \
        "${@:2}" "$ROOT/scripts/setup.sh" "$1"
}

installed() { find "$BATS_TEST_TMPDIR" -type f -printf '%f\n' | sort | xargs; }

@test "missing programs are downloaded once, and it says so first" {
    run -0 install kubernetes
    contains "${lines[0]}" "Installing Kubernetes $KUBERNETES_VERSION"
    equals "$(installed)" "kube-apiserver kube-controller-manager kube-scheduler kubectl"
    run -0 install kubernetes
    equals "$output" ""
}

@test "KUBEBUILDER_ASSETS is used, and what it lacks is downloaded" {
    mkdir "$CLUSTER/assets"
    ln -s "$CLUSTER"/bin/{kube-apiserver,kubectl} "$CLUSTER/assets"
    run -0 install kubernetes KUBEBUILDER_ASSETS="$CLUSTER/assets"
    equals "$(installed)" "kube-controller-manager kube-scheduler"
}

@test "a download with the wrong checksum is not kept" {
    tee -a "$CLUSTER"/site/*/bin/linux/*/kube-apiserver <<<"# changed"
    run -2 install kubernetes
    contains "$output" "was published"
    equals "$(installed)" ""
}

@test "Helm is downloaded once, and only with the right checksum" {
    run -0 install helm
    contains "${lines[0]}" "Installing Helm $HELM_VERSION"
    equals "$(installed)" helm
    run -0 install helm
    equals "$output" ""

    rm -r "$BATS_TEST_TMPDIR/cache"
    tee -a "$CLUSTER"/site/helm-*.tar.gz <<<changed
    run -2 install helm
    contains "$output" "was published"
    equals "$(installed)" ""
}
