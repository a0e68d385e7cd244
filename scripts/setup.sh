#!/usr/bin/env bash
# Installs what a job needs and this machine lacks, saying so first.
# Usage: scripts/setup.sh build|demo|test|bench|lint|kubernetes
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=scripts/lib/common.sh
source "$here/lib/common.sh"
# shellcheck source=scripts/lib/tools.sh
source "$here/lib/tools.sh"

KUBERNETES_DOWNLOAD_URL=${KUBERNETES_DOWNLOAD_URL:-https://dl.k8s.io/release}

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
    need_command "${CC:-cc}" gcc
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

# Installing these packages would start etcd and Prometheus as system services, so they are
# unpacked into the cache instead.
unpack_servers() {
    local packages=() file
    find_tool etcd >/dev/null || packages+=(etcd-server)
    { find_tool prometheus && find_tool promtool; } >/dev/null || packages+=(prometheus)
    ((${#packages[@]} > 0)) || return 0

    say "Unpacking system packages into $SERVER_CACHE: ${packages[*]}"
    prepare_apt "${packages[@]}"
    # Newer releases ship promtool on its own.
    if [[ $(apt-cache show promtool 2>/dev/null) == *Filename:* ]]; then
        packages+=(promtool)
    fi
    mkdir -p "$SERVER_CACHE/packages"
    (cd "$SERVER_CACHE/packages" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${packages[@]}")
    for file in "$SERVER_CACHE"/packages/*.deb; do
        dpkg-deb --extract "$file" "$SERVER_CACHE"
    done
    rm -r "$SERVER_CACHE/packages"
}

# download_kubernetes NAME: nothing reaches bin/ unless its checksum is right.
download_kubernetes() {
    local name=$1 arch url expected actual partial=$KUBERNETES_CACHE/$1.partial
    case $(uname -m) in
    x86_64) arch=amd64 ;;
    aarch64) arch=arm64 ;;
    *) arch=$(uname -m) ;;
    esac
    url=$KUBERNETES_DOWNLOAD_URL/v$KUBERNETES_VERSION/bin/linux/$arch/$name

    say "Downloading $url"
    mkdir -p "$KUBERNETES_CACHE/bin"
    expected=$(curl -fsSL --retry 2 "$url.sha256") || die "cannot download $url.sha256"
    curl -fsSL --retry 2 -o "$partial" "$url" || die "cannot download $url"
    actual=$(sha256sum <"$partial")
    if [[ ${actual%% *} != "${expected%% *}" ]]; then
        rm "$partial"
        die "$url has checksum ${actual%% *}, but ${expected%% *} was published"
    fi
    chmod +x "$partial"
    mv "$partial" "$KUBERNETES_CACHE/bin/$name"
}

install_kubernetes() {
    local absent=() name conda
    for name in kube-apiserver kube-scheduler kubectl; do
        find_tool "$name" >/dev/null || absent+=("$name")
    done
    ((${#absent[@]} > 0)) || return 0

    say "Installing Kubernetes $KUBERNETES_VERSION into $KUBERNETES_CACHE: ${absent[*]}"
    if conda=$(type -P micromamba || type -P conda); then
        rm -rf "$KUBERNETES_CACHE"
        "$conda" create --yes --quiet --prefix "$KUBERNETES_CACHE" \
            --override-channels --channel conda-forge \
            "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" >&2
    else
        for name in "${absent[@]}"; do
            download_kubernetes "$name"
        done
    fi
    for name in "${absent[@]}"; do
        find_tool "$name" >/dev/null || die "$name $KUBERNETES_VERSION does not run on this machine"
    done
}

case ${1:-} in
build)
    need_build_tools
    install_missing
    ;;
demo | test)
    need_build_tools
    need_harness_tools
    if [[ $1 == test ]]; then
        need_library cmocka libcmocka-dev
        need_command bats bats
        need_browser
    fi
    install_missing
    unpack_servers
    install_kubernetes
    ;;
bench)
    need_build_tools
    need_library cmocka libcmocka-dev
    install_missing
    ;;
lint)
    need_build_tools
    need_library cmocka libcmocka-dev
    need_command clang-format clang-format
    need_command clang-tidy clang-tidy
    need_command shellcheck shellcheck
    install_missing
    ;;
kubernetes) install_kubernetes ;;
*) die "usage: $0 build|demo|test|bench|lint|kubernetes" ;;
esac
