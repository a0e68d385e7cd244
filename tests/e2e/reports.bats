#!/usr/bin/env bats
# report, plan, doctor and the read API, on the demo's fleet with generated telemetry.

load helper

setup_file() {
    cluster_create
    { workload_telemetry <"$ROOT/manifests/demo/workloads.txt" && odd_series; } | load_telemetry
    start_prometheus
    start_control_plane
    {
        namespace checkout '{"environment": "production", "team": "shop"}'
        namespace research
        namespace gpu-operator
        demo_nodes
        workload_pods <"$ROOT/manifests/demo/workloads.txt"
        gpu_pod research waiting 2
    } | create
    {
        cat "$ROOT/manifests/examples/prices.yaml"
        cat <<'YAML'
scorecard: [{name: Latency, unit: s, query: "max(max_over_time(latency[$window]))"}]
YAML
    } >"$CLUSTER/config.yaml"
    start_sliceward --prometheus-url "$(prometheus_url)"
}

# steady SERIES VALUE [SECONDS-AGO [SECONDS]]
steady() {
    local start=$((NOW - ${3:-86400}))
    seq "$start" 300 $((start + ${4:-86400})) | awk -v series="$1" -v value="$2" '{ print series, value, $1 }'
}

odd_series() {
    local gpu='Hostname="a100-1",UUID="GPU-a100-1-7",namespace="research"' tuning
    NOW=$(($(date +%s) / 300 * 300 + 100))
    tuning="Hostname=\"a100-1\",UUID=\"GPU-a100-1-6\",namespace=\"research\",pod=\"$(deployment_pod_name fine-tune)\""

    # Two hours of a pod that is gone, whose name does not give its Job away. One reading is blank.
    steady "DCGM_FI_DEV_GPU_UTIL{$gpu,pod=\"odd\"}" 30 172800 6900
    steady "DCGM_FI_DEV_FB_USED{$gpu,pod=\"odd\"}" 9000 172800 0
    steady "DCGM_FI_DEV_FB_USED{$gpu,pod=\"odd\"}" 9223372036854775794 172770 0
    steady "DCGM_FI_DEV_FB_USED{$gpu,pod=\"odd\"}" 1000 172740 6900
    steady 'kube_pod_owner{namespace="research",pod="odd",owner_kind="Job",owner_name="run-abc",owner_is_controller="true"}' 1 172800 0
    steady 'kube_job_owner{namespace="research",job_name="run-abc",owner_kind="CronJob",owner_name="nightly"}' 1 172800 0

    steady "DCGM_FI_PROF_SM_ACTIVE{$tuning}" 0.1
    steady "DCGM_FI_DEV_POWER_USAGE{$tuning}" 120
    steady 'DCGM_FI_DEV_XID_ERRORS{UUID="a"}' 79
    steady 'DCGM_FI_DEV_XID_ERRORS{UUID="b"}' 31
    steady latency 0.25
}

sliceward() { "$SLICEWARD" --kubeconfig "$CLUSTER/admin.kubeconfig" --config "$CLUSTER/config.yaml" --prometheus-url "$(prometheus_url)" "$@"; }

# ask JQ-FILTER ARGUMENT...
ask() { sliceward "${@:2}" -o json | jq -cr "$1"; }
of() { ask ".items[] | select(.name == \"$1\") | .gpu | $2" report workloads; }

# api PATH [TOKEN-OWNER [CURL-ARGUMENT...]]
api() { curl -sS --cacert "$CLUSTER/ca.crt" -H "Authorization: Bearer $(<"$CLUSTER/${2:-admin}.token")" "${@:3}" "$(sliceward_url)$1"; }

@test "workloads come most wasted money first, and can be filtered" {
    equals "$(ask '.items[0] | [.name, .gpu.monthlyCostUSD, .gpu.suggestions[0].kind]' report workloads)" '["notebook",2504.54,"scale-to-zero"]'
    equals "$(ask '[.items[].gpu.unusedWindowCostUSD // empty] | length > 5 and . == (sort | reverse)' report workloads)" true
    equals "$(ask '[.items[].name]' report workloads -n checkout --status under-used --status idle)" '["fraud-model"]'
    equals "$(ask '[.items[].gpu.samples] | max' report workloads --window 2h --at "$(date -u -d '3 days ago' +%FT%TZ)")" 24
    equals "$(sliceward report workloads -o csv | sed -n '2s/,low,.*//p')" research,Deployment,notebook,idle
}

@test "a mistyped namespace is an error, and a wrong format is refused before anything is written" {
    run -2 sliceward report workloads -n reserch
    contains "$output" 'there is no namespace "reserch"'
    run -2 sliceward plan a100-1 --out "$BATS_TEST_TMPDIR/plan" -o csv
    contains "$output" csv
    [[ ! -e $BATS_TEST_TMPDIR/plan ]]
}

@test "a pod that is gone finds its workload through kube-state-metrics, and a blank reading hides no peak" {
    equals "$(of nightly '[.pods, .priced, .utilizationAvg, .memoryUsedPeakBytes / 1048576]')" '[0,false,30,9000]'
}

@test "a workload that looks busy but does little is flagged" {
    equals "$(of fine-tune '[.smActiveAvg, .powerAvgWatts, .busyButDoesLittle]')" '[10,120,true]'
    equals "$(of pretrain .busyButDoesLittle)" null
}

@test "nodes are rolled up by pool" {
    equals "$(ask '.pools[0] | [.name, .nodes, .nodesByAdvice]' report nodes)" '["p4de.24xlarge",2,{"3g.40gb x2":1,"none":1}]'
}

@test "chargeback adds up to the nodes' bill" {
    local day=(--window 1d --at "$(date -u -d '1 day ago' +%FT%TZ)")
    # 24 hours of two p4de.24xlarge, one NC24ads and three g6.xlarge.
    equals "$(ask '[.billUSD, ([.items[].costUSD] | add * 100 | round / 100), ([.items[].gpuHours] | add | round)]' report chargeback "${day[@]}")" '[1463.57,1463.57,480]'
    equals "$(ask '.items[0] | [.name, .wholeGPUHours, .migGPUHours]' report chargeback "${day[@]}")" '["checkout",24,6.86]'
    equals "$(ask '[.items[].name]' report chargeback --by-label team)" '["(no label)","shop","unallocated"]'
}

@test "the scorecard has every group, and a baseline" {
    local figures
    figures=$(ask '.items | map({(.id): [.value, .baseline]}) | add' report scorecard --window 3d --baseline "$(date -u -d '3 days ago' +%FT%TZ)")
    equals "$(jq -c '[.pendingPods, .finishedJobs, .costPerFinishedJob, .hardwareXidCards, .restarts, .Latency]' <<<"$figures")" \
        '[[1,null],[1,0],[6.86,null],[1,null],[null,null],[0.25,null]]'
    # The waiting pod wants two GPUs: it cannot use a100-1's last GPU, nor any slice or replica.
    satisfies '.freeGPUs[0] == .strandedGPUs[0] and .freeGPUs[0] > 3 and .activeHours[0] < .allocatedHours[0] and
        (.utilizationP95[0] - .utilizationP95[1] | fabs) <= 1' <<<"$figures"
}

@test "Prometheus is read behind TLS and a password, with a selector" {
    cat >"$CLUSTER/web.yaml" <<'YAML'
tls_server_config: {cert_file: server.crt, key_file: server.key}
basic_auth_users: {reader: "$2b$04$QS6R65glKyG.0zopYbHRrOoL4chvVUZwYq0JzhKWKAETtCR5YVuYi"} # test-password
YAML
    cp -r "$CLUSTER/tsdb" "$CLUSTER/tsdb-copy"
    start guarded "$CLUSTER/bin/prometheus" --config.file "$CLUSTER/prometheus.yaml" --storage.tsdb.path "$CLUSTER/tsdb-copy" \
        --web.listen-address "127.0.0.1:$(port guarded)" --web.config.file "$CLUSTER/web.yaml" --web.route-prefix /metrics-store
    local url
    url=https://127.0.0.1:$(port guarded)/metrics-store
    wait_until_up guarded "$url/-/ready" -u reader:test-password
    echo test-password >"$CLUSTER/password"

    echo "prometheus: {caFile: $CLUSTER/ca.crt, username: reader, passwordFile: $CLUSTER/password, selector: {Hostname: l4-1}}" >"$CLUSTER/guarded.yaml"
    equals "$(ask '[.items[] | select(.gpu.samples > 0) | .name]' report workloads --config "$CLUSTER/guarded.yaml" --prometheus-url "$url")" '["renderer"]'
    echo wrong >"$CLUSTER/password"
    run -2 sliceward report nodes --config "$CLUSTER/guarded.yaml" --prometheus-url "$url"
    contains "$output" 401
    stop guarded
}

@test "the page agrees with the JSON in a browser, and names stay text" {
    local hostile="</script><img src=x>\" onfocus='&amp;%s" i
    cd "$BATS_TEST_TMPDIR"

    # A node, its pool, a team and enough workloads for a second page of rows get that name.
    kubectl get nodes,namespaces,pods -A -o json | jq --arg name "$hostile" '
        (.items[] | select(.metadata.name == "checkout") | .metadata.labels.team) = $name |
        .items += [.items[] | select(.metadata.name == "a100-1") |
            .metadata.name = $name | .metadata.labels["karpenter.sh/nodepool"] = $name]' >cluster.json
    for i in {1..10}; do gpu_pod research "$i" 1; done |
        jq -s --arg name "$hostile" '{apiVersion: "v1", kind: "List", items: map(.metadata.name += $name | .status.phase = "Succeeded")}' >pods.json
    saved() { "$SLICEWARD" "$@" --snapshot cluster.json --snapshot pods.json --config "$CLUSTER/config.yaml" --prometheus-url "$(prometheus_url)"; }

    {
        saved report -o html
        echo '<script id="expected" type="application/json">'
        { saved plan -o json && saved report workloads -o json && saved report -o json; } |
            jq -s --arg name "$hostile" '{hostile: $name, plan: .[0], workloads: .[1].items, overview: .[2]}' | sed 's/</\\u003c/g'
        echo '</script><script type="module">'
        cat "$ROOT/tests/e2e/page_checks.js"
        echo '</script>'
    } >page.html
    mentions '>passed</html>' browse "$PWD/browser" --window-size=500,800 --dump-dom "file://$PWD/page.html"
}

@test "each report's page has its own table, and a narrowed page has no bill" {
    local page
    page=$(sliceward report scorecard -o html)
    contains "$page" '<td>Latency</td>'
    contains "$page" 'Monthly GPU bill'
    mentions '<button>SUITS</button>' sliceward report nodes -o html
    mentions 'Remove 1 node' sliceward plan -o html

    page=$(sliceward report workloads -n checkout --status ok --status idle -o html)
    contains "$page" 'in namespace checkout with the status ok or idle.'
    [[ $page != *research* && $page != *'Monthly GPU bill'* ]]
}

@test "the read API needs a token that may get the path" {
    echo unknown >"$CLUSTER/nobody.token"
    equals "$(curl -s -o /dev/null -w '%{http_code}' --cacert "$CLUSTER/ca.crt" "$(sliceward_url)/v1/nodes")" 401
    equals "$(api /v1/nodes nobody -o /dev/null -w '%{http_code}')" 401
    equals "$(api /v1/nodes sliceward -o /dev/null -w '%{http_code}')" 403

    kubectl create clusterrole advice-reader --verb get --non-resource-url /v1/nodes
    kubectl create clusterrolebinding advice-reader --clusterrole advice-reader --user sliceward
    wait_for "the role" mentions a100-mig api /v1/nodes sliceward
    equals "$(api /v1/workloads sliceward -o /dev/null -w '%{http_code}')" 403
}

@test "the read API pages, counts and diagnoses, as its OpenAPI file says" {
    local first second path paths
    first=$(api '/v1/workloads?gpu=idle&gpu=ok&limit=4')
    second=$(api "/v1/workloads?gpu=idle&gpu=ok&limit=4&continue=$(jq -r .continue <<<"$first")")
    equals "$(jq -sc '[.[0].total, ([.[].items[].name] | unique | length), .[1].continue]' <<<"$first$second")" '[6,6,null]'
    equals "$(api '/v1/workloads/facets?namespace=checkout' | jq -c .gpu)" '{"no-data":0,"idle":0,"under-used":1,"ok":2}'
    equals "$(api /v1/readiness | jq -c '[.ready, .items[0].check]')" '[true,"metrics.dcgm"]'
    mentions 'is not a status' api '/v1/workloads?gpu=busy'

    mapfile -t paths < <(sed -n 's|^  \(/v1.*\):|\1|p' "$ROOT/docs/openapi.yaml")
    equals "${#paths[@]}" 5
    for path in "${paths[@]}"; do
        api "$path" admin --fail
    done
}

@test "a pod that has held an idle GPU for a day gets one Event" {
    local pod
    pod=$(deployment_pod_name notebook)
    wait_for "the Event" mentions "has held an idle GPU for a day" kubectl -n research describe pod "$pod"
    wait_for "its record" mentions sliceward.io/idle-event kubectl -n research get pod "$pod" -o json
    equals "$(kubectl get events -A --field-selector reason=IdleGPU -o name | wc -l)" 1
}

@test "doctor finds each fault, with its fix" {
    run -0 sliceward doctor
    contains "$output" "ok: metrics.dcgm"
    {
        namespace prod-eu
        namespace pre-prod
        gpu_node edited time-slicing | jq '.metadata.labels += {"nvidia.com/device-plugin.config": "any", "karpenter.sh/nodepool": "a"}'
        gpu_node lost whole | jq '.metadata.labels += {"nvidia.com/device-plugin.config": "typo", "nvidia.com/mig.config.state": "failed"}'
        gpu_node sick whole NVIDIA-L4 2 | jq '.status.allocatable["nvidia.com/gpu"] = "1"'
        gpu_node liar unlabelled | jq '.status.allocatable["nvidia.com/gpu"] = "8"'
    } | create
    kubectl -n gpu-operator create configmap plugin \
        --from-literal 'any={version: v1, sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 2}]}}}'

    run -1 sliceward doctor -o json
    satisfies 'all(.items[] | select(.severity != "ok"); .fix | length > 0)' <<<"$output"
    equals "$(jq -r '.items[] | select(.severity != "ok") | "\(.message | split(" ") | .[-3:] | join(" ")) \(.subjects | join(";"))" | rtrimstr(" ")' <<<"$output")" "\
no DCGM series. edited;liar;lost;sick
on these nodes. lost
the plugin's ConfigMap. lost (typo)
out of allocatable. sick (1 of 2 nvidia.com/gpu allocatable)
treated as shared. liar (nvidia.com/gpu)
every GPU node. ConfigMap gpu-operator/plugin, key any
take several replicas. ConfigMap gpu-operator/plugin, key any
that GPU's memory. liar (nvidia.com/gpu)
but not reloaded. edited (any)
nodes is shared.
to share GPUs. prod-eu
take every replica. research
the default scheduler. a100-1;a100-2;a100-mig;edited;l4-1;l4-2;l4-3;liar;lost;sick
when they do. a100-1;a100-2;a100-mig;edited;l4-1;l4-2;l4-3;liar;lost;sick"
    kubectl delete node edited lost liar sick

    run -1 sliceward doctor --prometheus-url "$(ops_url)"
    contains "$output" "error: metrics.dcgm: There is no current telemetry: cannot read Prometheus: it answered 404"
}

# follow PLAN-FOLDER JQ-CONDITION: runs those steps. Nothing here builds slices, so it does not wait.
follow() {
    jq -r ".items[] | select($2) | .commands[] | select(startswith(\"kubectl wait\") | not)" "$1/plan.json" >"$1/steps.sh"
    (cd "$1" && PATH=$CLUSTER/bin:$PATH KUBECONFIG=$CLUSTER/admin.kubeconfig HOME=$CLUSTER bash -eu steps.sh)
}

state() { kubectl get clusterpolicy,nodes -o json | jq -cS '[.items[] | .spec, (.metadata.labels // {} | with_entries(select(.value != "all-disabled")))]'; }

@test "a plan's commands run on a real API server, and its rollback restores what was there" {
    local node folder before after
    jq -n '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "clusterpolicies.nvidia.com"},
        spec: {group: "nvidia.com", scope: "Cluster", names: {kind: "ClusterPolicy", plural: "clusterpolicies"},
            versions: [{name: "v1", served: true, storage: true, schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' | create
    wait_for "the CRD" kubectl get clusterpolicy
    create <<<'---
{apiVersion: nvidia.com/v1, kind: ClusterPolicy, metadata: {name: cluster-policy}, spec: {
  devicePlugin: {config: {name: plugin}}, mig: {strategy: single}, migManager: {config: {name: stock}}}}'

    contains "$(sliceward plan l4-3)" "nothing to do"
    equals "$(ask '[.items[].commands[]] | length' plan l4-2)" 0
    run -2 sliceward plan nowhere
    contains "$output" nowhere

    # With research in production, l4-2 shares its GPU against a rule.
    echo 'production: {namespaces: [research]}' >"$BATS_TEST_TMPDIR/strict.yaml"
    gpu_pod research cache 0 '.spec += {nodeName: "l4-2", volumes: [{name: "data", emptyDir: {}}]} |
        .metadata.ownerReferences = [{apiVersion: "apps/v1", kind: "ReplicaSet", name: "cache", uid: "1", controller: true}]' | create
    mkdir "$BATS_TEST_TMPDIR"/{a100-1,l4-2}
    sliceward plan a100-1 --out "$BATS_TEST_TMPDIR/a100-1" -o json >"$BATS_TEST_TMPDIR/a100-1/plan.json"
    sliceward plan l4-2 --config "$BATS_TEST_TMPDIR/strict.yaml" --out "$BATS_TEST_TMPDIR/l4-2" -o json >"$BATS_TEST_TMPDIR/l4-2/plan.json"
    before=$(state)

    contains "$(<"$BATS_TEST_TMPDIR/l4-2/runbook.txt")" "Pod research/cache on l4-2 would lose"
    run -1 follow "$BATS_TEST_TMPDIR/l4-2" '.title != "To undo it"'
    contains "$output" "would lose emptyDir data: research/cache."
    kubectl -n research get pod cache
    kubectl uncordon l4-2

    kubectl label node a100-1 nvidia.com/mig.config.state=success
    for node in a100-1 l4-2; do
        folder=$BATS_TEST_TMPDIR/$node
        DISCARD=research/cache follow "$folder" '.title != "To undo it"'
        after=$(state)
        [[ $after != "$before" && $after != *mig.config.state* ]]
        follow "$folder" '.title == "To undo it"'
        equals "$(state)" "$before"
    done

    contains "$(<"$BATS_TEST_TMPDIR/a100-1/runbook.txt")" "nvidia-smi mig -cgi 9,9 -C"
    contains "$(kubectl -n gpu-operator get configmap sliceward-mig-layouts -o 'jsonpath={.data.config\.yaml}')" $'- devices:\n    - 6\n    - 7\n'
    equals "$(kubectl -n gpu-operator get configmap plugin -o json | jq -c '.data | keys')" '["any","sliceward-whole"]'
}
