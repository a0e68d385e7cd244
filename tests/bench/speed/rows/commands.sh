# shellcheck shell=bash
# The time and memory of each command at a usual size and at ten times it.

sixths=$(scaled 15) pools=$((2 * $(scaled 1500)))
heading "commands: snapshots of $((6 * sixths)) and $((60 * sixths)) nodes, and of $pools and $((10 * pools)) pools" \
    "Time is sliceward's CPU time. History is from the generated stand-in. Linear growth is 10 x."

# For each command, a jq test of its output. snapshot.c describes the cluster. For each six nodes it
# has 48 placed pods, of which 4 share a GPU in production and 8 in team-001, and 4 that wait there.
# A cap is 6 for each six nodes.
# shellcheck disable=SC2016
declare -A expected=(
    [check]='(.items | length) == 13 * $sixths and count(.items[] | select(.verdict == "deny")) == (1 + 3 * $capped) * $sixths'
    [audit]='count(.items[].pods[]) == (4 + 2 * $capped) * $sixths and .unmarkedSharedPools == []'
    [explain]='count(.items[] | select(.verdict == "allow")) == $sixths'
    [doctor]='count(.items[] | select(.message == "These pools were discovered.") | .subjects[]) == $pools
        and any(.items[]; .check == "placement" and (.subjects | length) == 6 * $sixths)'
    [report]='.nodes == 6 * $sixths and ([.brokenRules[].pods] | add) == (4 + 2 * $capped) * $sixths'
    [report workloads]='count(.items[] | select(.gpu.samples > 0)) == 12 * $sixths'
    [report nodes]='count(.items[] | select(.idleGPUHours > 0)) == 6 * $sixths'
    [report scorecard]='any(.items[]; .name == "Pending GPU pods" and .value == 4 * $sixths)'
    [report chargeback]='([.items[].costUSD] | add) - .billUSD | fabs < 1'
    [plan --out]='.gpus == 48 * $sixths and .plannedBillUSD < .billUSD'
    [plan NODE]='.items[0].notes[0] | contains("gpu-00003")'
)
commands=(check audit explain doctor report 'report '{workloads,nodes,scorecard,chargeback} 'plan --out' 'plan NODE')
shapes=(plain cap claims claims+cap pools)

# write_inputs SHAPE TIMES: sets $case_sixths, $case_pools and $capped.
write_inputs() {
    local claims=plain
    [[ $1 != claims* ]] || claims=claims
    case_sixths=$((sixths * $2)) case_pools=0 capped=0
    [[ $1 != pools ]] || case_sixths=2 case_pools=$((pools * $2))
    [[ $1 != *cap ]] || capped=1

    "$SPEED" snapshot $((6 * case_sixths)) $claims $case_pools >"$CLUSTER/snapshot.json"
    "$SPEED" manifests $((6 * case_sixths)) $claims >"$CLUSTER/manifests.json"
    jq -n --argjson cap $((capped * 6 * case_sixths)) '{engine: {window: "25h"}} + ({replicaCap: $cap} | select($cap > 0) // {})' \
        >"$CLUSTER/config.json"
}

start_history() {
    ln -sf "$SPEED" "$CLUSTER/bin/speed" # `stop` knows a server by $CLUSTER in its command line
    start history-stand-in "$CLUSTER/bin/speed" snapshot-history "$(port history-stand-in)" $((6 * case_sixths))
    wait_until_up history-stand-in "$(stand_in_url history)"
}

# measure NAME COMMAND: only the commands that give advice need a day of history.
measure() {
    local history=(--prometheus-url "$(stand_in_url history)") arguments user system status=0 TIMEFORMAT='%3U %3S'
    read -ra arguments <<<"$2"
    case $2 in
    check) arguments+=(-f "$CLUSTER/manifests.json") ;;
    explain) arguments+=(embedder-0 -n research -f "$CLUSTER/manifests.json") ;;
    'report scorecard' | 'report chargeback') arguments+=("${history[@]}" --window 2h) ;;
    report*) arguments+=("${history[@]}") ;;
    'plan --out') arguments+=("$CLUSTER/runbook" "${history[@]}") ;;
    'plan NODE') arguments=(plan gpu-00003.region-1.internal "${history[@]}") ;;
    esac

    rm -rf "$CLUSTER/runbook"
    { time command time -qo "$CLUSTER/kib" -f %M "$SLICEWARD" "${arguments[@]}" -o json --snapshot "$CLUSTER/snapshot.json" \
        --config "$CLUSTER/config.json" >"$CLUSTER/out.json" 2>"$CLUSTER/err.txt" || status=$?; } 2>"$CLUSTER/seconds"
    ((status <= 1)) || die "$1 failed: $(<"$CLUSTER/err.txt")"
    jq -e --argjson sixths $case_sixths --argjson pools $case_pools --argjson capped $capped \
        "def count(f): [f] | length; ${expected[$2]}" "$CLUSTER/out.json" >/dev/null || die "$1 gave a wrong result"
    [[ $2 != 'plan --out' ]] || grep -q drain "$CLUSTER/runbook/runbook.md" || die "$1 drains no node"

    read -r user system <"$CLUSTER/seconds"
    record "$1-seconds" "$(calculate "$user + $system")"
    record "$1-mb" "$(calculate "$(<"$CLUSTER/kib") * 1024 / 1e6")"
}

# review PATH POD-FILE: prints the reply about that pod in the production namespace.
review() {
    jq -c '{request: {uid: "u", kind: {kind: "Pod"}, operation: "CREATE", namespace: "team-002", object: .}}' "$2" |
        curl -fsS --cacert "$CLUSTER/ca.crt" -H 'Content-Type: application/json' --data-binary @- "$(url_of sliceward)/$1"
}

# measure_steering NAME: a pod is steered away from every shared pool, and then admitted.
measure_steering() {
    local before
    serve sliceward --snapshot "$CLUSTER/snapshot.json"
    await_ready sliceward
    await_idle sliceward advisor
    jq -n '{metadata: {name: "new"}, spec: {containers: [{name: "c", resources: {limits: {"nvidia.com/gpu": 1}}}]}}' >"$CLUSTER/pod.json"

    before=$(cpu_seconds sliceward)
    review mutate "$CLUSTER/pod.json" | jq -e --slurpfile pod "$CLUSTER/pod.json" --argjson shared $((case_pools / 2)) '
        $pod[0] * {spec: {affinity: (.response.patch | @base64d | fromjson[] | select(.path == "/spec/affinity").value)}}
        | select(any(.. | objects; .key == "karpenter.sh/nodepool" and (.values | length) == $shared))' \
        >"$CLUSTER/steered.json" || die "$1 did not exclude every shared pool"
    review validate "$CLUSTER/steered.json" | jq -e '.response.allowed' >/dev/null || die "$1 denied the steered pod"
    record "$1-seconds" "$(calculate "$(cpu_seconds sliceward) - $before")"
    record "$1-mb" "$(peak_mb sliceward)"
    stop sliceward
}

# growth SHAPE COMMAND
growth() {
    local unit figures=()
    for unit in seconds mb; do
        figures+=("$(median <"$CLUSTER/$1 $2 1-$unit.figures")" "$(median <"$CLUSTER/$1 $2 10-$unit.figures")"
            "$(paste "$CLUSTER/$1 $2 "{10,1}"-$unit.figures" | awk '{ print $1 / $2 }' | median)")
    done
    printf '  %-11s %-18s %6.3f %6.3f s %5.1f x   %4.0f %4.0f MB %4.1f x%s\n' "$1" "$2" "${figures[@]}" \
        "$(judge "(${figures[2]} > ${figures[5]} ? ${figures[2]} : ${figures[5]})" "<= 20")"
}

for shape in "${shapes[@]}"; do
    for _ in $(rounds); do
        for times in 1 10; do
            write_inputs "$shape" $times
            start_history
            for command in "${commands[@]}"; do
                measure "$shape $command $times" "$command"
            done
            stop history-stand-in
            [[ $shape != pools ]] || measure_steering "$shape steering $times"
        done
    done
    for command in "${commands[@]}"; do
        growth "$shape" "$command"
    done
done
growth pools steering
