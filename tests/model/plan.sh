#!/usr/bin/env bash
# Prints the steps of a model test, which depend only on the seed. A line holds the seconds to pause
# first, and then a step of steps.bash with its arguments.
# Usage: plan.sh SEED STEPS
set -euo pipefail

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

[[ $# == 2 && $1 =~ ^[0-9]{1,9}$ && $2 =~ ^[0-9]{1,6}$ ]] || die "usage: $0 SEED STEPS, both whole numbers"

readonly MIN_WORKLOADS=5 MAX_WORKLOADS=10 MIN_NODES=3 MAX_NODES=7 STEPS_BETWEEN_SETTLING=50

state=$((10#$1))
step=0
node_count=0
nodes=()
workloads=()
deployments=()
daemonsets=()
jobs=()
declare -A kinds=() gpus=()
# The steps that undo a passing state, by the number of the step before which they are due.
due=()
is_down=false

# draw LIMIT: sets `drawn` to a number below LIMIT. $RANDOM differs between releases of bash.
draw() {
    state=$(((state * 1103515245 + 12345) % 2147483648))
    drawn=$((state / 65536 % $1))
}

# pick VARIABLE CHOICE...
pick() {
    draw $(($# - 1))
    printf -v "$1" %s "${*:drawn+2:1}"
}

# forget ARRAY VALUE
forget() {
    local -n array=$1
    local value kept=()
    for value in "${array[@]}"; do
        [[ $value == "$2" ]] || kept+=("$value")
    done
    array=("${kept[@]}")
}

emit() {
    local pause
    pick pause 0 0 0 0 0.02 0.1 0.2 0.5
    echo "$pause $*"
}

# later STEP...: plans that for one of the next six steps.
later() {
    draw 6
    due[step + 1 + drawn]+="$*"$'\n'
}

# emit_due LAST: emits what is due up to that step.
emit_due() {
    local index verb name
    for index in "${!due[@]}"; do
        ((index <= $1)) || break
        while read -r verb name; do
            case $verb in
            restart_instance)
                emit restart_instance
                is_down=false
                ;;
            label_node)
                emit label_node "$name" "${kinds[$name]}" "${gpus[$name]}"
                nodes+=("$name")
                ;;
            esac
        done <<<"${due[index]}"
        unset 'due[index]'
    done
}

pick_kind() { pick kind whole whole whole time-slicing time-slicing mps unlabelled; }

# add_node KIND GPUS labelled|bare
add_node() {
    local name=node-$((++node_count))
    kinds[$name]=$1
    gpus[$name]=$2
    emit add_node "$name" "$@"
    if [[ $3 == bare ]]; then
        later label_node "$name"
    else
        nodes+=("$name")
    fi
}

plan_new_node() {
    local kind count labels
    ((${#kinds[@]} < MAX_NODES)) || return
    pick_kind
    pick count 1 2 2 4
    pick labels labelled bare
    add_node "$kind" "$count" "$labels"
}

# plan_node_change STEP
plan_node_change() {
    local name kind
    ((${#nodes[@]} >= MIN_NODES)) || return
    pick name "${nodes[@]}"
    case $1 in
    label_node)
        pick_kind
        kinds[$name]=$kind
        emit label_node "$name" "$kind" "${gpus[$name]}"
        ;;
    unlabel_node)
        emit unlabel_node "$name" "${kinds[$name]}" "${gpus[$name]}"
        forget nodes "$name"
        later label_node "$name"
        ;;
    remove_node)
        emit remove_node "$name"
        forget nodes "$name"
        unset 'kinds[$name]'
        ;;
    esac
}

# add_workload KIND NAMESPACE PODS GPUS PLACE
add_workload() {
    local name=$1-$step-${#workloads[@]}
    emit "add_$1" "$2" "$name" "${@:3}"
    workloads+=("$1 $2 $name")
    [[ $1 != deployment ]] || deployments+=("$2 $name")
    [[ $1 != daemonset ]] || daemonsets+=("$2 $name")
    [[ $1 != job ]] || jobs+=("$2 $name")
}

# plan_workload KIND [PLACE]
plan_workload() {
    local namespace pods count place
    ((${#workloads[@]} < MAX_WORKLOADS)) || plan_removal
    pick namespace prod prod team-a team-a team-a team-b team-b dev
    pick pods 1 2 2 3 4 6
    pick count 1 1 1 1 1 1 2
    pick place anywhere anywhere anywhere anywhere time-sliced time-sliced odd-nodes never-shared
    add_workload "$1" "$namespace" "$pods" "$count" "${2:-$place}"
}

# One time in four the pods name the next node, which does not exist yet.
plan_pods_with_node_name() {
    local name
    draw 4
    if ((drawn > 0 && ${#nodes[@]} > 0)); then
        pick name "${nodes[@]}"
        plan_workload pods "$name"
    else
        ((${#kinds[@]} < MAX_NODES)) || return
        plan_workload pods "node-$((node_count + 1))"
        plan_new_node
    fi
}

plan_removal() {
    local workload
    ((${#workloads[@]} > MIN_WORKLOADS)) || return
    pick workload "${workloads[@]}"
    emit remove_workload "$workload"
    forget workloads "$workload"
    forget deployments "${workload#* }"
    forget daemonsets "${workload#* }"
    forget jobs "${workload#* }"
}

# plan_for STEP ARRAY [ARGUMENT...]: the step acts on one member of the array, with one of the arguments.
plan_for() {
    local -n members=$2
    local member argument=
    ((${#members[@]} > 0)) || return
    pick member "${members[@]}"
    (($# == 2)) || pick argument "${@:3}"
    emit "$1" "$member${argument:+ $argument}"
}

plan_cap() {
    local namespace cap
    pick namespace team-a team-b
    pick cap 0 1 2 2 3 3 4 4 6 none
    emit set_cap "$namespace" "$cap"
}

# plan_kill leader|follower
plan_kill() {
    ! $is_down || return
    is_down=true
    emit kill_instance "$1"
    later restart_instance
}

# Fails if the step that it drew is not possible now.
plan_step() {
    local role
    draw 100
    case $drawn in
    [0-9] | 1[0-3]) plan_workload deployment ;;
    1[4-9]) plan_workload job ;;
    2[0-3]) plan_workload daemonset ;;
    2[4-8]) plan_workload pods ;;
    29 | 3[0-6]) plan_pods_with_node_name ;;
    3[7-9] | 4[0-5]) plan_for roll deployments "$step" ;;
    4[6-9]) plan_for roll daemonsets "$step" ;;
    5[0-5]) plan_for scale deployments 0 1 2 3 5 8 ;;
    5[6-9] | 60) plan_for finish_pods jobs ;;
    6[1-9] | 7[0-2]) plan_removal ;;
    7[3-7]) plan_new_node ;;
    7[8-9] | 8[0-2]) plan_node_change label_node ;;
    8[3-5]) plan_node_change unlabel_node ;;
    8[6-9]) plan_node_change remove_node ;;
    9[0-7]) plan_cap ;;
    *) pick role leader follower && plan_kill "$role" ;;
    esac
}

settle() {
    emit_due $((step + 6))
    echo "0 settle"
}

# Every run opens with a burst at each cap, a rollout at a full cap and the leader's death, so that
# a short one has them too. The next leader takes 15 seconds to take over, while the run goes on.
add_node whole 4 labelled
add_node time-slicing 4 labelled
add_node unlabelled 2 labelled
emit set_cap team-a 2
emit set_cap team-b 3
add_workload deployment team-a 2 1 time-sliced
add_workload deployment team-b 8 1 anywhere
settle
emit roll "${deployments[0]}" 0
settle
add_workload daemonset prod 1 1 anywhere
plan_kill leader

for ((step = 1; step <= 10#$2; step++)); do
    emit_due "$step"
    until plan_step; do :; done
    ((step % STEPS_BETWEEN_SETTLING != 0 || step == 10#$2)) || settle
done
settle
