#!/usr/bin/env bash
# Installs what a job needs and this machine lacks, saying so first.
# Usage: scripts/setup.sh build|demo|test|coverage|bench|speed|plan|fuzz|lint|kubernetes|helm
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=scripts/lib/common.sh
source "$here/lib/common.sh"
# shellcheck source=scripts/lib/tools.sh
source "$here/lib/tools.sh"

KUBERNETES_DOWNLOAD_URL=${KUBERNETES_DOWNLOAD_URL:-https://dl.k8s.io/release}
HELM_DOWNLOAD_URL=${HELM_DOWNLOAD_URL:-https://get.helm.sh}

missing=()
apt_is_current=

need_command() { have "$1" || missing+=("$2"); }
need_library() { pkg-config --exists "$1" 2>/dev/null || missing+=("$2"); }

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        die "there is no sudo here. Run this as root, then try again: $*"
    fi
}

# prepare_apt PACKAGE...
prepare_apt() {
    have apt-get || die "this is not Debian or Ubuntu. Install your system's equivalent of: $*"
    [[ -n $apt_is_current ]] || as_root apt-get update -qq
    apt_is_current=yes
}

install_missing() {
    ((${#missing[@]} > 0)) || return 0
    say "Installing system packages: ${missing[*]}"
    prepare_apt "${missing[@]}"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    missing=()
}

need_build_tools() {
    local compiler=${CC:-cc}
    need_command "${compiler%% *}" gcc
    need_command pkg-config pkg-config
    [[ -e /usr/include/stdio.h ]] || missing+=(libc6-dev)
    need_library libmicrohttpd libmicrohttpd-dev
    need_library gnutls libgnutls28-dev
    need_library openssl libssl-dev
    need_library json-c libjson-c-dev
    need_library libcurl libcurl4-openssl-dev
    need_library yaml-0.1 libyaml-dev
}

need_harness_tools() {
    need_command curl curl
    need_command openssl openssl
    need_command jq jq
    need_command xmllint libxml2-utils
    need_command awk mawk
    [[ -e /etc/ssl/certs/ca-certificates.crt ]] || missing+=(ca-certificates)
}

# Ubuntu's package installs a snap.
need_browser() {
    if find_browser >/dev/null; then
        return
    elif grep -qsi ubuntu /etc/os-release; then
        missing+=(chromium-browser)
    else
        missing+=(chromium)
    fi
}

need_fuzzer() {
    need_command clang clang
    compgen -G "$(clang -print-runtime-dir 2>/dev/null)/libclang_rt.fuzzer*" >/dev/null || missing+=(libclang-rt-dev)
}

# unpack_servers [PACKAGE...]: etcd, Prometheus, and packages that are named after their program.
# Installing them would start system services, so they are unpacked into the cache instead.
unpack_servers() {
    local packages=() file name
    for name in "$@"; do
        find_tool "$name" >/dev/null || packages+=("$name")
    done
    find_tool etcd >/dev/null || packages+=(etcd-server)
    { find_tool prometheus && find_tool promtool; } >/dev/null || packages+=(prometheus)
    ((${#packages[@]} > 0)) || return 0

    say "Unpacking system packages into $SERVER_CACHE: ${packages[*]}"
    prepare_apt "${packages[@]}"
    # Newer releases ship promtool on its own.
    if [[ ${packages[*]} == *prometheus* && $(apt-cache show promtool 2>/dev/null) == *Filename:* ]]; then
        packages+=(promtool)
    fi
    mkdir -p "$SERVER_CACHE/packages"
    (cd "$SERVER_CACHE/packages" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${packages[@]}")
    for file in "$SERVER_CACHE"/packages/*.deb; do
        dpkg-deb --extract "$file" "$SERVER_CACHE"
    done
    rm -r "$SERVER_CACHE/packages"
}

architecture() {
    case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) uname -m ;;
    esac
}

# download URL CHECKSUM-URL FILE: FILE is made only if its checksum is right.
download() {
    local url=$1 partial=$3.partial expected actual
    say "Downloading $url"
    expected=$(curl -fsSL --retry 2 "$2") || die "cannot download $2"
    curl -fsSL --retry 2 -o "$partial" "$url" || die "cannot download $url"
    actual=$(sha256sum <"$partial")
    if [[ ${actual%% *} != "${expected%% *}" ]]; then
        rm "$partial"
        die "$url has checksum ${actual%% *}, but ${expected%% *} was published"
    fi
    mv "$partial" "$3"
}

find_conda() { type -P micromamba || type -P conda; }

# install_from_conda FOLDER PACKAGE...
install_from_conda() {
    rm -rf "$1"
    "$(find_conda)" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

install_kubernetes() {
    local absent=() name url
    for name in kube-apiserver kube-controller-manager kube-scheduler kubectl; do
        find_tool "$name" >/dev/null || absent+=("$name")
    done
    ((${#absent[@]} > 0)) || return 0

    say "Installing Kubernetes $KUBERNETES_VERSION into $KUBERNETES_CACHE: ${absent[*]}"
    if find_conda >/dev/null; then
        install_from_conda "$KUBERNETES_CACHE" \
            "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION"
    else
        mkdir -p "$KUBERNETES_CACHE/bin"
        for name in "${absent[@]}"; do
            url=$KUBERNETES_DOWNLOAD_URL/v$KUBERNETES_VERSION/bin/linux/$(architecture)/$name
            download "$url" "$url.sha256" "$KUBERNETES_CACHE/bin/$name"
            chmod +x "$KUBERNETES_CACHE/bin/$name"
        done
    fi
    for name in "${absent[@]}"; do
        find_tool "$name" >/dev/null || die "$name $KUBERNETES_VERSION does not run on this machine"
    done
}

install_helm() {
    local url archive=$HELM_CACHE/helm.tar.gz
    ! find_tool helm >/dev/null || return 0

    say "Installing Helm $HELM_VERSION into $HELM_CACHE"
    if find_conda >/dev/null; then
        install_from_conda "$HELM_CACHE" "kubernetes-helm=$HELM_VERSION"
    else
        url=$HELM_DOWNLOAD_URL/helm-v$HELM_VERSION-linux-$(architecture).tar.gz
        mkdir -p "$HELM_CACHE/bin"
        download "$url" "$url.sha256sum" "$archive"
        tar -xzf "$archive" -C "$HELM_CACHE/bin" --no-same-owner --strip-components 1 "linux-$(architecture)/helm"
        rm "$archive"
    fi
    "$HELM_CACHE/bin/helm" version >/dev/null || die "Helm $HELM_VERSION does not run on this machine"
}

install_opa() {
    ! find_tool opa >/dev/null || return 0
    find_conda >/dev/null || die "put opa, or micromamba or conda to install it with, on the PATH"
    say "Installing OPA $OPA_VERSION into $OPA_CACHE"
    install_from_conda "$OPA_CACHE" "opa=$OPA_VERSION"
}

# Also installs the system packages that have been asked for so far.
install_control_plane() {
    need_build_tools
    need_harness_tools
    install_missing
    unpack_servers
    install_kubernetes
}

need_test_runners() {
    need_library cmocka libcmocka-dev
    need_command bats bats
}

case ${1:-} in
build)
    need_build_tools
    install_missing
    ;;
demo) install_control_plane ;;
test | coverage)
    need_test_runners
    need_command git git
    need_command groff groff-base
    need_browser
    [[ $1 == test ]] || need_command gcovr gcovr
    install_control_plane
    unpack_servers victoria-metrics
    install_helm
    ;;
speed)
    need_test_runners
    [[ -x /usr/bin/time ]] || missing+=(time)
    install_control_plane
    install_opa
    ;;
plan)
    need_test_runners
    need_browser
    [[ -x /usr/bin/time ]] || missing+=(time)
    /usr/bin/python3 -c 'import scipy' 2>/dev/null || missing+=(python3-scipy)
    install_control_plane
    ;;
bench | fuzz)
    need_build_tools
    need_library cmocka libcmocka-dev
    [[ $1 == bench ]] || need_fuzzer
    install_missing
    ;;
lint)
    need_build_tools
    need_library cmocka libcmocka-dev
    need_command clang-format clang-format
    need_command clang-tidy clang-tidy
    need_command shellcheck shellcheck
    need_command tsc node-typescript
    install_missing
    ;;
kubernetes) install_kubernetes ;;
helm) install_helm ;;
*) die "usage: $0 build|demo|test|coverage|bench|speed|plan|fuzz|lint|kubernetes|helm" ;;
esac
