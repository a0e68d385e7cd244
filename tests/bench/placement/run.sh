#!/usr/bin/env bash
# Runs the placement simulations and the real scheduler, and prints the tables of docs/placement.md.
# Run it with `make bench-placement`. The environment may set:
#   PODS   a pod list to use instead of the three published ones
#   NODES  the same for the node list
#   SEEDS  how many (10)
#   ONLY   some of: packing lists spreading contention real
set -euo pipefail

# shellcheck source=scripts/lib/cluster.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/lib/cluster.sh"

TOOLS=$BUILD/tests/bench/placement
SLICEWARD=$BUILD/sliceward
WEIGHT=$(awk '$1 == "weight:" { print $2 }' "$ROOT/manifests/examples/scheduler.yaml")
SEEDS=${SEEDS:-10}
FEW_SEEDS=$((SEEDS < 3 ? SEEDS : 3))
WORK=$(mktemp -d)
CLUSTER=
trap 'trap "" INT TERM; [[ -z $CLUSTER ]] || cluster_destroy; rm -rf "$WORK"' EXIT

# unpack FILE NAME: to $WORK/NAME.csv, whether or not FILE or FILE.gz is compressed.
unpack() {
    local file=$1
    [[ -e $file ]] || file+=.gz
    [[ -r $file ]] || die "cannot read $1"
    gzip -dcf "$file" >"$WORK/$2.csv"
}

# in_parallel PROGRAM: runs it in $WORK with each line of input as its arguments, and prints each
# line followed by the result.
in_parallel() {
    # shellcheck disable=SC2016
    (cd "$WORK" && xargs -P "$JOBS" -L 1 bash -c 'result=$("$0" "$@") || exit 255; echo "$* $result"' "$1")
}

packing() {
    local run policy seed runs=(default:stock default:tainted default:fractional gpushare60:fractional multigpu40:fractional)
    [[ -z ${PODS:-} ]] || runs=(yours:stock yours:tainted yours:fractional)

    for run in "${runs[@]}"; do
        for policy in default MostAllocated best-fit FGD sliceward; do
            for seed in $(seq "$SEEDS"); do
                echo "nodes.csv ${run%:*}.csv ${run#*:} $policy $WEIGHT $seed"
            done
        done
    done | in_parallel "$TOOLS/packing" >"$WORK/packing.txt"

    printf '\nPacking (simulated, %s seeds): %% of GPUs allocated / %% of 8-GPU pods placed\n\n' "$SEEDS"
    awk -v runs="${runs[*]}" -v means="$WORK/means.txt" '
        { sub(/\.csv/, "", $2); key = $2 ":" $3 SUBSEP $4
          sum[key] += $7; n[key]++; placed[key] += $8; large[key] += $9; one[key, $6] = $7 }
        END {
            policies = split("default MostAllocated best-fit FGD sliceward", policy)
            printf "%-24s", "list:setting"
            for (p = 1; p <= policies; p++) printf "%-15s", policy[p]
            print "seeds worse than default"
            for (r = 1; r <= split(runs, run); r++) {
                printf "%-24s", run[r]
                for (p = 1; p <= policies; p++) {
                    key = run[r] SUBSEP policy[p]
                    share = large[key] ? sprintf("%.0f", 100 * placed[key] / large[key]) : "-"
                    printf "%-15s", sprintf("%.2f / %s", sum[key] / n[key], share)
                    if (r == 1) print policy[p], sum[key] / n[key], share + 0 >means
                }
                worse = 0
                for (s = 1; s <= n[key]; s++) worse += one[run[r], "sliceward", s] < one[run[r], "default", s]
                print worse
            }
        }' "$WORK/packing.txt"
    awk -f "$ROOT/tests/bench/placement/chart.awk" "$WORK/means.txt" >"$BUILD/placement.svg"
    printf '\nThe first row is drawn in %s\n' "$BUILD/placement.svg"
}

# Every published list that is in TRACES, in the paper's setting.
lists() {
    local file list policy seed
    for file in "$TRACES"/openb_pod_list_*.csv*; do
        list=${file##*/openb_pod_list_}
        list=${list%%.*}
        unpack "$file" "$list"
        for policy in default FGD sliceward; do
            for seed in $(seq "$FEW_SEEDS"); do
                echo "nodes.csv $list.csv fractional $policy $WEIGHT $seed"
            done
        done
    done >"$WORK/lists.runs"
    sort -u "$WORK/lists.runs" | in_parallel "$TOOLS/packing" | sort -V >"$WORK/lists.txt"

    printf '\nEvery list (simulated, fractional, %s seeds): %% of GPUs allocated\n\n' "$FEW_SEEDS"
    awk -v seeds="$FEW_SEEDS" '
        { sub(/\.csv/, "", $2); if ($2 != list[lists]) list[++lists] = $2; mean[$2, $4] += $7 / seeds }
        END {
            printf "%-14s%-10s%-10s%-11s%s\n", "list", "default", "FGD", "sliceward", "ahead of FGD"
            for (i = 1; i <= lists; i++) {
                name = list[i]; lead = mean[name, "sliceward"] - mean[name, "FGD"]
                printf "%-14s%-10.2f%-10.2f%-11.2f%+.2f\n", name, mean[name, "default"], mean[name, "FGD"], mean[name, "sliceward"], lead
                sum += lead
                if (i == 1 || lead < least) least = lead
            }
            printf "\nAhead of FGD by %+.2f on average, and by %+.2f at the least.\n", sum / lists, least
        }' "$WORK/lists.txt"
}

spreading() {
    local run services seed runs=("$LIST:stock")
    [[ -n ${PODS:-} ]] || runs+=(multigpu40:fractional)

    for run in "${runs[@]}"; do
        for services in none other production; do
            for seed in $(seq "$FEW_SEEDS"); do
                echo "nodes.csv ${run%:*}.csv ${run#*:} sliceward $WEIGHT $seed $services"
            done
        done
    done | in_parallel "$TOOLS/packing" >"$WORK/spreading.txt"

    printf '\nSpreading (simulated, %s seeds): %% of GPUs allocated / %% of 8-GPU pods placed\n\n' "$FEW_SEEDS"
    awk -v runs="${runs[*]}" -v seeds="$FEW_SEEDS" '
        { sub(/\.csv/, "", $2); key = $2 ":" $3 SUBSEP $7; sum[key] += $8; placed[key] += $9; large[key] += $10 }
        function cell(key) { return sprintf("%.2f / %s", sum[key] / seeds, large[key] ? sprintf("%.0f", 100 * placed[key] / large[key]) : "-") }
        END {
            format = "%-24s%-15s%-16s%s\n"
            printf format, "list:setting", "single pods", "other services", "production"
            for (r = 1; r <= split(runs, run); r++)
                printf format, run[r], cell(run[r] SUBSEP "none"), cell(run[r] SUBSEP "other"), cell(run[r] SUBSEP "production")
        }' "$WORK/spreading.txt"
}

contention() {
    local run policy seed runs=({1,8}:{50,70,90}:all {1,8}:70:{one,all-new} {1,8}:{50,70,90}:one-new)
    unpack "$TRACES/lucid_single.csv" jobs
    for run in "${runs[@]}"; do
        for policy in default sliceward; do
            for seed in $(seq "$SEEDS"); do
                echo "jobs.csv ${run//:/ } $policy $WEIGHT $seed"
            done
        done
    done | in_parallel "$TOOLS/contention" >"$WORK/contention.txt"

    printf '\nContention (simulated, %s seeds), default / sliceward\n\n' "$SEEDS"
    awk -v runs="${runs[*]}" '
        { key = $2 ":" $3 ":" $4 SUBSEP $5; n[key]++; one[key, $7] = $10
          for (i = 1; i <= 3; i++) sum[key, i] += $(7 + i) }
        END {
            format = "%-11s%-7s%-12s%-19s%-20s%-19s%s\n"
            printf format, "GPUs/node", "full", "pods named", "% pods overloaded", "% GPUs out of mem", "% demand unserved", "seeds with more unserved"
            for (r = 1; r <= split(runs, run); r++) {
                split(run[r], part, ":")
                before = run[r] SUBSEP "default"; after = run[r] SUBSEP "sliceward"
                for (i = 1; i <= 3; i++) cell[i] = sprintf("%.2f / %.2f", sum[before, i] / n[before], sum[after, i] / n[after])
                worse = 0
                for (s = 1; s <= n[after]; s++) worse += one[after, s] > one[before, s]
                printf format, part[1], part[2] "%", part[3], cell[1], cell[2], cell[3], worse
            }
        }' "$WORK/contention.txt"
}

has_tried_all() {
    [[ $(kubectl get pods -o json | jq '[.items[] | select(.spec.nodeName or .status.conditions)] | length') == "$1" ]]
}

# really_schedule POLICY SEED: prints what `packing` prints, from a real kube-scheduler.
really_schedule() {
    "$TOOLS/packing" "$WORK/cut.csv" "$WORK/$LIST.csv" stock objects "$WEIGHT" "$2" >"$WORK/objects.json"
    cluster_create
    start_control_plane
    grep '"kind":"Node"' "$WORK/objects.json" | kubectl create -f - >/dev/null
    if [[ $1 == sliceward ]]; then
        start_sliceward --client-ca "$CLUSTER/ca.crt"
        start_shipped_scheduler
    else
        start_scheduler ""
    fi
    grep '"kind":"Pod"' "$WORK/objects.json" | kubectl create -f - >/dev/null
    WAIT_SECONDS=300 wait_for "the scheduler" has_tried_all "$(grep -c '"kind":"Pod"' "$WORK/objects.json")"

    kubectl get nodes,pods -o json | jq -r '
        def gpus: (.["nvidia.com/gpu"] // 0 | tonumber) + (.["nvidia.com/gpu.shared"] // 0 | tonumber) / 4;
        (.items | map(select(.kind == "Node").status.allocatable | gpus) | add) as $capacity
        | [.items[] | select(.kind == "Pod").spec | {nodeName, gpus: (.containers[0].resources.limits // {} | gpus)}]
        | "\(100 * (map(select(.nodeName).gpus) | add) / $capacity) \(map(select(.gpus == 8 and .nodeName)) | length) \(map(select(.gpus == 8)) | length)"'
    cluster_destroy
    CLUSTER=
}

real() {
    local policy seed simulated
    awk 'NR % 8 == 1' "$WORK/nodes.csv" >"$WORK/cut.csv"
    for policy in default sliceward; do
        for seed in $(seq "$FEW_SEEDS"); do
            simulated=$("$TOOLS/packing" "$WORK/cut.csv" "$WORK/$LIST.csv" stock "$policy" "$WEIGHT" "$seed")
            printf '%s %s ' "$policy" "$simulated"
            really_schedule "$policy" "$seed"
        done
    done >"$WORK/real.txt"

    printf '\nEvery eighth node (%s), stock, %s seeds: %% of GPUs allocated / 8-GPU pods placed\n\n' \
        "$(($(wc -l <"$WORK/cut.csv") - 1))" "$FEW_SEEDS"
    awk '{ n[$1]++; for (i = 2; i <= 7; i++) sum[$1, i] += $i }
        function cell(policy, i) { return sprintf("%.2f / %d of %d", sum[policy, i] / n[policy], sum[policy, i + 1], sum[policy, i + 2]) }
        END {
            format = "%-12s%-22s%s\n"
            printf format, "", "simulated", "real kube-scheduler"
            printf format, "default", cell("default", 2), cell("default", 5)
            printf format, "sliceward", cell("sliceward", 2), cell("sliceward", 5)
        }' "$WORK/real.txt"
}

unpack "${NODES:-$TRACES/openb_node_list_gpu_node.csv}" nodes
if [[ -n ${PODS:-} ]]; then
    LIST=yours
    unpack "$PODS" yours
else
    LIST=default
    for list in default gpushare60 multigpu40; do
        unpack "$TRACES/openb_pod_list_$list.csv" "$list"
    done
fi

for part in ${ONLY:-packing lists spreading contention real}; do
    case $part in
    packing | lists | spreading | contention | real) "$part" ;;
    *) die "ONLY takes packing, lists, spreading, contention or real, not \"$part\"" ;;
    esac
done
