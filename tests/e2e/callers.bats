#!/usr/bin/env bats
# bats file_tags=slow
# Only the API server is answered, and no change to the webhooks fails a request. These tests follow
# one Helm release with two instances, and run in order.

load helper
load chart
load traffic
load ../../scripts/lib/requests.sh

setup_file() {
    cluster_create
    start_control_plane
    kubectl delete clusterrole,clusterrolebinding sliceward
    kubectl create -f "$ROOT/manifests/plain/namespace.yaml"
    {
        namespace prod
        gpu_node whole whole
        gpu_node shared time-slicing
    } | create
    review "$(gpu_pod prod made-up 1 "$(on_node shared)")" >"$CLUSTER/review.json"
}

teardown() { stop traffic; }

paths() { webhooks .clientConfig.service.path | jq -r 'unique[]'; }
path_of() { paths | grep "^/$1/"; }
paths_are_secret() { [[ $(paths) =~ ^/mutate/caller-secret-[0-9a-f]{32}./validate/caller-secret-[0-9a-f]{32}$ ]]; }
paths_differ_from() { paths_are_secret && prints "" comm -12 <(paths) <(echo "$1"); }
paths_are_plain() { prints $'/mutate\n/validate' paths; }
instance_logs() { cat "$CLUSTER"/instance-*.log; }

affinity() {
    gpu_pod prod probe 1 | kubectl create --dry-run=server -o 'jsonpath={.spec.affinity}' -f - 2>"$CLUSTER/warnings"
}

is_enforcing() { is_denied multi-replica default probe 2 "$(on_node shared)" && mentions nodeAffinity affinity; }

# A client-side apply does this when the manifests stop naming the paths.
remove_paths() {
    kubectl get validatingwebhookconfiguration,mutatingwebhookconfiguration sliceward -o json |
        jq 'del(.items[].webhooks[].clientConfig.service.path, .items[].metadata.resourceVersion)' | kubectl replace -f -
}

# told PATH [CURL-ARGUMENT...]: prints what each instance tells a caller with no credentials, and the status.
told() {
    local n
    for n in $(instances); do
        curl -sS --noproxy '*' --insecure -w '%{http_code}\n' -d "@$CLUSTER/review.json" "${@:2}" "https://127.0.0.$n:$(port https)$1"
    done | sort -u
}

is_refused() { prints $'403\nsliceward answers only the API server' told "$1"; }

@test "a stranger is refused at every route, learns nothing of the nodes, and is not judged" {
    local path
    deploy install --set config.replicaCap=1
    start_instances 2
    paths_are_secret
    wait_for "enforcement" is_enforcing
    for path in /validate /mutate / /validate/ "$(path_of validate | sed 's/.$//')" "$(path_of validate)0" \
        "$(path_of validate | sed s/validate/mutate/)"; do
        is_refused "$path"
    done
    prints 0 total sliceward_verdicts_total
    for path in /filter /preempt /prioritize; do
        run -0 told "$path"
        [[ $output == $'403\na client certificate is needed'* ]]
        lacks "$output" NVIDIA-L4
    done
    for path in /v1/{workloads,workloads/facets,nodes,readiness}; do
        run -0 told "$path" -X GET -H 'Content-Length: 0'
        equals "$(head -n 1 <<<"$output")" 401
    done

    # This is what the refusals kept from the stranger.
    mentions NVIDIA-L4 told "$(path_of validate)"
    (($(total sliceward_verdicts_total) > 0))
    wait_for "the metric" prints 0 total sliceward_webhooks_without_secret
}

@test "the secret that an outage shows to a pod's author is useless once an instance is back" {
    local leaked
    kill_instances
    run -1 try < <(gpu_pod default p 1)
    leaked=$(grep -o '/mutate/[a-z0-9-]*' <<<"$output")
    same "$leaked" "$(path_of mutate)"
    start_instances 2
    is_refused "$leaked"
    wait_for "enforcement" is_enforcing
}

@test "the secret is not replaced while an instance could miss that, and is after its pause" {
    local before paused
    before=$(paths)
    paused=$(instances | head -n 1)
    kill -STOP "$(<"$CLUSTER/instance-$paused.pid")"
    start_instances 1
    wait_for "the reason" mentions "cannot reach the instance at 127.0.0.$paused" instance_logs
    same "$(paths)" "$before"
    kill -CONT "$(<"$CLUSTER/instance-$paused.pid")"

    start_traffic
    wait_for "a new secret" paths_differ_from "$before"
    wait_for "the old one to expire" is_refused "$(tail -n 1 <<<"$before")"
    check_traffic
    stop_instances "$paused"
}

@test "entering and leaving auditOnly fails no request, and leaves the secret alone" {
    local before
    before=$(paths)
    start_traffic
    deploy upgrade --set auditOnly=true
    wait_for "steering to stop" prints "" affinity
    more_traffic
    deploy upgrade
    wait_for "enforcement" is_enforcing
    check_traffic
    same "$(paths)" "$before"
}

@test "an upgrade that adds webhooks which fail closed fails no request, and nor does the next" {
    start_traffic
    deploy upgrade --set validation.enabled=false,steering.enabled=false
    more_traffic
    deploy upgrade
    more_traffic
    deploy upgrade
    wait_for "secret paths" paths_are_secret
    is_enforcing
    check_traffic
}

@test "webhooks that lose their paths go on steering and validating, and get new ones" {
    local before
    before=$(paths)
    start_traffic
    remove_paths
    is_enforcing
    wait_for "a new secret" paths_differ_from "$before"
    check_traffic
}

@test "turning secret paths off, and on beside instances that lack them, fails no request" {
    local old
    start_traffic
    deploy upgrade --set webhooks.secretPaths=false
    roll_out
    paths_are_plain
    mentions NVIDIA-L4 told /validate

    mapfile -t old < <(instances)
    deploy upgrade
    start_instances 2
    wait_for "the reason" mentions "runs without --secret-paths" instance_logs
    deploy upgrade
    paths_are_plain
    (($(total sliceward_webhooks_without_secret) > 0))
    check_traffic

    # Those instances cannot answer a webhook that has no path, so the others repair it.
    remove_paths
    wait_for "plain paths" paths_are_plain
    wait_for "enforcement" is_enforcing

    start_traffic
    stop_instances "${old[@]}"
    wait_for "secret paths" paths_are_secret
    wait_for "the plain path to close" is_refused /validate
    check_traffic
}

@test "a rollback to plain paths meets no conflict, and fails no request" {
    start_traffic
    wait_for "sliceward to give up its fields" prints "" kubectl get validatingwebhookconfiguration,mutatingwebhookconfiguration \
        -o 'jsonpath={.items[*].metadata.managedFields[?(@.manager == "sliceward")]}'
    helm rollback sliceward
    helm get manifest sliceward >"$CLUSTER/manifest"
    grep -q "path: /validate" "$CLUSTER/manifest"
    is_enforcing
    check_traffic
}

@test "its account may set a webhook's path, but only to one of its own" {
    local patch
    rewrite() {
        kubectl get mutatingwebhookconfiguration sliceward -o json | jq "del(.metadata.resourceVersion) | .webhooks[0].clientConfig |= ($1)" |
            kubectl --as system:serviceaccount:sliceward:sliceward replace --dry-run=server -f -
    }
    wait_for "secret paths" paths_are_secret
    rewrite '.service.path = "/mutate/caller-secret-" + "0" * 32'
    for patch in '.service.path = "/validate"' '.service.path = "/filter"' '.service.path = "/mutate/a"' 'del(.service.path)' \
        '.service.port = 8080' '.service.namespace = "other"' 'del(.service) | .url = "https://example.com/mutate"' \
        '.service += {path: "/mutate", name: "other"}'; do
        run -1 rewrite "$patch"
        contains "$output" "ValidatingAdmissionPolicy 'sliceward'"
    done
}

@test "no secret reaches a log or a metric" {
    local n
    contains "$(instance_logs)" '/validate/caller-secret-*'
    for n in $(instances); do
        curl -fsS --noproxy '*' "http://127.0.0.$n:$(port metrics)/metrics"
    done >"$CLUSTER/metrics"
    grep -q 'route="/validate",code="403"' "$CLUSTER/metrics"
    mapfile -t n < <(instances)
    stop_instances "${n[@]}"
    run -1 grep -E 'secret-[0-9a-f]|[0-9a-f]{32}' "$CLUSTER"/instance-*.log "$CLUSTER/metrics"
}
