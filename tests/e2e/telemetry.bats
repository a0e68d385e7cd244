#!/usr/bin/env bats
# One generated history, stored in several ways, must give one set of figures. SEED=N varies it.
# The label `stored` keeps the ways apart, so each is a store of its own to a report that selects it.

load helper
load proxy

setup_file() {
    cluster_create
    export SEED=${SEED:-1} NOW
    NOW=$(($(date +%s) / 300 * 300))
    {
        history plain ''
        history twice ',job="a",instance="1:9400"'
        history twice ',job="b",instance="2:9400"' exported
        history upgraded '' upgraded
        history mixed ',cluster="west"'
        SEED=$((SEED + 1)) history mixed ',cluster="east"' other
        history sites ',site="west"'
        SEED=$((SEED + 1)) history sites ',site="east"' other
        history twins ',k8s_cluster="west"'
        history twins ',k8s_cluster="east"' twin
    } | load_telemetry
    start_prometheus
    {
        namespace dev
        gpu_node whole whole NVIDIA-L4 4 23034 g6.12xlarge
        gpu_node shared time-slicing NVIDIA-L4 1 23034 g6.xlarge
        gpu_node sliced mig-1g.10gb NVIDIA-A100-SXM4-80GB 1 81920 p4de.24xlarge
        gpu_pod dev a 1 "$(on_node_now whole)"
        gpu_pod dev b 1 "$(on_node_now whole)"
        gpu_pod dev c 1 "$(on_node_now shared)"
        gpu_pod dev d 1 "$(on_node_now shared)"
        RESOURCE=nvidia.com/mig-1g.10gb gpu_pod dev e 1 "$(on_node_now sliced)"
    } | jq -s '{apiVersion: "v1", kind: "List", items: .}' >"$CLUSTER/snapshot.json"
}

on_node_now() { echo ".spec.nodeName = \"$1\" | .status = {phase: \"Running\", startTime: \"2020-01-01T00:00:00Z\"}"; }

# history STORED LABELS [VARIANT]: prints four hours of series. The variants are:
#   exported  the scrape has renamed the pods' labels, and added the node's
#   upgraded  the exporter gets 4.9's names and units at a random time
#   twin      the GPUs are others
#   other     so are most of the pods, and one of the nodes
history() {
    awk -v seed="$SEED" -v now="$NOW" -v extra=",stored=\"$1\"$2" -v variant="${3:-}" '
        function put(labels, t, old, value, new, scale) {
            if (variant == "upgraded" && t >= upgrade)
                lines[new labels] = lines[new labels] sprintf("DCGM_FI_%s{%s} %.12g %d\n", new, labels, value * scale, t)
            else
                lines[old labels] = lines[old labels] sprintf("DCGM_FI_%s{%s} %.12g %d\n", old, labels, value, t)
        }
        function device(node, gpu, slice, pods, from, to,    names, count, base, t, load, used, i, own, labels, prefix) {
            if (variant == "other" && node == "whole")
                node = "elsewhere"
            count = split(pods, names, " ")
            base = rand() * 80
            prefix = variant == "exported" ? "exported_" : ""
            own = "Hostname=\"" node "\",gpu=\"" gpu "\",UUID=\"GPU-" node gpu (variant ~ /twin|other/ ? "x" : "") "\"" extra
            if (slice)
                own = own ",GPU_I_PROFILE=\"1g.10gb\",GPU_I_ID=\"" slice "\""
            if (prefix)
                own = own ",node=\"" node "\",namespace=\"ops\",pod=\"nvidia-dcgm-exporter-" node "\""
            for (t = first; t < now + 1800; t += 60) {
                load = count && t >= from && t < to ? int(base + rand() * 20) + 1 : 0
                used = load ? 1000 + 60 * load : 0
                for (i = 1; i <= (load ? count : 1); i++) {
                    labels = own
                    if (load)
                        labels = labels "," prefix "namespace=\"dev\"," prefix "pod=\"" names[i] (variant == "other" && names[i] != "c" ? "2" : "") "\""
                    if (slice)
                        put(labels, t, "PROF_GR_ENGINE_ACTIVE", load / 100, "PROF_GR_ENGINE_UTIL_RATIO", 1)
                    else
                        put(labels, t, "DEV_GPU_UTIL", load, "DEV_GPU_UTIL_RATIO", 0.01)
                    put(labels, t, "DEV_FB_USED", used, "DEV_FB_USED_BYTES", 1048576)
                    put(labels, t, "DEV_FB_FREE", (slice ? 9728 : 23034) - used, "DEV_FB_FREE_BYTES", 1048576)
                    put(labels, t, "DEV_POWER_USAGE", 40 + gpu, "DEV_BOARD_POWER_WATTS", 1)
                    put(labels, t, "DEV_XID_ERRORS", gpu == 3 && t > now - 1800 ? 79 : 0, "DEV_XID_ERROR", 1)
                }
            }
        }
        BEGIN {
            srand(seed)
            first = now - 4 * 3600 + 7
            upgrade = now - 300 * int(12 + rand() * 12)
            device("whole", 0, 0, "a", 0, 2 * now)
            device("whole", 1, 0, "b", 0, 2 * now)
            device("whole", 2, 0, "gone", now - 9000 - int(rand() * 900), now - 3600 - int(rand() * 900))
            device("whole", 3, 0, "")
            device("shared", 0, 0, "c d", 0, 2 * now)
            device("sliced", 0, 7, "e", 0, 2 * now)
            device("sliced", 0, 8, "")
            for (key in lines)
                printf "%s", lines[key]
            for (t = first; t < now; t += 60)
                printf "kube_pod_container_status_restarts_total{namespace=\"dev\",pod=\"a\",container=\"c\"%s} %d %d\n",
                    extra, (t - first) / (variant == "other" ? 600 : 3000), t
            for (t = first; t < now; t += 60)
                printf "kube_pod_container_resource_requests{namespace=\"dev\",pod=\"a\",resource=\"nvidia_com_gpu\"%s} 1 %d\n", extra, t
        }'
}

# sliceward STORED ARGUMENT...: asks $STORE, or else Prometheus.
sliceward() {
    { cat "$ROOT/manifests/examples/prices.yaml" && echo "prometheus: {selector: {stored: $1${SELECT:+, $SELECT}}}"; } >"$BATS_TEST_TMPDIR/config.yaml"
    "$SLICEWARD" "${@:2}" --snapshot "$CLUSTER/snapshot.json" --config "$BATS_TEST_TMPDIR/config.yaml" \
        --prometheus-url "${STORE:-$(prometheus_url)}"
}

# figures STORED: prints every report.
figures() {
    local report
    for report in workloads nodes chargeback scorecard; do
        sliceward "$1" report "$report" -o json --window 3h --at "$(date -u -d "@$((NOW - 300))" +%FT%TZ)" | jq .
    done
}

# agrees STORED: its figures are those of the plain history in Prometheus.
agrees() {
    local plain=$BATS_FILE_TMPDIR/plain.json
    [[ -s $plain ]] || STORE='' SELECT='' figures plain >"$plain"
    figures "$1" >"$BATS_TEST_TMPDIR/figures.json"
    diff -U 6 "$plain" "$BATS_TEST_TMPDIR/figures.json" || { say "with SEED=$SEED" && return 1; }
}

@test "a target that is scraped twice changes no figure" {
    agrees twice
    jq -s . "$BATS_FILE_TMPDIR/plain.json" | satisfies '
        ([.[0].items[] | select(.gpu.utilizationAvg > 0 and .gpu.memoryUsedPeakBytes > 0)] | length == 6)
        and (.[3].items | map({(.id): .value}) | add | .restarts == 3 and .hardwareXidCards == 1)'
}

@test "an upgrade to dcgm-exporter 4.9 changes no figure" {
    agrees upgraded
    mentions "ok: metrics.dcgm: No problem" sliceward upgraded doctor
}

@test "another cluster's series change no figure, whatever the label is called" {
    agrees mixed
    agrees sites
    mentions 'cluster=~"west"' sliceward mixed doctor
}

@test "two clusters that cannot be told apart stop a report, until one is selected" {
    run -2 sliceward twins report chargeback
    contains "$output" 'set prometheus.selector to {k8s_cluster: VALUE}'
    run -1 sliceward twins doctor
    contains "$output" '"k8s_cluster" ("east", "west")'
    SELECT='k8s_cluster: west' agrees twins
}

@test "serve reads only this cluster's series, and none if it cannot tell which those are" {
    local stored
    for stored in mixed twins; do
        echo "prometheus: {selector: {stored: $stored}}" >"$CLUSTER/serve.yaml"
        launch_sliceward --snapshot "$CLUSTER/snapshot.json" --config "$CLUSTER/serve.yaml" --prometheus-url "$(prometheus_url)"
        if [[ $stored == mixed ]]; then
            wait_for "the choice" mentions 'which holds other clusters too, with cluster=~' cat "$CLUSTER/sliceward.log"
            wait_for "the advice" prints 3 metric 'sliceward_node_telemetry{state="fresh"}'
        else
            wait_for "the error" mentions 'set prometheus.selector to {k8s_cluster: VALUE}' cat "$CLUSTER/sliceward.log"
            wait_for "no advice" prints 3 metric 'sliceward_node_telemetry{state="unavailable"}'
        fi
        stop_sliceward
    done
}

@test "a report says why figures are unknown" {
    SELECT='Hostname: whole' run -0 sliceward plain report workloads
    contains "$output" "warning: These GPU nodes have no DCGM series. (shared, sliced)"
    SELECT='Hostname: whole' sliceward plain report nodes -o json | satisfies 'any(.telemetryProblems[]; .subjects == ["shared", "sliced"])'
}

@test "a Prometheus that loads few samples at a time gives the same figures" {
    cp -r "$CLUSTER/tsdb" "$CLUSTER/small-tsdb"
    start small "$CLUSTER/bin/prometheus" --config.file "$CLUSTER/prometheus.yaml" --storage.tsdb.path "$CLUSTER/small-tsdb" \
        --web.listen-address "127.0.0.1:$(port small)" --query.max-samples 300
    wait_until_up small "http://127.0.0.1:$(port small)/-/ready"
    STORE=http://127.0.0.1:$(port small) agrees mixed
    curl -fsS "http://127.0.0.1:$(port small)/metrics" | grep '^prometheus_http_requests_total{code="422"'
}

has_imported() {
    curl -fsS "$(victoria_metrics_url)/internal/force_flush"
    equals "$(curl -fsS "$(victoria_metrics_url)/api/v1/export" -d 'match[]={stored!=""}' -d "end=$((NOW + 3600))" | jq -s 'map(.values | length) | add')" \
        "$(grep -vc '^#' "$CLUSTER/telemetry.txt")"
}

@test "VictoriaMetrics gives the same figures, also within tight limits" {
    local stored
    start_victoria_metrics -search.maxPointsPerTimeseries 20 -search.maxQueryLen 8192
    wait_for "the import" has_imported
    for stored in plain twice upgraded mixed sites; do
        STORE=$(victoria_metrics_url) agrees "$stored"
    done
    STORE=$(victoria_metrics_url) run -2 sliceward twins report nodes
    contains "$output" k8s_cluster
}

# managed PROMETHEUS-SETTING ARGUMENT...: asks the gateway.
managed() {
    echo "prometheus: {selector: {stored: plain}, $1}" >"$BATS_TEST_TMPDIR/managed.yaml"
    "$SLICEWARD" "${@:2}" --snapshot "$CLUSTER/snapshot.json" --config "$BATS_TEST_TMPDIR/managed.yaml" \
        --prometheus-url "http://127.0.0.1:$(port gateway)/workspaces/ws-1"
}

# start_gateway KIND ARGUMENT...
start_gateway() {
    stop gateway
    : >"$CLUSTER/gateway.log"
    ln -sf "$BUILD/tests/tools/gateway" "$CLUSTER/bin/gateway"
    start gateway "$CLUSTER/bin/gateway" "$(port gateway)" "$(prometheus_url)" "$@"
    wait_for "the gateway" curl -s "http://127.0.0.1:$(port gateway)"
}

MEASURED='[.items[] | select(.gpu.utilizationAvg > 0)] | length == 6'

@test "a token from a command is renewed in the middle of a read, and is never shown" {
    start_gateway bearer "$CLUSTER/token"
    managed "tokenCommand: [sh, -c, 'openssl rand -hex 16 | tee $CLUSTER/token']" report workloads -o json | satisfies "$MEASURED"
    (($(grep -c 401 "$CLUSTER/gateway.log") > 2))

    run -2 managed 'tokenCommand: [echo, hunter2]' report
    contains "$output" "it answered 401: Bearer [redacted] is not valid"
    launch_sliceward --snapshot "$CLUSTER/snapshot.json" --config "$BATS_TEST_TMPDIR/managed.yaml" --prometheus-url "http://127.0.0.1:$(port gateway)"
    wait_for "the refusal" mentions "Bearer [redacted] is not valid" cat "$CLUSTER/sliceward.log"
    stop_sliceward
    lacks "$(<"$CLUSTER/sliceward.log")" hunter2
}

@test "requests are signed as Amazon's store wants" {
    start_gateway sigv4 eu-west-1 AKID 'se/cr+et' 'ses/sion=='
    export AWS_ACCESS_KEY_ID=AKID AWS_SECRET_ACCESS_KEY='se/cr+et' AWS_SESSION_TOKEN='ses/sion=='
    managed 'sigv4: {region: eu-west-1}, tenant: a' report workloads -o json | satisfies "$MEASURED"
    run -2 managed 'sigv4: {region: us-east-1}' report
    AWS_SECRET_ACCESS_KEY=wrong run -2 managed 'sigv4: {region: eu-west-1}' report
    contains "$output" "it answered 403: wrong signature with [redacted]"

    echo '{"Version": 1, "AccessKeyId": "AKID", "SecretAccessKey": "se/cr+et", "SessionToken": "ses/sion=="}' >"$CLUSTER/keys.json"
    AWS_SECRET_ACCESS_KEY=wrong managed "sigv4: {region: eu-west-1, credentialsCommand: [cat, $CLUSTER/keys.json]}" report workloads -o json |
        satisfies "$MEASURED"
}

@test "every command that the overview suggests runs as it is printed" {
    local config="$BATS_TEST_TMPDIR/it's a \$config.yaml" command commands
    { cat "$ROOT/manifests/examples/prices.yaml" && echo "prometheus: {selector: {stored: plain}}"; } >"$config"
    PROMETHEUS_URL=http://user:hunter2@127.0.0.1:$(port prometheus)
    export PROMETHEUS_URL
    run -0 "$SLICEWARD" report --snapshot "$CLUSTER/snapshot.json" --config "$config" --prometheus-url "$PROMETHEUS_URL" --window 3h
    lacks "$output" hunter2
    mapfile -t commands < <(sed -n 's/^ *\$ //p' <<<"$output")
    ((${#commands[@]} >= 3))
    for command in "${commands[@]}"; do
        PATH=$BUILD:$PATH run bash -c "$command"
        ((status < 2))
        lacks "$output" "sliceward: "
    done
}

@test "a read shows its progress on a terminal, and nothing in a pipe" {
    local command
    echo "prometheus: {selector: {stored: plain}}" >"$CLUSTER/plain.yaml"
    command="$SLICEWARD report --snapshot $CLUSTER/snapshot.json --config $CLUSTER/plain.yaml --prometheus-url $(prometheus_url)"
    TERM=xterm run -0 script -qec "$command" /dev/null
    contains "$output" $'Reading Prometheus [####################] 100%\e[K\r\e[K'
    contains "$output" $'\e[KThe bill'
    TERM=dumb run -0 script -qec "$command" /dev/null
    lacks "$output" $'\e'
    TERM=xterm prints "" sh -c "$command >/dev/null"
}

# found USER ARGUMENT...: has only a kubeconfig, and a config whose credentials must stay unused.
found() {
    echo "prometheus: {selector: {stored: ${STORED:-mixed}}, tokenCommand: [touch, $CLUSTER/ran]}" >"$CLUSTER/found.yaml"
    "$SLICEWARD" --kubeconfig "$CLUSTER/$1.kubeconfig" --config "$CLUSTER/found.yaml" "${@:2}"
}

@test "commands find Prometheus and VictoriaMetrics through the API server's proxy" {
    local figures='[.items[] | {name, use: .gpu.utilizationP95}] | sort_by(.name)' window=(--window 3h --at "$(date -u -d "@$((NOW - 300))" +%FT%TZ)")
    start_control_plane_with_proxy
    kubectl create -f "$CLUSTER/snapshot.json" >/dev/null
    run -0 found admin report
    contains "$output" "The idle part is unknown"
    contains "$output" "No Service has the labels of Prometheus"

    # Nothing listens behind the first.
    expose default thanos 'app.kubernetes.io/name: thanos-query' "$(port nothing)"
    expose default prometheus-operated 'operated-prometheus: "true"' "$(port prometheus)"
    wait_for "the Service" mentions "Usage is from Prometheus at default/prometheus-operated:9090." found admin report
    found admin report workloads -o json "${window[@]}" >"$CLUSTER/found.json"
    satisfies "$MEASURED" <"$CLUSTER/found.json"
    same "$(jq -c "$figures" "$CLUSTER/found.json")" \
        "$(found admin report workloads -o json "${window[@]}" --prometheus-url "$(prometheus_url)" --config <(echo 'prometheus: {selector: {stored: plain}}') | jq -c "$figures")"
    mentions "reading Prometheus at default/prometheus-operated:9090" found admin plan

    # The gateway's refusal repeats any Authorization header that reaches it.
    start_gateway bearer "$CLUSTER/token"
    expose default prometheus '' "$(port gateway)"
    STORED=absent wait_for "the gateway's Service" mentions "default/prometheus:9090, but it answered 401:  is not valid" found admin report
    STORED=absent run -0 found admin report
    contains "$output" "Tried Prometheus at default/prometheus-operated:9090, but it has no DCGM series"
    contains "$output" "Tried Thanos at default/thanos:9090, but it answered 50"

    # The permission to get is enough.
    mentions "cannot list Services: the API server answered 403" found sliceward report
    kubectl create clusterrole finder --verb get,list --resource services,services/proxy
    kubectl create clusterrolebinding finder --clusterrole finder --user sliceward
    wait_for "the permission" mentions "Usage is from Prometheus" found sliceward report

    launch_sliceward --kubeconfig "$CLUSTER/admin.kubeconfig"
    wait_for "serve to look for none" prints 3 metric 'sliceward_node_telemetry{state="unavailable"}'
    stop_sliceward

    is_running victoria-metrics || { start_victoria_metrics && wait_for "the import" has_imported; }
    expose dev vmsingle 'app.kubernetes.io/name: vmsingle' "$(port victoria-metrics)"
    wait_for "both stores" mentions "has this cluster's DCGM series too" found admin report "${window[@]}"
    kubectl delete service prometheus-operated
    found admin report -o json "${window[@]}" | satisfies '.prometheus.source == "VictoriaMetrics at dev/vmsingle:9090" and .idleGPUs > 0'
    same "$(jq -c "$figures" "$CLUSTER/found.json")" "$(found admin report workloads -o json "${window[@]}" | jq -c "$figures")"
    [[ ! -e $CLUSTER/ran ]]
}
