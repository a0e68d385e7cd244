#!/usr/bin/env bats
# Our candidates against the real kube-scheduler's, on seeded random pods and nodes.

load helper

judged() { kubectl get pods -o json | jq '[.items[] | select(.status.conditions)] | length'; }

setup_file() {
    cluster_create
    start_control_plane
}

@test "selectors, affinity and tolerations match as kube-scheduler's do" {
    "$BUILD/tests/tools/matching" generate "${SEED:-1}" 200 400 | create >/dev/null
    kubectl get nodes,pods -o json >"$CLUSTER/objects.json"
    start sliceward "$BUILD/tests/tools/matching" serve "127.0.0.1:$(port sliceward)" \
        "$CLUSTER/server.crt" "$CLUSTER/server.key" "$CLUSTER/objects.json"
    wait_until_up sliceward "$(sliceward_url)/report"
    start_scheduler names
    WAIT_SECONDS=180 wait_for "the scheduler to try every pod" prints 400 judged

    run -0 curl -fsS --cacert "$CLUSTER/ca.crt" "$(sliceward_url)/report"
    equals "$(jq -c .disagreements <<<"$output")" "[]"
    # Both outcomes must be common for the agreement to mean anything.
    satisfies '.pods == 400 and .offered > 200 and .offered < 380' <<<"$output"
}
