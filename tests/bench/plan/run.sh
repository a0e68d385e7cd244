#!/usr/bin/env bash
# Runs the named rows of the planner's benchmark, or all of them. Run it with `make bench-plan`.
# docs/testing.md has the method. $PLAN is the tool built from this folder.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
: "${ROUNDS:=3}" "${FIRST_SEED:=101}" "${LAST_SEED:=110}" "${FLEETS:=}"

cd "$(dirname "${BASH_SOURCE[0]}")"
# shellcheck source=tests/bench/speed/lib.sh
source ../speed/lib.sh

ALL_ROWS=(optimum shapes scale page)
[[ " ${*:-optimum} " != *" optimum "* || (-r $FLEETS/make-fleet && -r $FLEETS/optimum) ]] ||
    die "set FLEETS to the folder that holds make-fleet and optimum, or choose ONLY='shapes scale page'"

# total LABEL NAME [TARGET]: the sum of what was recorded.
total() {
    local value
    value=$(awk '{ sum += $1 } END { print sum + 0 }' "$CLUSTER/$2.figures")
    printf '  %-52s %12d %-7s%s\n' "$1" "$value" "" "$(judge "$value" "${3:-}")"
}

# start_fleet NAME NODES NOW
start_fleet() {
    ln -sf "$PLAN" "$CLUSTER/bin/plan" # `stop` knows a server by $CLUSTER in its command line
    "$PLAN" config "$2" "$FIRST_SEED" >"$CLUSTER/$1.yaml"
    start "$1-stand-in" "$CLUSTER/bin/plan" stand-in "$2" "$FIRST_SEED" "$3" "$(port "$1-stand-in")"
    write_stand_in_kubeconfig "$1"
    wait_until_up "$1-stand-in" "$(stand_in_url "$1")/api/v1/namespaces"
}

run_rows "$@"
