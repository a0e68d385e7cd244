#!/usr/bin/env bats
# What an earlier release stored still opens whole, and the names that its docs show still exist.
# Each test covers every folder of tests/release, whose README describes the files.

load helper
load chart
load ../release/fleet

setup_file() {
    cluster_create
    start_fleet
}

setup() { cd "$CLUSTER" || return; }

teardown() { stop listener && stop client && stop_sliceward; }

# for_each_release FUNCTION: calls it with $RELEASE set to each folder.
for_each_release() {
    local RELEASE
    for RELEASE in "$ROOT"/tests/release/*/; do
        say "release $(basename "$RELEASE")"
        [[ -d $RELEASE ]]
        "$1"
    done
}

# Stored objects

published() { kubectl get nodetwins,workloadprofiles -A -o json; }
contents() { jq -S '.items | map({"\(.kind) \(.metadata.namespace) \(.metadata.name)": del(.metadata)}) | add'; }

# Only what the API server assigns is replaced. It drops the status of a new object, so that is a second write.
restore_objects() {
    kubectl delete nodetwins,workloadprofiles --all -A --wait=false >/dev/null
    kubectl get nodes -o json >nodes.json
    jq --slurpfile nodes nodes.json '($nodes[0].items | map({(.metadata.name): .metadata.uid}) | add) as $uids
        | .items[].metadata |= (del(.uid, .resourceVersion, .creationTimestamp, .generation)
            | .ownerReferences[]? |= (.uid = $uids[.name]))' "$RELEASE/objects.json" >objects.json
    kubectl create --validate=strict -f objects.json >/dev/null
    kubectl replace --validate=strict --subresource status -f objects.json >/dev/null
}

# restore_secret FILE
restore_secret() {
    kubectl -n sliceward delete secret sliceward-tls --ignore-not-found
    jq '.metadata |= {namespace, name}' "$1" | create
}

keeps_every_field() {
    restore_objects
    equals "$(jq -c '[.items[] | select(.status).kind] | unique' objects.json)" '["NodeTwin","WorkloadProfile"]'
    diff <(contents <"$RELEASE/objects.json") <(published | contents)
}

@test "the CRDs accept the stored NodeTwins and WorkloadProfiles, and prune no field" {
    for_each_release keeps_every_field
}

# A condition keeps its time only if sliceward has read the stored status.
identities() { published | jq -r '.items[] | [.kind, .metadata.name, .metadata.uid, .status.conditions[]?.lastTransitionTime] | join(" ")' | sort; }
all_have_a_status() { published | satisfies 'all(.items[]; .status.hardware or .status.gpu)'; }

adopts_objects() {
    local before
    restore_objects
    restore_secret "$RELEASE/secret.json"
    before=$(identities)

    # sliceward deletes these when it has been through all the objects of their kind.
    jq -n '{apiVersion: "sliceward.io/v1alpha1", kind: ("NodeTwin", "WorkloadProfile"), metadata: {name: "orphan", namespace: "dev"}}' | create
    serve_fleet "$RELEASE" --prometheus-url "$(fleet_prometheus_url)"
    wait_for "the orphans to go" prints "" kubectl -n dev get nts/orphan wp/orphan --ignore-not-found -o name
    equals "$(comm -23 - <(identities) <<<"$before")" ""

    jq 'del(.items[].status)' objects.json | kubectl replace --subresource status -f - >/dev/null
    wait_for "each status to be written again" all_have_a_status
    equals "$(comm -23 <(cut -d ' ' -f 1-3 <<<"$before") <(identities | cut -d ' ' -f 1-3))" ""
    stop_sliceward
}

@test "serve adopts the stored NodeTwins and WorkloadProfiles, and keeps them current" {
    for_each_release adopts_objects
}

# The stored Secret

# unpack_secret FOLDER: reads a Secret, and writes a file for each key.
unpack_secret() {
    local key value
    mkdir -p "$1"
    while read -r key value; do
        base64 -d <<<"$value" >"$1/$key"
    done < <(jq -r '.data | to_entries[] | "\(.key) \(.value)"')
}

current_secret() { kubectl -n sliceward get secret sliceward-tls -o json; }

# answers_scheduler FOLDER: a scheduler that has these files of the Secret can call the extender.
answers_scheduler() {
    curl -fsS --noproxy '*' --cacert "$1/ca.crt" --cert "$1/client.crt" --key "$1/client.key" -d @extender-args.json \
        --connect-to "::127.0.0.1:$(port sliceward)" https://sliceward.sliceward.svc/filter
}

# The stored certificates age, and sliceward then rightly renews them. So they are signed again as of
# today, with the same keys, names and extensions.
adopts_fresh_secret() {
    local name
    unpack_secret stored <"$RELEASE/secret.json"
    openssl x509 -in stored/ca.crt -signkey stored/ca.key -days 3650 -out stored/ca.crt
    for name in tls client; do
        openssl x509 -in "stored/$name.crt" -x509toreq -copy_extensions copyall -signkey "stored/$name.key" -out request.pem
        openssl x509 -in request.pem -req -copy_extensions copyall -CA stored/ca.crt -CAkey stored/ca.key -days 365 -out "stored/$name.crt"
    done
    kubectl create secret generic unused --from-file stored --dry-run=client -o json |
        jq --slurpfile secret "$RELEASE/secret.json" '$secret[0] + {data}' >fresh-secret.json
    restore_secret fresh-secret.json

    serve_fleet "$RELEASE" --require-client-cert
    answers_scheduler stored
    equals "$(served_certificate sliceward)" "$(<stored/tls.crt)"
    stop_sliceward
    current_secret | jq -en --slurpfile before fresh-secret.json 'input.data as $now | $before[0].data | to_entries | all(.value == $now[.key])'
}

@test "serve uses the stored Secret unchanged while its certificates are not due" {
    for_each_release adopts_fresh_secret
}

adopts_aged_secret() {
    restore_secret "$RELEASE/secret.json"
    serve_fleet "$RELEASE" --require-client-cert
    current_secret | unpack_secret current
    answers_scheduler current

    # A client that knows only the stored CA is served until that CA expires.
    unpack_secret stored <"$RELEASE/secret.json"
    if openssl x509 -in stored/ca.crt -noout -checkend 60; then
        cp stored/ca.crt current
        answers_scheduler current
    fi
    stop_sliceward
}

@test "serve takes over the stored Secret as it is, at whatever age it has today" {
    for_each_release adopts_aged_secret
}

# The chart

# as_json FILE: Helm reads the YAML, as it would for a user.
as_json() {
    mkdir -p json-chart/templates
    echo '{apiVersion: v2, name: json, version: 0.0.0}' >json-chart/Chart.yaml
    echo '{{ toJson .Values }}' >json-chart/templates/values.yaml
    helm template json-chart -f "$1" | grep '^{'
}

has_every_value() {
    local file
    as_json "$CHART/values.yaml" >defaults.json
    for file in "$RELEASE"/values*.yaml; do
        render -f "$RELEASE/values.yaml" -f "$file" >/dev/null
        as_json "$file" >values.json
        # A map that is empty by default takes any key.
        # shellcheck disable=SC2016
        prints "" jq -r --slurpfile defaults defaults.json '
            def missing($defaults): objects | select($defaults != {}) | to_entries[] | .key as $key
                | if $defaults | has($key) then "\($key).\(.value | missing($defaults[$key]))" else $key end;
            missing($defaults[0])' values.json
    done
    for file in "$RELEASE"/config*.yaml; do
        { echo config: && sed 's/^/  /' "$file"; } | render -f - >/dev/null
    done
}

@test "the chart has every documented value, and its schema accepts them and the stored config" {
    for_each_release has_every_value
}

# Documented names, and the stored config

# rows FILE: prints the rows of one of the release's tables, with their placeholders filled in.
rows() {
    sed -E -e '/^(#|$)/d' -e "s|PROMETHEUS|$(fleet_prometheus_url)|; s|YESTERDAY|$(date -u -d yesterday +%FT%TZ)|" \
        -e "s|LISTEN|127.0.0.1:$(port sliceward)|; s|OPS|127.0.0.1:$(port sliceward-ops)|" "$RELEASE/$1" | grep .
}

# keep NAME: stores the JSON on standard input as one of the release's outputs. The name "-" discards it.
keep() {
    if [[ $1 != - ]]; then
        jq -n --arg name "$1" '{($name): input}' >>outputs.partial
    fi
}

run_commands() {
    local name expected arguments status
    rows commands.txt >rows.txt
    while read -r name expected arguments; do
        status=0
        # shellcheck disable=SC2086 # No argument holds a space.
        "$SLICEWARD" $arguments </dev/null >stdout 2>stderr || status=$?
        equals "$arguments: $status" "$arguments: $expected" || { cat stderr && return 1; }
        [[ -s stdout ]]
        keep "$name" <stdout
    done <rows.txt
}

call_routes() {
    local name expected url body
    rows routes.txt >rows.txt
    while read -r name expected url body; do
        equals "$url: $(curl -sS --cacert ca.crt --oauth2-bearer "$(<admin.token)" ${body:+-d "@$body"} -o reply -w '%{http_code}' "$url")" \
            "$url: $expected"
        keep "$name" <reply
    done <rows.txt
}

keep_published() {
    kubectl get nts -o json | jq .items | keep nodetwins
    kubectl get wp -A -o json | jq .items | keep workloadprofiles
    kubectl get events -A -o json | jq .items | keep events
    kubectl get nodes,pods -A -o json | jq 'reduce .items[] as $item ({}; .[$item.kind] += ($item.metadata.annotations // {} | keys))' | keep annotations
}

run_servers() {
    local servers i
    kubectl delete nodetwins,workloadprofiles --all -A --wait=false >/dev/null
    kubectl annotate nodes,pods --all -A sliceward.io/{gpu-usage,gpu-advice,gpu-placement,idle-event}- >/dev/null
    restore_secret "$RELEASE/secret.json"
    mapfile -t servers < <(rows serve.txt)
    : >sliceward.log
    : >metrics.txt
    for i in "${!servers[@]}"; do
        # is_running looks for $CLUSTER in the command line.
        # shellcheck disable=SC2016,SC2086
        start sliceward bash -c 'exec -a "$CLUSTER" "$SLICEWARD" serve "$@"' - ${servers[i]}
        wait_until_up sliceward "$(ops_url)/readyz"
        if ((i == 0)); then
            wait_for "sliceward to publish" has_published
            call_routes
            keep_published
            jq -s . sliceward.log | keep log
        fi
        curl -fsS "$(ops_url)/metrics" >>metrics.txt
        stop_sliceward
    done
    jq -Rn 'reduce (inputs | capture("^(?<name>\\w+)(?<labels>.*)")) as $series ({};
        .[$series.name] += [[$series.labels | scan("(\\w+)=\"([^\"]*)\"") | {(.[0]): .[1]}] | add // {}])' metrics.txt | keep metrics
}

# A real Prometheus ignores a token and a tenant, so a listener that never answers shows them. It
# would hang up at the end of its input, so it reads a pipe that has no end.
keep_prometheus_request() {
    : >listener.log
    [[ -p silence ]] || mkfifo silence
    start listener bash -c 'exec "$@" <>silence' - \
        openssl s_server -quiet -accept "127.0.0.1:$(port listener)" -cert "$CLUSTER/server.crt" -key server.key
    wait_for "the listener" openssl s_client -connect "127.0.0.1:$(port listener)" </dev/null
    start client "$SLICEWARD" report nodes --snapshot "$CLUSTER/snapshot.json" --config config-token.yaml \
        --prometheus-url "https://127.0.0.1:$(port listener)"
    wait_for "a query" grep query= listener.log
    stop client
    stop listener
    tr -d '\r' <listener.log | jq -Rn '[inputs]' | keep prometheus_request
}

outputs_file() { echo "$CLUSTER/outputs-$(basename "$RELEASE").json"; }

# Runs the product as the release's tables say, unless an earlier test has done so.
collect_outputs() {
    [[ ! -e $(outputs_file) ]] || return 0
    rm -rf outputs.partial plan
    cp "$RELEASE"/config*.yaml .
    run_commands
    run_servers
    keep_prometheus_request
    render -f "$RELEASE/values.yaml" | kubectl label --local -o json -f - a=b | jq -s . | keep chart
    jq -s add outputs.partial >"$(outputs_file)"
}

# holds FILE: fails unless every line of that file of the release holds for the outputs.
holds() {
    collect_outputs
    jq -rRn 'reduce (inputs | select(test("^ *(#|$)") | not)) as $line ({checks: []};
        if $line | startswith(" ") then
            ($line | split(" => ")) as [$filter, $values]
            | .checks += [.sources[] | "check(\("\(.):\($line)" | tojson); \("\(.) | \($filter)" | split("[]") | join("[]?")); [\($values // "")])"]
        else .sources = ($line | split(" ")) end) | .checks[]' "$RELEASE/$1" >checks.txt
    [[ -s checks.txt ]]
    {
        # shellcheck disable=SC2016
        echo 'def check($line; filter; $wanted): [filter | values] as $found
            | select($found == [] or $wanted - $found != []) | "\($line), but found \($found | unique)";'
        paste -s -d , checks.txt
    } >checks.jq
    jq -r -f checks.jq "$(outputs_file)" >failures.txt
    equals "$(<failures.txt)" ""
}

has_every_name() { holds names.txt; }
has_every_effect() { holds effects.txt; }

@test "every documented command, flag and route works" {
    for_each_release collect_outputs
}

@test "every documented JSON field, rule, annotation, metric and alert is in real output" {
    for_each_release has_every_name
}

@test "every key of the stored config has its effect" {
    for_each_release has_every_effect
}
