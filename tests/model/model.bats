#!/usr/bin/env bats
# bats file_tags=slow
# Random workloads and faults against the chart's two instances. docs/testing.md has the method.

load ../e2e/helper
load ../e2e/chart
load record
load steps

SEED=${SEED:-1}
STEPS=${STEPS:-40}

# Each test has a cluster of its own.
setup() { start_recorded_cluster; }

teardown() {
    if [[ -z ${BATS_TEST_COMPLETED:-} ]]; then
        echo "make test-model SEED=$SEED STEPS=$STEPS took these steps:"
        cat "$CLUSTER/steps.txt"
        keep_records "seed-$SEED-test-$BATS_TEST_NUMBER"
    fi
    teardown_file
}

# Takes the steps, and has the oracle judge what happened, even if the cluster did not settle.
run_model() {
    local pause step status=0
    "$ROOT/tests/model/plan.sh" "$SEED" "$STEPS" >"$CLUSTER/plan.txt"
    while ((status == 0)) && read -r -u 5 pause step; do
        sleep "$pause"
        echo "$EPOCHREALTIME $step" >>"$CLUSTER/steps.txt"
        $step || status=1
    done 5<"$CLUSTER/plan.txt"
    judge
    echo "# seed $SEED: $(jq -r '.counts | to_entries | map("\(.key) \(.value)") | join(", ")' "$CLUSTER/verdict.json")" >&3
    prints "" violations
    prints "" forbidden_writes
    equals "$status" 0
    satisfies '.counts | .filledACap >= 2 and .rolloutsOverACap >= 1' <"$CLUSTER/verdict.json"
}

@test "without the extender, no rule is broken, no cap is exceeded and no pod is stranded" {
    install_chart '{}'
    start_scheduler
    run_model
}

@test "with the extender, no rule is broken, no cap is exceeded and no pod is stranded" {
    install_chart '{"schedulerName": "sliceward"}' --set scheduler.enabled=true,scheduler.routeGpuPods=true
    start_second_scheduler
    run_model
    (($(total 'sliceward_requests_total.*filter.*200') > 0))
}
