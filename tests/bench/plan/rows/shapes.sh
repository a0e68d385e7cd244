# shellcheck shell=bash
# Plans for our own generator's fleets, checked as the property test checks them.

for headroom in 0 10; do
    heading "shapes: our own generator's seeds $FIRST_SEED to $LAST_SEED, with $headroom % of headroom" \
        "SPARE counts the nodes that stay, though each alone could go. It has no target." \
        "Nor has RELEARNED: the changes in second plans, where the first could not tell pods on shared GPUs apart."
    "$PLAN" shapes "$FIRST_SEED" "$LAST_SEED" "$headroom" | tee "$CLUSTER/shapes.txt" | sed 's/^/  /'
    record "faults-$headroom" "$(awk '$1 == "all" { print $(NF - 1) }' "$CLUSTER/shapes.txt")"
    record "changes-$headroom" "$(awk '$1 == "all" { print $NF }' "$CLUSTER/shapes.txt")"
    echo
    total "workloads that do not fit, and rules broken" "faults-$headroom" "== 0"
    total "changes in a second plan" "changes-$headroom" "== 0"
done
