#!/usr/bin/env bash
# Runs cmocka programs, showing a program's whole output only if it fails. A program that runs no
# test, or skips one, has failed.
set -uo pipefail

(($# > 0)) || { echo "no unit tests were given" >&2 && exit 2; }
status=0
for program; do
    if output=$("$program" 2>&1) && summary=$(grep -E '^\[  PASSED  \] [1-9]' <<<"$output") &&
        ! grep -qE '^\[  (FAILED  |SKIPPED |ERROR   )\]' <<<"$output"; then
        printf '%s %s\n' "$summary" "${program##*/}"
    else
        grep -vE '^\[ (RUN     |      OK) \]' <<<"$output"
        echo "${program##*/} failed"
        status=1
    fi
done
exit "$status"
