# shellcheck shell=bash
# The time and memory of a plan, beside those of `report nodes` on the same fleet.

small=$(scaled 500) large=$(scaled 5000)
heading "scale: $small and $large nodes with 30 hours of history, from a stand-in" \
    "Time is sliceward's CPU time, so it leaves out the stand-in's. Each figure is the median of $ROUNDS rounds."

now=$(($(date +%s) / 300 * 300))

# measure FLEET NAME ARGUMENT...
measure() {
    local user system kib
    command time -o "$CLUSTER/time.txt" -f '%U %S %M' "$SLICEWARD" "${@:3}" -o json --at "$(date -u -d "@$now" +%FT%TZ)" \
        --kubeconfig "$CLUSTER/$1.kubeconfig" --config "$CLUSTER/$1.yaml" \
        --prometheus-url "$(stand_in_url "$1")" >"$CLUSTER/$1-$2.json"
    read -r user system kib <"$CLUSTER/time.txt"
    record "$1-$2-seconds" "$(calculate "$user + $system")"
    record "$1-$2-mb" "$(calculate "$kib * 1024 / 1e6")"
}

start_fleet small "$small" "$now"
start_fleet large "$large" "$now"
for _ in $(rounds); do
    for size in small large; do
        measure "$size" report report nodes
        measure "$size" plan plan --headroom 0
    done
done

for size in small large; do
    echo "  $(head -n 1 "$CLUSTER/$size-stand-in.log"): $(jq -r '
        def nodes($action): [.nodes[] | select(.action == $action)] | length;
        "the plan removes \(nodes("remove")), reslices \(nodes("reslice")), and changes \([.workloads[] | select(.changed)] | length) of \(.workloads | length) workloads."
        ' "$CLUSTER/$size-plan.json")"
    for name in report plan; do
        figure "$name at ${!size} nodes" "$size-$name-seconds" s
        figure "$name at ${!size} nodes" "$size-$name-mb" MB
    done
done
ratio "time: plan / report nodes, at $large" large-plan-seconds large-report-seconds "<= 2"
ratio "memory: plan / report nodes, at $large" large-plan-mb large-report-mb "<= 2"
ratio "time: plan at $large / at $small" large-plan-seconds small-plan-seconds "<= 20"
ratio "memory: plan at $large / at $small" large-plan-mb small-plan-mb "<= 20"
record faults "$("$PLAN" check "$small" "$FIRST_SEED")"
total "faults in the plan at $small nodes" faults "== 0"
