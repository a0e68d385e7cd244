#!/usr/bin/env bash
# Runs the named rows of the benchmark, or all of them. Run it with `make bench`.
# docs/performance.md has the method, and the variables that change the sizes.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

cd "$(dirname "${BASH_SOURCE[0]}")"
# shellcheck source=tests/bench/speed/lib.sh
source ./lib.sh

ALL_ROWS=(review cap create scheduler extender memory telemetry snapshot sync busy history commands)
run_rows "$@"
