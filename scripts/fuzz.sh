#!/usr/bin/env bash
# Usage: fuzz.sh PROGRAM FOLDER SECONDS [TARGET...]
# Runs each target in turn. Its corpus, its log and what it finds are kept in FOLDER/runs/TARGET.
set -euo pipefail

program=$(realpath "$1") folder=$(realpath -m "$2") seconds=$3
shift 3
cd "$(dirname "${BASH_SOURCE[0]}")/.."
(($# > 0)) || set -- tests/fuzz/seeds/*

status=0
TIMEFORMAT='%0R s, of which %0U + %0S on a CPU'
for target in "${@##*/}"; do
    [[ -d tests/fuzz/seeds/$target ]] || { echo "there is no target \"$target\" in tests/fuzz/seeds/" >&2 && exit 2; }
    run=$folder/runs/$target
    mkdir -p "$run/corpus"
    cat tests/fuzz/dictionaries/{common,"$target"}.dict >"$run/dictionary"

    # Closing standard error silences our log; libFuzzer and the sanitizers keep a copy of it.
    if { time FUZZ_TARGET=$target "$program" -max_total_time="$seconds" -max_len=8192 -timeout=60 \
        -close_fd_mask=2 -dict="$run/dictionary" -artifact_prefix="$run/" \
        "$run/corpus" "tests/fuzz/seeds/$target" >"$run/log" 2>&1; } 2>"$run/time" &&
        grep -qaE '^#[0-9]+\s+DONE' "$run/log"; then
        echo "$target: $(awk '$2 == "DONE" { print substr($1, 2) " executions, " $4 " edges" }' "$run/log"), $(<"$run/time")"
    else
        grep -aE ': broken: |runtime error|^SUMMARY|Test unit written' "$run/log" || tail "$run/log"
        echo "$target failed; see $run/log. To repeat it: FUZZ_TARGET=$target $program FILE"
        status=1
    fi
done
exit "$status"
