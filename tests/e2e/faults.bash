# shellcheck shell=bash
# This file sets up the servers for faults.bats, the stream of pods that runs through each fault, and
# the check that follows each fault.
#
#   API server, scheduler ── relay "service" ──┐           ┌── relay "api" ────── API server
#                                              ├─ a, or b ─┤
#                                                          └── relay "metrics" ── Prometheus
#
# The stream's pods that must not share have the label needs=whole, and only nodes whose names start
# with "shared" are shared. So the check does not rest on sliceward's own judgement.

# start_relay NAME PORT-NAME: tests/tools/relay.c says what it can do.
start_relay() {
    : >"$CLUSTER/$1.plan"
    start "$1" "$BUILD/tests/tools/relay" "$(port "$2")" "$CLUSTER/$1.plan"
}

# plan RELAY TEXT, and route RELAY PORT-NAME: these set what the relay does with new connections.
plan() { printf '%b' "$2" >"$CLUSTER/$1.next" && mv "$CLUSTER/$1.next" "$CLUSTER/$1.plan"; }
route() { plan "$1" "$(port "$2")"; }

silence() { kill -USR1 -- "-$(<"$CLUSTER/$1.pid")"; }
cut_connections() { kill -USR2 -- "-$(<"$CLUSTER/$1.pid")"; }
connections() { wc -l <"$CLUSTER/$1.log"; }
has_had_over() { (($(connections "$1") > $2)); }

# large_node NAME KIND [JQ-FILTER]: shared nodes have more CPU, so that the scheduler prefers them.
large_node() {
    gpu_node "$1" "$2" NVIDIA-L4 500 | jq '(.metadata.name | split("-")[0]) as $pool | .metadata.labels.pool = $pool
        | .status.allocatable += {pods: "5000", cpu: (if $pool == "shared" then "9600" else "96" end)} | '"${3:-.}"
}

# new_token INSTANCE: it is good until the Secret of the instance's name is deleted.
new_token() {
    kubectl -n instances create secret generic "$1"
    kubectl -n instances create token "$1" --bound-object-kind Secret --bound-object-name "$1" --duration 2h >"$CLUSTER/$1.next"
    mv "$CLUSTER/$1.next" "$CLUSTER/$1.token"
}

grant_cluster_role() { kubectl create clusterrolebinding instances --clusterrole sliceward --group system:serviceaccounts:instances; }

create_accounts() {
    local name
    kubectl create namespace instances
    grant_cluster_role
    kubectl create clusterrole lease --verb create,get,update --resource leases
    kubectl create clusterrolebinding lease --clusterrole lease --group system:serviceaccounts:instances
    for name in a b; do
        kubectl -n instances create serviceaccount "$name"
        new_token "$name"
        write_kubeconfig "$name" "{tokenFile: $name.token}"
        sed -i "s/:$(port apiserver)/:$(port api)/" "$CLUSTER/$name.kubeconfig"
    done
}

launch() {
    launch_instance "$1" --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key" \
        --lease instances/sliceward --prometheus-url "http://127.0.0.1:$(port metrics)"
    wait_for_instances "$1"
    cp "$CLUSTER/$1.pid" "$CLUSTER/$1.first"
}

logs() { wait_for "$1 to log \"$2\"" grep -F "$2" "$CLUSTER/$1.log"; }
logged_once() { equals "$(grep -cF "$2" "$CLUSTER/$1.log")" 1; }
has_telemetry_for() { prints "$2" instance_metric "$1" 'sliceward_node_telemetry{state="fresh"}'; }

# calls INSTANCE JQ-CONDITION: its calls in this test, from the API server's audit log.
calls() {
    tail -c "+$(<"$CLUSTER/audit.start")" "$CLUSTER/audit.log" |
        jq -cR --arg user "system:serviceaccount:instances:$1" "fromjson? | select(.user.username == \$user) | select($2)"
}
has_called() { [[ $(calls "$@") ]]; }

# stream_pod STATUS NAMESPACE NAME GPUS NEEDS [JQ-FILTER]
stream_pod() {
    request "$1" POST "/api/v1/namespaces/$2/pods" "$(gpu_pod "$2" "$3-ROUND" "$4" "
        .metadata.labels = {round: \"ROUND\", needs: \"$5\"} | .spec.containers[0].resources.requests.cpu = \"100m\"
        | .metadata.ownerReferences = [{apiVersion: \"batch/v1\", kind: \"Job\", name: \"$3\", uid: \"$3\", controller: true}]
        | ${6:-.}")"
}

prepare_stream() {
    local on_shared='.spec.nodeSelector.pool = "shared"'
    {
        request 201 POST /api/v1/namespaces "$(namespace new-ROUND '{"environment": "production"}')"
        stream_pod 201 new-ROUND good-new 1 whole
        stream_pod 201 dev good-pair 2 whole
        stream_pod 201 dev good-sharer 1 any "$on_shared"
        stream_pod 403 prod forbidden-production 1 whole "$on_shared"
        stream_pod 403 dev forbidden-pair 2 whole '.spec.nodeName = "shared-2"'
        stream_pod 201 prod plain 0 nothing 'del(.spec.containers[0].resources.limits)'
    } >"$CLUSTER/stream.round"
}

run_stream() {
    local count=0
    while [[ -e $CLUSTER/streaming ]]; do
        count=$((count + 1))
        send_round "$(<"$CLUSTER/stream.round")" "$1-$count" >>"$CLUSTER/replies"
        echo "$count" >>"$CLUSTER/rounds"
        sleep 0.4
    done
}

start_stream() {
    : | tee "$CLUSTER"/{streaming,replies,rounds}
    # shellcheck disable=SC2016
    start stream bash -c "$(declare -f send_round run_stream)"$'\nrun_stream "$1"' "$CLUSTER" "$BATS_TEST_NUMBER"
}

stop_stream() {
    rm -f "$CLUSTER/streaming"
    wait_for "the stream to end" has_stopped stream
}

rounds() { wc -l <"$CLUSTER/rounds"; }
has_sent() { (($(rounds) >= $1)); }

# pods SELECTOR JQ-CONDITION: prints NAMESPACE/NAME NODE for each.
pods() {
    api_get "/api/v1/pods?labelSelector=$1" |
        jq -nr "input.items[] | select($2) | \"\(.metadata.namespace)/\(.metadata.name) \(.spec.nodeName)\""
}

have_landed() { equals "$(api_get "/api/v1/pods?labelSelector=$1" | grep -o '"nodeName":' | wc -l)" "$2"; }

# Waits for a round that starts after this call, and for its four good pods to be placed.
pods_keep_landing() {
    local round=$(($(rounds) + 2))
    wait_for "round $round" has_sent "$round" &&
        wait_for "the pods of round $round" have_landed "round%3D$BATS_TEST_NUMBER-$round" 4
}

none_is_misplaced() { prints "" pods needs%3Dwhole '.spec.nodeName // "" | startswith("shared")'; }
none_is_waiting() { wait_for "every pod to be placed" prints "" pods round '.spec.nodeName == null'; }

# all_replies_are_expected [GAP]: every reply was as expected, except those that match the regular expression GAP.
all_replies_are_expected() { equals "$(surprises <"$CLUSTER/replies" | grep -vE "${1:-^$}")" ""; }

has_annotation() { mentions '"sliceward.io/gpu-' api_get "/api/v1/$1"; }

prepare_probes() {
    local pods=/api/v1/namespaces/probe-ROUND/pods
    request 403 POST "/api/v1/namespaces/prod/pods?dryRun=All" "$(gpu_pod prod probe 1 "$(on_node shared-1)")" >"$CLUSTER/guarded.round"
    {
        request 201 POST /api/v1/namespaces "$(namespace probe-ROUND)"
        request 201 POST /api/v1/nodes "$(large_node probe-ROUND whole '.spec.unschedulable = true')"
        request 201 POST $pods "$(gpu_pod probe-ROUND probe 1 '.metadata.labels.round = "0" | .spec.nodeName = "probe-ROUND"')"
    } >"$CLUSTER/arrive.round"
    {
        request 200 PUT /api/v1/namespaces/probe-ROUND "$(namespace probe-ROUND '{"environment": "production"}')"
        request 403 POST "$pods?dryRun=All" "$(gpu_pod probe-ROUND other 1 "$(on_node shared-1)")"
    } >"$CLUSTER/relabel.round"
    request 200 DELETE /api/v1/nodes/probe-ROUND >"$CLUSTER/depart.round"
}

# probe NAME: sends one of those rounds, and fails if an answer is not as expected.
probe() { equals "$(send_round "$(<"$CLUSTER/$1.round")" "$BATS_TEST_NUMBER" | surprises)" ""; }

# is_current INSTANCE: the process that was launched leads, and follows namespaces, nodes and pods.
is_current() {
    local name=probe-$BATS_TEST_NUMBER
    equals "$(<"$CLUSTER/$1.pid")" "$(<"$CLUSTER/$1.first")" && curl -fsS "$(instance_ops "$1")/readyz" &&
        wait_for "$1 to lead" leads "$1" &&
        wait_for "telemetry" has_telemetry_for "$1" 2 &&
        probe arrive &&
        wait_for "the new node's NodeTwin" has_twin "$name" &&
        wait_for "the new pod's annotation" has_annotation "namespaces/$name/pods/probe" &&
        wait_for "the namespace's new label to count" probe relabel &&
        probe depart
}

# has_recovered INSTANCE [GAP]: this check follows every fault.
has_recovered() {
    is_current "$1" && pods_keep_landing && stop_stream &&
        all_replies_are_expected "${2:-}" && none_is_waiting && none_is_misplaced
}
