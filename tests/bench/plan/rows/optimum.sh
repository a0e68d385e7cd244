# shellcheck shell=bash
# Plans for make-fleet's fleets, beside the lowest bill that integer programming finds.

heading "optimum: make-fleet's seeds $FIRST_SEED to $LAST_SEED, from a real Prometheus, with no headroom" \
    "Money is in USD a month. FAULTS are those that optimum finds, in the plans of both stages." \
    "The last three columns are from the same fleet with our own series: its planned bill, the" \
    "faults that our verifier finds, and the changes in three second plans."

fleet=$CLUSTER/fleet

# judged_plan STAGE: prints optimum's figures for the plan of that stage.
judged_plan() {
    "$SLICEWARD" plan --stage "$1" --headroom 0 -o json --snapshot "$fleet/snapshot.json" \
        --config "$fleet/config.json" --prometheus-url "$(prometheus_url)" >"$fleet/$1.json"
    "$FLEETS/optimum" "$fleet" "$fleet/$1.json"
}

# share LABEL STAGE TARGET: the stage's saving over all the seeds, and on the worst of them.
share() {
    paste "$CLUSTER/$2-saved.figures" "$CLUSTER/$2-possible.figures" >"$CLUSTER/$2.pairs"
    record "$2-all" "$(awk '{ saved += $1; possible += $2 } END { print 100 * saved / possible }' "$CLUSTER/$2.pairs")"
    record "$2-worst" "$(awk '{ print 100 * $1 / $2 }' "$CLUSTER/$2.pairs" | sort -g | sed -n 1p)"
    figure "$1" "$2-all" % "$3"
    figure "  on the worst seed" "$2-worst" %
}

row_format='  %4s %8s %11s %8s %9s %8s %6s %9s %6s %11s\n'
# shellcheck disable=SC2059
printf "$row_format" SEED BILL CONSOLIDATE OPTIMUM RIGHTSIZE OPTIMUM FAULTS RIGHTSIZE FAULTS SECOND-PLAN
for seed in $(seq "$FIRST_SEED" "$LAST_SEED"); do
    rm -rf "$fleet" "$CLUSTER/tsdb"
    "$FLEETS/make-fleet" "$seed" "$fleet"
    sed '$d' "$fleet/samples.om" | load_telemetry
    start_prometheus
    cells=() faults=0
    for stage in consolidate rightsize; do
        result=$(judged_plan "$stage")
        jq -r --arg where "seed $seed, $stage" '"\($where): \(.faults[])"' <<<"$result" >&2
        read -r bill planned lowest count < <(jq -r --arg key "${stage}USD" \
            '[.billUSD, (.plannedBillUSD | round), .[$key], (.faults | length)] | @tsv' <<<"$result")
        record "$stage-saved" $((bill - planned))
        record "$stage-possible" $((bill - lowest))
        cells+=("$planned" "$lowest") faults=$((faults + count))
    done
    stop prometheus

    result=$("$PLAN" settle "$fleet")
    read -r own_bill own_faults changes <<<"$result"
    record faults $((faults + own_faults))
    record changes "$changes"
    # shellcheck disable=SC2059
    printf "$row_format" "$seed" "$bill" "${cells[@]}" "$faults" "$own_bill" "$own_faults" "$changes"
done

echo
share "consolidate, of the optimum's saving" consolidate ">= 98"
share "rightsize, of the optimum's saving" rightsize ">= 90"
total "workloads that do not fit, and rules broken" faults "== 0"
total "changes in a second plan" changes "== 0"
