#!/usr/bin/env bash
# Runs the named rows of the benchmark, or all of them. Run it with `make bench`.
# docs/performance.md has the method, and the variables that change the sizes.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

cd "$(dirname "${BASH_SOURCE[0]}")"
# shellcheck source=tests/bench/speed/lib.sh
source ./lib.sh

ALL_ROWS=(review cap create scheduler extender memory telemetry sync busy history)
(($# > 0)) || set -- "${ALL_ROWS[@]}"
for row; do
    [[ " ${ALL_ROWS[*]} " == *" $row "* ]] || die "there is no row \"$row\"; choose from: ${ALL_ROWS[*]}"
done

CLUSTER=
trap 'trap "" INT TERM HUP; [[ -z $CLUSTER ]] || cluster_destroy' EXIT

echo "$(nproc) cores,$(grep -m1 'model name' /proc/cpuinfo | cut -d: -f2); load average $(cut -d' ' -f1 /proc/loadavg)."
echo "Each figure is the median of its rounds, and each ratio the median of the rounds' ratios."
for row; do
    started=$SECONDS
    cluster_create
    # shellcheck source=/dev/null
    source "rows/$row.sh"
    cluster_destroy
    CLUSTER=
    echo "  ($((SECONDS - started)) s)"
done
