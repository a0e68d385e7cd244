#!/usr/bin/env bats
# One cluster goes from the release in $RELEASE_SOURCE to this source. The tests run in order.

load ../e2e/helper
load ../e2e/chart
load ../model/record
load ../model/steps

setup_file() {
    : "${RELEASE_SOURCE:?run this with make test-upgrade}"
    start_recorded_cluster
    CHART=$RELEASE_SOURCE/manifests/chart SLICEWARD=$RELEASE_SOURCE/build/sliceward install_chart '{}'
}

teardown() { [[ ${BATS_TEST_COMPLETED:-} ]] || keep_records upgrade; }

# waiting: how many pods of each workload have no node, as in "prod/api=1 team-a/web=2".
waiting() {
    api_get /api/v1/pods?fieldSelector=spec.nodeName=,metadata.namespace!=sliceward | jq -r '
        [.items[].metadata | "\(.namespace)/\(.labels.app)"] | group_by(.) | map("\(.[0])=\(length)") | join(" ")'
}

WAITING="prod/api=1 team-a/either=1 team-a/sliced=1 team-b/odd=1 team-b/steered=2"

@test "the release leaves pods waiting for a whole GPU and for full caps" {
    add_node node-1 whole 2 labelled
    add_node node-2 time-slicing 4 labelled
    add_node node-3 unlabelled 1 labelled
    set_cap team-a 4
    set_cap team-b 1
    start_scheduler
    add_deployment prod api 3 1 anywhere
    wait_for "the whole GPUs to fill" prints "prod/api=1" waiting
    add_deployment team-a first 2 1 time-sliced
    add_deployment team-b steered 1 1 anywhere
    settle

    # The release steers these to whole GPUs permanently, because their cap is full.
    scale team-b steered 3
    add_deployment team-b odd 1 1 odd-nodes

    # It leaves these two free to share, and then their cap is lowered.
    stop scheduler
    add_deployment team-a sliced 1 1 time-sliced
    add_deployment team-a either 1 1 anywhere
    wait_for "the pods" prints "$WAITING" waiting
    set_cap team-a 2
    start_scheduler
    settle
    prints "$WAITING" waiting
}

# A round has a request for each webhook, and the pod that it creates is bound and deleted.
traffic_round() {
    local pods=/api/v1/namespaces/dev/pods template
    template=$(pod_template traffic 1 time-sliced)
    request 201 POST "/api/v1/namespaces/prod/pods?dryRun=All" "$(gpu_pod prod good 1)"
    request 403 POST "/api/v1/namespaces/prod/pods?dryRun=All" "$(gpu_pod prod bad 1 "$(on_node node-2)")"
    request 201 POST "$pods?dryRun=All" "$(gpu_pod dev names-devices 0 '.spec.containers[0].env = [{name: "NVIDIA_VISIBLE_DEVICES", value: "all"}]')"
    if serves_dra; then
        request 201 POST "$pods?dryRun=All" "$(gpu_pod dev claims 0 '.spec.resourceClaims = [{name: "gpu", resourceClaimName: "gpu"}]')"
        request 201 POST "/api/v1/namespaces/prod/pods?dryRun=All" "$(gpu_pod prod claims 0 '.spec.resourceClaims = [{name: "gpu", resourceClaimName: "gpu"}]')"
    fi
    request 201 POST "$(collection deployment dev)?dryRun=All" \
        "{\"metadata\": {\"name\": \"traffic\"}, \"spec\": {$(selector traffic), \"template\": $template}}"
    request 201 POST "$pods" "$(gpu_pod dev traffic-ROUND 1 '.spec.schedulerName = "none"')"
    request 201 POST "$pods/traffic-ROUND/binding" '{"metadata": {"name": "traffic-ROUND"}, "target": {"name": "node-2"}}'
    request 200 PATCH "$pods/traffic-ROUND" '{"metadata": {"annotations": {"gpu-fraction": "0.5"}}}' | sed 's|application/json|application/merge-patch+json|'
    request 200 DELETE "$pods/traffic-ROUND"
}

send_traffic() {
    local number=0
    until [[ -e $CLUSTER/enough || ! -e $CLUSTER ]]; do
        send_round "$1" $((++number))
    done
}

has_sent() { (($(grep -c '^status' "$CLUSTER/traffic.txt") >= $1)); }
let_traffic_flow() { wait_for "more traffic" has_sent $(($(grep -c '^status' "$CLUSTER/traffic.txt") + 200)); }

# As docs/install.md says. The old instances get the new ConfigMap, and are replaced one at a time.
upgrade() {
    local n
    let_traffic_flow || return
    kubectl apply --server-side --force-conflicts -f "$ROOT/manifests/crds" || return
    deploy upgrade --set-json "config=$(<"$CLUSTER/config.json")" || return
    for n in $(instances); do
        mount_volumes "instance-$n" || return
    done
    for n in $(instances); do
        let_traffic_flow && start_instances 1 && let_traffic_flow && stop_instances "$n" || return
    done
    wait_for "a new leader" prints 1 total sliceward_leader && let_traffic_flow
}

@test "the upgrade fails no request, lets none pass unreviewed, and places no waiting pod against a rule" {
    local sender unchecked
    ! serves_dra || { gpu_claim dev gpu && gpu_claim prod gpu; } | create
    unchecked=$(unchecked_requests)
    send_traffic "$(traffic_round)" >"$CLUSTER/traffic.txt" 3>&- &
    sender=$!
    run upgrade
    touch "$CLUSTER/enough"
    wait "$sender"
    echo "$output"
    echo "# $(grep -c '^status' "$CLUSTER/traffic.txt") requests were sent during the upgrade" >&3
    equals "$status" 0
    prints "" surprises <"$CLUSTER/traffic.txt"
    prints "$unchecked" unchecked_requests
    settle
    prints "$WAITING" waiting
}

@test "pods that the release left free to share run when their cap has room" {
    scale team-a first 1
    settle
    set_cap team-a 3
    settle
    prints "prod/api=1 team-b/odd=1 team-b/steered=2" waiting
}

@test "pods that the release steered run when whole GPUs come" {
    add_node node-4 whole 3 labelled
    settle
    prints "team-b/odd=1" waiting
}

# Nothing can change a pod's required affinity, so no release can do this for the user.
@test "a pod that the release steered for its cap may share again once it is recreated" {
    set_cap team-b 2
    kubectl -n team-b delete pods --field-selector spec.nodeName=
    settle
    prints "" waiting
}

@test "no rule was broken and no cap exceeded" {
    judge
    prints "" violations
    prints "" forbidden_writes
}
