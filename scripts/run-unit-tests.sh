#!/usr/bin/env bash
# Runs cmocka programs, one on each core, showing a program's whole output only if it fails. A program
# that runs no test, or skips one, has failed.
set -uo pipefail

(($# > 0)) || { echo "no unit tests were given" >&2 && exit 2; }

# shellcheck disable=SC2317 # xargs calls it
run_program() {
    local output summary
    if output=$("$1" 2>&1) && summary=$(grep -E '^\[  PASSED  \] [1-9]' <<<"$output") &&
        ! grep -qE '^\[  (FAILED  |SKIPPED |ERROR   )\]' <<<"$output"; then
        printf '%s %s\n' "$summary" "${1##*/}"
    else
        printf '%s\n%s failed\n' "$(grep -vE '^\[ (RUN     |      OK) \]' <<<"$output")" "${1##*/}"
        return 1
    fi
}
export -f run_program

# shellcheck disable=SC2016
printf '%s\n' "$@" | xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'run_program "$0"' || exit 1
