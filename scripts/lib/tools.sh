# shellcheck shell=bash
# Where the control plane's programs, Helm and OPA are. scripts/setup.sh installs the missing ones.

KUBERNETES_VERSION=${KUBERNETES_VERSION:-1.34.3}
HELM_VERSION=${HELM_VERSION:-4.2.0}
OPA_VERSION=${OPA_VERSION:-1.17.0}
TOOL_CACHE=${SLICEWARD_CACHE:-${XDG_CACHE_HOME:-~/.cache}/sliceward}
KUBERNETES_CACHE=$TOOL_CACHE/kubernetes-$KUBERNETES_VERSION
HELM_CACHE=$TOOL_CACHE/helm-$HELM_VERSION
OPA_CACHE=$TOOL_CACHE/opa-$OPA_VERSION
SERVER_CACHE=$TOOL_CACHE/servers

# DRA is on by default from 1.34.
serves_dra() { (($(cut -d . -f 2 <<<"$KUBERNETES_VERSION") >= 34)); }

# is_wanted_kubernetes FILE: is it a Kubernetes program of our minor version?
is_wanted_kubernetes() {
    local version
    [[ -x $1 ]] || return 1
    case ${1##*/} in
    kubectl) version=$("$1" version --client 2>/dev/null) ;;
    *) version=$("$1" --version 2>/dev/null) ;;
    esac
    [[ $version == *" v${KUBERNETES_VERSION%.*}."* ]]
}

# find_tool NAME: prints the program's path, or fails.
find_tool() {
    local name=$1 path
    case $name in
    kube*)
        for path in "${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS/$name}" "$(type -P "$name")" \
            "$KUBERNETES_CACHE/bin/$name"; do
            if is_wanted_kubernetes "$path"; then
                echo "$path"
                return
            fi
        done
        return 1
        ;;
    *) PATH=$PATH:$SERVER_CACHE/usr/bin:$HELM_CACHE/bin:$OPA_CACHE/bin type -P "$name" ;;
    esac
}

find_browser() { type -P chromium || type -P google-chrome || type -P chromium-browser; }

# browse PROFILE-FOLDER ARGUMENT...: runs the browser with no window and no calls of its own.
browse() {
    local flags=(--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update --log-level=3)
    ((EUID != 0)) || flags+=(--no-sandbox)
    timeout 120 "$(find_browser)" "${flags[@]}" --user-data-dir="$1" "${@:2}"
}
