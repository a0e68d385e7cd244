#!/usr/bin/env bats
# The model test's oracle finds each kind of fault, and excuses only what is concurrent.

load ../e2e/helper
load record
load steps

# Only the last test has a cluster.
teardown() { teardown_file; }

@test "the oracle gives the expected verdict on each made-up record" {
    run -0 jq -L "$ROOT/tests/model" -nr -f "$ROOT/tests/model/oracle_test.jq"
    ((${#lines[@]} > 40))
    run -1 grep -v '^ok ' <<<"$output"
}

@test "a plan depends only on its seed, and long plans have every step" {
    local plan=$ROOT/tests/model/plan.sh
    same "$("$plan" 7 50)" "$("$plan" 7 50)"
    [[ $("$plan" 7 50) != "$("$plan" 8 50)" ]]
    equals "$("$plan" 7 500 | cut -d ' ' -f 2 | LC_ALL=C sort -u | xargs)" "add_daemonset add_deployment add_job add_node add_pods \
finish_pods kill_instance label_node remove_node remove_workload restart_instance roll scale set_cap settle unlabel_node"
    run -2 "$plan" x 50
}

@test "on a real cluster without sliceward, the oracle finds broken rules, stranded pods and unreviewed bindings" {
    start_recorded_cluster
    record_cap team-a 2 "$EPOCHREALTIME"
    add_node node-1 time-slicing 4 labelled
    add_pods prod named 1 1 node-1
    add_deployment team-a web 3 1 anywhere
    wait_for "a pod that waits for the missing scheduler" mentions "stranded: team-a/web" unsettled

    start_scheduler
    settle
    judge
    run -0 violations
    equals "${#lines[@]}" 2
    contains "${lines[0]}" "shared-in-production: prod/named-"
    contains "${lines[1]}" "which makes 3 under a cap of 2"

    # Nothing listens where this webhook points.
    register_webhook binding-guard
    binds_unreviewed() {
        add_pods dev more 1 1 anywhere && judge && satisfies '.counts.unreviewed > 0' <"$CLUSTER/verdict.json"
    }
    wait_for "an unreviewed binding" binds_unreviewed
}
