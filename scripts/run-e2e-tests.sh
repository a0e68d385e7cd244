#!/usr/bin/env bash
# Runs the given bats files, several at once, and prints each one's results when it ends.
# Each has a control plane of its own, and much of its time is spent waiting.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=scripts/lib/common.sh
source "$here/lib/common.sh"
# shellcheck source=scripts/lib/tools.sh
source "$here/lib/tools.sh"

(($# > 0)) || die "no end-to-end tests were given"
for file; do
    [[ -f $file ]] || die "there is no test file $file"
    grep -q '^@test ' -- "$file" || die "$file holds no test"
done

# The Kubernetes programs spend much of their short lives collecting garbage.
export GOGC=${GOGC:-300}

export TAGS=
if ! serves_dra; then
    echo "Kubernetes $KUBERNETES_VERSION serves no DRA, so the tests of claims are left out."
    TAGS='!dra'
fi

# shellcheck disable=SC2317 # xargs calls it
run_file() {
    local started=$SECONDS output status=0
    output=$(bats --tap --print-output-on-failure ${TAGS:+--filter-tags "$TAGS"} "$1" 2>&1) || status=1
    if grep -qE '^ok .* # skip' <<<"$output"; then
        output+=$'\nnot ok: a test was skipped, which counts as a failure'
        status=1
    fi
    printf '== %s (%d s)\n%s\n' "$1" $((SECONDS - started)) "$output"
    return "$status"
}
export -f run_file

# The largest files tend to take longest, so they go first, after those that are tagged as slow.
longest_first() {
    local file
    while IFS= read -r file; do
        printf '%s %s %s\n' "$(grep -c '^# bats file_tags=slow' -- "$file")" "$(stat --format %s -- "$file")" "$file"
    done | sort -k1,1rn -k2,2rn | cut -d ' ' -f 3-
}

# run_files AT-ONCE: reads their names.
# shellcheck disable=SC2016
run_files() {
    longest_first | xargs -r -d '\n' -n 1 -P "$1" bash -c 'run_file "$0"'
}

status=0
{ grep -L '^# bats file_tags=alone' -- "$@" || true; } | run_files "${E2E_JOBS:-$((JOBS < 2 ? 2 : 4))}" || status=1
{ grep -l '^# bats file_tags=alone' -- "$@" || true; } | run_files 1 || status=1
((status == 0)) || echo 'Some end-to-end tests failed; look for "not ok" above.' >&2
exit "$status"
