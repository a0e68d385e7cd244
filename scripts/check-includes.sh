#!/usr/bin/env bash
# Checks that includes point one way, that none runs in a circle, and that the pure layers stay pure.
# Usage: scripts/check-includes.sh [ROOT]
set -euo pipefail
cd "${1:-$(dirname "${BASH_SOURCE[0]}")/..}"

# A file may include its own layer and those on earlier lines. Layers on one line may not include
# each other. A file belongs to the deepest folder that is listed.
LAYERS='
shared/base
shared/json
shared/os
shared/model
shared/policy
shared/engine/usage
shared/engine/cost
shared/engine/advice
shared/engine/planner
shared/engine/placement
shared/engine
shared/codec
shared/http
shared/kube
shared/cache
shared/telemetry
shared/report
certs webhook extender
server
cli scripts'

# These do no I/O, read no clock and know no JSON.
PURE='^shared/(model|policy|engine)/'
IMPURE='^shared/(os|json)/'

status=0
fail() {
    echo "$*; see docs/architecture.md" >&2
    status=1
}

declare -A rank
line=0
while read -ra folders; do
    line=$((line + 1))
    for folder in "${folders[@]}"; do
        rank[$folder]=$line
        [[ -d $folder ]] || fail "the layer $folder has no folder"
    done
done <<<"$LAYERS"

# find_layer FILE: sets `layer`, to nothing if the file is in none.
find_layer() {
    layer=$1
    until [[ -z $layer || -v rank[$layer] ]]; do
        if [[ $layer == */* ]]; then layer=${layer%/*}; else layer=; fi
    done
}

# check_include FILE HEADER
check_include() {
    local own
    find_layer "$1"
    own=$layer
    find_layer "$2"
    if [[ -z $own ]]; then
        fail "$1 is in no layer"
    elif [[ -z $layer || $2 == *..* ]]; then
        fail "$1 includes $2, which is not a path from the root into a layer"
    elif [[ $layer != "$own" ]] && ((${rank[$layer]} >= ${rank[$own]})); then
        fail "$1 includes $2, but $own may not depend on $layer"
    elif [[ $1 =~ $PURE && $2 =~ $IMPURE ]]; then
        fail "$1 includes $2, but $own must stay pure"
    fi
}

includes=$(grep -r --include '*.[ch]' --exclude-dir tests --exclude-dir build -oP '^\s*#\s*include\s*"\K[^"]+' -- *)
while IFS=: read -r file header; do
    check_include "$file" "$header"
done <<<"$includes"

grep -rnE '#\s*include\s*<(time|unistd|fcntl|pthread|yaml|json.*|curl/.*|sys/.*)\.h>' shared/{model,policy,engine} >&2 &&
    fail "the pure layers may not include the headers above"

# A .c file and its header count as one module. tsort names the modules of any circle.
sed -E 's/\.[ch](:|$)/ /g' <<<"$includes" | tsort >/dev/null || fail "the includes above run in a circle"
exit "$status"
