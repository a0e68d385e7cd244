# shellcheck shell=bash
# Pods a second through the real kube-scheduler: with sliceward, an empty extender, and none.

nodes=$(scaled 1000) pods=$(scaled 300)
heading "scheduler: $pods waiting GPU pods a round, each of which fits all $nodes nodes" \
    "Real kube-apiserver and kube-scheduler; sliceward scores by generated telemetry from the stand-in."

# start_bench_scheduler [EXTENDER-URL]
start_bench_scheduler() {
    jq -n --arg folder "$CLUSTER" --arg url "${1:-}" '{
        apiVersion: "kubescheduler.config.k8s.io/v1", kind: "KubeSchedulerConfiguration",
        clientConnection: {kubeconfig: "\($folder)/admin.kubeconfig", qps: 5000, burst: 5000},
        leaderElection: {leaderElect: false}, percentageOfNodesToScore: 100,
        extenders: [$url | select(. != "") | {urlPrefix: ., filterVerb: "filter", prioritizeVerb: "prioritize",
            weight: 10, nodeCacheCapable: true, enableHTTPS: true, tlsConfig: {caFile: "\($folder)/ca.crt"}}]
    }' >"$CLUSTER/scheduler.json"
    : >"$CLUSTER/scheduler.log"
    start scheduler "$CLUSTER/bin/kube-scheduler" --config "$CLUSTER/scheduler.json" --secure-port 0 -v 2
}

bindings() { grep 'Successfully bound pod' "$CLUSTER/scheduler.log"; }

all_are_bound() { (($(bindings | wc -l) >= pods)); }

# From the first binding to the last, by the scheduler's own log.
pods_a_second() {
    bindings | awk '{ split($2, time, ":"); last = time[1] * 3600 + time[2] * 60 + time[3] }
        NR == 1 { first = last }
        END { print (NR - 1) / ((last - first + 86400) % 86400) }'
}

create_fleet "$nodes" 0
start_bare
start_stand_in telemetry "$nodes" 0
echo 'engine: {window: 1h}' >"$CLUSTER/config.yaml"
request="create $(url_of apiserver)/api/v1/namespaces/research/pods $(unbound_pod 1 'del(.spec.nodeSelector)')"
for ((i = 0; i < pods; i++)); do
    echo "$request"
done >"$CLUSTER/requests"

for _ in $(rounds); do
    for way in none empty ours; do
        as_admin load 16 0 '"uid"' <"$CLUSTER/requests" >/dev/null
        case $way in
        none) start_bench_scheduler ;;
        empty) start_bench_scheduler "$(url_of bare)" ;;
        ours)
            # Only now, so that the others do not pay for its watches.
            serve_follower --config "$CLUSTER/config.yaml" --prometheus-url "$(stand_in_url telemetry)"
            await_history sliceward
            await_idle sliceward advisor
            start_bench_scheduler "$(url_of sliceward)"
            ;;
        esac
        until all_are_bound; do
            is_running scheduler || ! [[ -s $CLUSTER/scheduler.log ]] || die "$(tail -n 5 "$CLUSTER/scheduler.log")"
            ! grep -m1 'Unable to schedule\|Error scheduling' "$CLUSTER/scheduler.log" || die "a pod was not placed"
            sleep 0.3
        done
        record $way "$(pods_a_second)"
        stop scheduler
        stop sliceward
    done
done

figure "no extender" none pods/s
figure "an extender that does nothing" empty pods/s
figure "sliceward" ours pods/s
ratio "the empty extender / none" empty none
ratio "sliceward / the empty extender" ours empty ">= 0.93"
