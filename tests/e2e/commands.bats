#!/usr/bin/env bats
# check and audit on snapshots, and the command line itself.

load helper

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    {
        gpu_node l4 time-slicing | jq '.spec.taints = [{key: "nvidia.com/gpu", effect: "NoSchedule"}]'
        gpu_node liar unlabelled | jq '.spec.taints = [{key: "team", effect: "NoSchedule"}]'
        namespace dev
        namespace lab '{"env": "prod", "sliceward.io/production": "false"}'
    } | jq -s '{kind: "List", items: .}' >cluster.json
    cat >app.yaml <<'YAML'
# Source: chart/templates/empty.yaml
---
apiVersion: v1
kind: Service
metadata: {name: api}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  template:
    spec:
      containers:
        - name: proxy
        - name: modèle
          resources:
            limits:
              nvidia.com/gpu: 2
YAML
}

check() { "$SLICEWARD" check --snapshot cluster.json "$@"; }
verdicts() { check -o json "$@" | jq -c '[.items[] | .verdict]'; }

@test "check names the file, the line, the verdict and the fix" {
    run -1 check -f app.yaml -n dev
    equals "${lines[0]}" "app.yaml:16: deny: Deployment dev/api"
    contains "${lines[1]}" 'container "modèle" asks for 2 nvidia.com/gpu'
    contains "${lines[1]}" 'Ask for 1'

    sed -i 's/gpu: 2/gpu: "1"/' app.yaml
    run -0 check -f app.yaml -n dev
    run -1 check -f app.yaml -n prod
}

@test "check reads folders and standard input, and prints JSON and YAML" {
    mkdir -p tree/deep tree/.hidden
    cp app.yaml tree/deep/a.yml
    echo '{{ broken' | tee tree/README.md >tree/.hidden/b.yaml
    gpu_pod dev b 1 '{kind: "List", items: [.spec.tolerations = [{operator: "Exists"}]]}' >tree/list.json
    equals "$(verdicts -f tree -f - <app.yaml)" '["deny","allow","deny"]'
    run -1 check -f app.yaml -o yaml
    contains "$output" '  verdict: "deny"'
}

@test "check reads files as people save them" {
    local expected variant
    run -1 check -f - <app.yaml
    contains "$output" multi-replica
    expected=$output
    sed 's/$/\r/' app.yaml >crlf
    { printf '\xEF\xBB\xBF' && cat app.yaml; } >bom
    iconv -f UTF-8 -t UTF-16 crlf >utf-16
    head -c -1 app.yaml >no-last-newline
    for variant in crlf bom utf-16 no-last-newline; do
        run -1 check -f - <"$variant"
        equals "$output" "$expected"
    done
}

@test "check finds templates in any kind, and says what it cannot judge" {
    cat >custom.yaml <<'YAML'
kind: Cluster
metadata: {name: ray}
spec:
  head: {template: {spec: {containers: [{name: head}]}}}
  workers:
    - template: {spec: {containers: [{name: worker, resources: {limits: {nvidia.com/gpu: 2}}}]}}
---
kind: Model
metadata: {name: short}
spec: {predictor: {resources: {limits: {nvidia.com/gpu: 1}, requests: {nvidia.com/gpu: 1}}}}
---
kind: Mixed
metadata: {name: beside}
spec: {containers: [{name: proxy}], gpu: {name: nvidia.com/gpu, quantity: 2}}
---
kind: ResourceQuota
metadata: {name: quota}
spec: {hard: {nvidia.com/gpu: 4}}
YAML
    equals "$(check -f custom.yaml -o json | jq -c '[.items[] | [.line, .verdict, .path]]')" \
        '[[6,"deny","spec.workers[0].template.spec"],[10,"not-judged","spec.predictor.resources.limits.nvidia.com/gpu"],[14,"not-judged","spec.gpu.name"]]'
}

@test "namespaces, claims and earlier pods in the input count" {
    local uses='del(.spec.containers[0].resources) | .spec.resourceClaims = [{name: "gpu", resourceClaimName: "c"}]'
    { gpu_pod dev a 1 "$uses" && gpu_pod dev b 1 "$uses" && gpu_claim dev c; } | jq -s . >pods.json
    namespace dev '{"env": "prod"}' >namespace.json
    equals "$(verdicts -f pods.json)" '["allow","allow"]'
    equals "$(verdicts -f pods.json -f namespace.json)" '["allow","deny"]'

    jq '.[0] as $pod | [.[2], {kind: "Deployment", metadata: $pod.metadata, spec: {replicas: 2, template: {spec: $pod.spec}}}]' pods.json >replicas.json
    equals "$(verdicts -f replicas.json -f namespace.json)" '["deny"]'
}

@test "a Namespace in the input keeps the labels that the cluster gave it" {
    namespace shop '{"env": "prod"}' >shop.json
    sed -i 's/gpu: 2/gpu: 1/' app.yaml
    equals "$(verdicts --snapshot shop.json -f app.yaml -n shop -f <(namespace shop '{"team": "a"}'))" '["deny"]'
}

@test "bad input exits with 2 and names its place" {
    sed -i 's/gpu: 2/gpu: two/' app.yaml
    run -2 check -f app.yaml
    equals "$output" 'sliceward: app.yaml:19: spec.template.spec.containers[1].resources.limits.nvidia.com/gpu: "two" is not a quantity'

    printf 'rules:\n  multireplica: warn\n' >config.yaml
    run -2 "$SLICEWARD" audit --snapshot cluster.json --config config.yaml
    equals "$output" 'sliceward: config.yaml:2: rules: unknown key "multireplica"; did you mean "multi-replica"?'

    mkdir empty
    run -2 check -f empty
    contains "$output" empty
    run -2 check -f - </dev/null
    run -2 check -f missing.yaml
    contains "$output" missing.yaml
    run -2 "$SLICEWARD" audit --snapshot config.yaml
    contains "$output" config.yaml
    run -2 "$SLICEWARD" audit --snapshot cluster.json -n typo
    contains "$output" typo
    run -2 "$SLICEWARD" audit
    contains "$output" "give --kubeconfig FILE or --snapshot FILE"
}

@test "audit groups by workload, and lists where the rules do not reach" {
    { printf '%s\n' 'prod api l4 0 -' 'prod api liar 0 -' 'dev trainer l4 0,1 -' 'dev fine l4 0 -' | workload_pods; } |
        jq -s '.[1].metadata.name = "api-second"' >pods.json
    printf '%s\n' 'exemptions: [{namespace: dev, rule: multi-replica, reason: "for\e[2J now", expires: 2999-01-01}]' >config.yaml

    run -1 "$SLICEWARD" audit --snapshot cluster.json --snapshot pods.json --config config.yaml -o json
    equals "$(jq -c '[.items[] | [.kind, .name, .rule, (.pods | length)]]' <<<"$output")" '[["Deployment","api","shared-in-production",2]]'
    equals "$(jq -c '[(.exemptions[0].pods | length), .optedOutNamespaces, .unmarkedSharedNodes]' <<<"$output")" '[1,["lab"],["liar"]]'
    equals "$(jq -c .missingObjects <<<"$output")" '["Namespace prod"]'

    run -0 "$SLICEWARD" audit --snapshot cluster.json --snapshot pods.json --config config.yaml -n dev
    contains "$output" "No running pod breaks a rule."
    contains "$output" 'for\x1b[2J now'
}

@test "a snapshot with no pods gives no audit and no plan" {
    local command
    for command in audit plan "plan l4" "report -o html" "report nodes -o html"; do
        # shellcheck disable=SC2086
        run -2 "$SLICEWARD" $command --snapshot cluster.json
        contains "$output" "the snapshot has no pods"
    done
    run -0 "$SLICEWARD" report --snapshot cluster.json
    contains "$output" "The snapshot has no pods"
    lacks "$output" "No running pod"
    lacks "$output" "The fleet plan"
    run -0 --separate-stderr "$SLICEWARD" report --snapshot cluster.json -o json
    equals "$(jq -c '[.plannedGPUs, .monthlySavingsUSD, .brokenRules]' <<<"$output")" '[null,null,null]'
    run -0 "$SLICEWARD" audit --snapshot cluster.json --snapshot <(gpu_pod dev a 1 'del(.spec.containers[0].resources)')
}

xpath() { xmllint --xpath "$1" -; }

@test "a broken file gives 2 and its place, and the others get their verdicts, in every format" {
    mkdir in
    printf 'a: 1\nimage: {owner}/app\n' >in/a.yaml
    cp app.yaml in/b.yaml

    run -2 --separate-stderr check -f ./in -f missing.yaml -n dev
    equals "${lines[0]}" "./in/b.yaml:16: deny: Deployment dev/api"
    # shellcheck disable=SC2154 # run sets it
    contains "$stderr" "sliceward: ./in/a.yaml:2: not valid YAML"
    contains "$stderr" "missing.yaml"
    run -2 --separate-stderr check -f in -o json
    equals "$(jq -c '[.items[].verdict, (.errors[] | .file, .line)]' <<<"$output")" '["deny","in/a.yaml",2]'
    run -2 --separate-stderr check -f ./in -o sarif
    equals "$(jq -c '.runs[0] | [.invocations[0].executionSuccessful, (.results[] | .ruleId, (.locations[0].physicalLocation | .artifactLocation.uri, .region.startLine))]' <<<"$output")" \
        '[false,"multi-replica","in/b.yaml",16,"invalid-input","in/a.yaml",2]'
    run -2 --separate-stderr check -f in -o junit
    equals "$(xpath 'concat(//*[failure]/@file, ":", //*[failure]/@line, " ", //*[error]/@file, ":", //*[error]/@line)' <<<"$output")" "in/b.yaml:16 in/a.yaml:2"
    run -2 --separate-stderr check -f in -o github
    equals "$(cut -d: -f3 <<<"$output")" $'error file=in/b.yaml,line=16,title=sliceward multi-replica\nerror file=in/a.yaml,line=2,title=sliceward invalid-input'
}

@test "JUnit stays well-formed with hostile names, for check and for audit" {
    local file=$'a"<b>&\e\xff.json' name='"]]></failure>&\"\u0001\n\uffff"'
    gpu_pod dev a 2 ".metadata.name = $name | .spec.nodeName = \"l4\"" >"$file"

    equals "$(check -f "$file" -o junit | xpath 'string(//testcase[failure]/@file)')" 'a"<b>&\x1b\xff.json'
    run -1 "$SLICEWARD" audit --snapshot cluster.json --snapshot "$file" -o junit
    contains "$(xpath 'string(//testcase[failure]/@name)' <<<"$output")" 'Pod dev/]]></failure>&"\x01\x0a'
}

@test "the commands that the page on CI shows work" {
    local commands command
    mkdir deploy bin
    ln -s "$SLICEWARD" bin/sliceward
    cp cluster.json cluster.yaml
    echo '{}' >sliceward.yaml
    mapfile -t commands < <(sed -En 's/^ *(- )?(run: |entry: )?(sliceward check .*)/\3/p' "$ROOT/docs/ci.md")
    equals "${#commands[@]}" 4

    for command in "${commands[@]}"; do
        sed 's/gpu: 2/gpu: 1/' app.yaml >deploy/api.yaml
        PATH=$PWD/bin:$PATH run -0 bash -ec "$command"
        cp app.yaml deploy/api.yaml
        PATH=$PWD/bin:$PATH run -1 bash -ec "$command"
    done
    equals "$(jq -r '.runs[0].results[0].ruleId' sliceward.sarif)" multi-replica
    equals "$(xpath 'string(//failure/@type)' <sliceward.xml)" multi-replica
}

@test "flags go anywhere, and mistakes are named" {
    run -1 "$SLICEWARD" -f app.yaml --snapshot=cluster.json check
    run -0 "$SLICEWARD" check --help
    contains "$output" "Examples:"
    mentions 'did you mean "check"' "$SLICEWARD" chekc
    mentions 'did you mean "--snapshot"' "$SLICEWARD" audit --snapshots x
    mentions 'audit takes no --listen' "$SLICEWARD" audit --listen :1
    mentions 'cannot be used with --by-label' "$SLICEWARD" report chargeback --snapshot cluster.json -n dev --by-label team
    mentions 'expected a URL' "$SLICEWARD" serve --prometheus-url prometheus:9090
}

@test "the example config is valid" {
    run -0 "$SLICEWARD" audit --snapshot cluster.json --snapshot <(gpu_pod dev a 1) --config "$ROOT/manifests/examples/sliceward.yaml"
}

@test "CSV holds no formulas, and there is no plan without data" {
    gpu_pod dev '=HYPERLINK("a","b")' 1 >pod.json
    run -0 --separate-stderr "$SLICEWARD" report workloads --snapshot cluster.json --snapshot pod.json -o csv
    contains "$output" "dev,Pod,\"'=HYPERLINK(\"\"a\"\",\"\"b\"\")\",no-data"
    run -2 "$SLICEWARD" plan l4 --snapshot cluster.json --snapshot pod.json
    contains "$output" 'cannot plan for node "l4". No data: '
}
