#!/usr/bin/env bats
# These tests follow one Helm release on a real API server, from install to uninstall. They run in order.

load helper
load chart

ACCOUNT=system:serviceaccount:sliceward:sliceward
ON_SHARED=$(on_node shared)
NO_GPU='del(.spec.containers[0].resources)'
NAMES_DEVICES="$NO_GPU"' | .spec.containers[0].env = [{name: "NVIDIA_VISIBLE_DEVICES", value: "all"}]'
USES_CLAIM="$NO_GPU"' | .spec.resourceClaims = [{name: "gpu", resourceClaimName: "gpu"}]'

setup_file() {
    cluster_create
    cat >"$CLUSTER/audit.yaml" <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, users: ["$ACCOUNT", "$ACCOUNT-scheduler"]}]
YAML
    start_control_plane --audit-policy-file "$CLUSTER/audit.yaml" --audit-log-path "$CLUSTER/audit.log"
    kubectl delete clusterrole,clusterrolebinding sliceward
    kubectl create -f "$ROOT/manifests/plain/namespace.yaml"
    {
        namespace dev
        namespace prod
        namespace gpu-operator
        ! serves_dra || gpu_claim dev gpu
        {
            gpu_node whole whole NVIDIA-A100-SXM4-80GB 8 81920
            # This node has more CPU, so that a scheduler without the extender prefers it.
            gpu_node shared time-slicing | jq '.status.allocatable.cpu = "960"'
        } | jq '.metadata.labels["kubernetes.io/os"] = "linux"'
        gpu_pod dev resident 1 '.spec.nodeName = "whole"'
    } | create
}

# A permission that the chart forgot shows here, even if sliceward or the scheduler does without it.
teardown() {
    prints "" audit_events 'select(.responseStatus.code == 403) | [.user.username, .verb, .requestURI]'
}

# has_audited USER: the audit log holds this user's requests, so the teardown would see a refusal.
has_audited() { contains "$(audit_events "select(.user.username == \"$1\").verb")" list; }

is_steered() { mentions NotIn kubectl create --dry-run=server -o json -f - < <(gpu_pod prod probe 1); }
is_enforcing() { is_denied multi-replica dev probe 2 "$ON_SHARED" && is_steered; }
secret() { kubectl -n sliceward get secret sliceward-tls -o 'jsonpath={.data}'; }
as_deployment() { jq '{apiVersion: "apps/v1", kind: "Deployment", metadata: (.metadata | {name, namespace}), spec: {
    selector: {matchLabels: {app: "a"}}, template: {metadata: (.metadata + {labels: {app: "a"}}), spec}}}'; }
as_cronjob() { jq '{apiVersion: "batch/v1", kind: "CronJob", metadata, spec: {
    schedule: "@daily", jobTemplate: {spec: {template: {spec: (.spec + {restartPolicy: "Never"})}}}}}'; }

# bind NAMESPACE POD NODE
bind() {
    jq -n --arg pod "$2" --arg node "$3" '{apiVersion: "v1", kind: "Binding", metadata: {name: $pod}, target: {name: $node}}' |
        kubectl create --raw "/api/v1/namespaces/$1/pods/$2/binding" -f -
}

@test "it renders the same bytes every time, and what is generated from it is current" {
    local all=(--set 'scheduler.enabled=true,networkPolicy.enabled=true,monitoring.alerts.enabled=true'
        --set 'monitoring.serviceMonitor.enabled=true,monitoring.dashboard.enabled=true' --set-json 'podLabels={"a":"1","b":"2"}')
    helm lint --strict "$CHART" "${all[@]}"
    same "$(render "${all[@]}")" "$(render "${all[@]}")"
    "$ROOT/scripts/generate-manifests.sh" --check
    contains "$(render)" "image: \"localhost/$("$SLICEWARD" --version | tr ' ' :)\""
    contains "$(render --set scheduler.enabled=true --kube-version v1.31.4-eks-2d5f260)" 'kube-scheduler:v1.31.4"'
}

@test "a release exempts its own namespace, unless that is default" {
    exempt() { render "$@" | sed -n 's/^ *values: \(\["\)/\1/p' | sort -u; }
    contains "$(exempt)" '["sliceward","kube-system"'
    contains "$(exempt --namespace default)" '["kube-system"'
}

@test "the chart knows the config's keys and rules" {
    known() { "$SLICEWARD" audit --snapshot /dev/null --config <(echo "$1") 2>&1 | sed 's/.*expected one of: //; s/, /\n/g' | sort; }
    equals "$(jq -r '.properties.config.properties | keys[]' "$CHART/values.schema.json" | sort)" "$(known 'zzzzzzzz: 1')"
    equals "$(jq -r '.definitions.rules.propertyNames.enum[]' "$CHART/values.schema.json" | sort)" "$(known 'rules: {zzzzzzzz: warn}')"
    equals "$(render --set auditOnly=true | sed -n 's/^ *\(.*\): audit$/\1/p' | sort)" "$(known 'rules: {zzzzzzzz: warn}')"
}

@test "the second scheduler calls the extender as the example does" {
    settings() { sed -nE '/^ *extenders:/,/tlsConfig:/s/^ *([a-zA-Z]+: [^ ]+)$/\1/p; s/^ *(percentageOf.*)/\1/p' | sort; }
    run -0 settings <"$ROOT/manifests/examples/scheduler.yaml"
    contains "$output" preemptVerb
    equals "$(render --set scheduler.enabled=true | settings)" "$output"
}

@test "bad values are refused, by name" {
    local values message
    while read -r values message; do
        run -1 render --set "$values"
        contains "$output" "$message"
    done <<'ROWS'
auditonly=true auditonly
replicas=0 replicas
config.pool.name=a pool
config.rules.multi-replica=enforced multi-replica
prometheus.url=prometheus:9090 url
tls.mode=secret needs tls.secret.name
tls.secret.name=mine only with tls.mode=secret
scheduler.routeGpuPods=true needs scheduler.enabled
scheduler.enabled=true,scheduler.routeGpuPods=true,steering.enabled=false needs steering.enabled
scheduler.name=default-scheduler two schedulers
ROWS
}

@test "an audit-only install refuses nothing and changes nothing, whatever the config says" {
    deploy install --set auditOnly=true --set-json \
        'config={"workloads": "deny", "sharingMechanisms": {"renamed": {"a.io/slice": "nvidia.com/gpu.shared"}},
            "rules": {"multi-replica": "enforce"}, "namespaces": {"prod": {"rules": {"shared-in-production": "enforce"}}}}'
    equals "$(webhooks .failurePolicy | jq -c unique)" '["Ignore"]'
    is_clean prod early 2 "$ON_SHARED"

    start_instances 2
    is_audited() {
        gpu_pod prod "" 2 "$ON_SHARED | .metadata.generateName = \"audited-\"" | create >>"$BATS_TEST_TMPDIR/answers"
        (($(total 'sliceward_findings_total.*mode="audit"') >= 2))
    }
    wait_for "a finding" is_audited
    run -1 grep -v '^pod/.* created$' "$BATS_TEST_TMPDIR/answers"
    prints "" kubectl create --dry-run=server -o 'jsonpath={.spec.affinity}' -f - < <(gpu_pod prod probe 1)

    # A pod that was steered earlier can still be applied from a manifest that lacks the steering.
    gpu_pod prod steered 1 '.metadata.annotations["sliceward.io/steering"] = "a"
        | .spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms =
            [{matchExpressions: [{key: "shared.sliceward.io/gpu", operator: "DoesNotExist"}]}]' | create
    wait_for "the update" kubectl -n prod patch pod steered --type merge -p '{"spec": {"affinity": null}}'
    kubectl -n prod delete pods --all
}

# as USER ARGUMENT...: runs sliceward as one of the users below.
as() { "$SLICEWARD" "${@:2}" --kubeconfig "$CLUSTER/$1.kubeconfig"; }

# The real controller adds the chart's role to the stock ones. A viewer and an editor get those in prod.
add_tenants() {
    local user
    start aggregator "$CLUSTER/bin/kube-controller-manager" --kubeconfig "$CLUSTER/admin.kubeconfig" \
        --controllers clusterrole-aggregation --leader-elect=false --secure-port 0
    for user in viewer editor auditor; do
        issue_certificate "$user" "/CN=$user" extendedKeyUsage=clientAuth
        write_kubeconfig "$user" "{client-certificate: $user.crt, client-key: $user.key}"
    done
    kubectl -n prod create rolebinding viewer --clusterrole view --user viewer
    kubectl -n prod create rolebinding editor --clusterrole edit --user editor
    kubectl create clusterrole node-reader --verb list --resource nodes
    kubectl create clusterrolebinding auditor-nodes --clusterrole node-reader --user auditor
    kubectl create clusterrolebinding auditor --clusterrole view --user auditor
    wait_for "the roles" kubectl -n prod --as editor get wp
    stop aggregator
}

@test "in audit mode, a tenant's profile, report and check show what would be denied" {
    add_tenants
    wait_for "no profile" mentions "No WorkloadProfile is published" as viewer report workloads -n prod
    gpu_pod prod wide 2 '.spec.nodeName = "shared"' | create
    wait_for "the profile" mentions multi-replica kubectl -n prod --as viewer get wp pod-wide -o 'jsonpath={.status.violations}'
    run -0 as viewer report workloads -n prod
    contains "$output" "Pod prod/wide breaks a rule that is in audit mode"
    contains "$output" "You may not read the whole cluster"
    run -0 as editor check -f - < <(gpu_pod prod probe 2 "$ON_SHARED")
    contains "$output" "audit: Pod prod/probe"
    run -0 as editor check -f - < <(RESOURCE=a.io/slice gpu_pod prod renamed 2)
    contains "$output" 'multi-replica: container "server" asks for 2 a.io/slice'

    # A quota refuses the pod after the webhook has allowed it.
    kubectl -n prod create quota full --hard pods=0
    kubectl -n prod patch quota full --subresource status --type merge -p '{"status": {"hard": {"pods": "0"}, "used": {"pods": "0"}}}'
    gpu_pod prod probe 1 >"$BATS_TEST_TMPDIR/probe.json"
    wait_for "the quota" mentions "exceeded quota" as editor check -f "$BATS_TEST_TMPDIR/probe.json"
    run -2 as editor check -f "$BATS_TEST_TMPDIR/probe.json"
    kubectl -n prod delete quota full

    # The row is the one that an administrator gets.
    wide() { as "$1" report workloads -n prod -o csv 2>/dev/null | grep '^namespace\|,wide,' | cut -d , -f 1-22; }
    same "$(wide viewer)" "$(wide admin)"
    equals "$(as viewer report workloads -n prod --status idle -o json | jq -c .items)" '[]'
    mentions "report workloads -n NAME" as viewer report
    run -2 as viewer report workloads -n dev
    contains "$output" 'cannot read the WorkloadProfiles of namespace "dev"'
    run -2 as viewer report workloads -n prod --window 1d
    contains "$output" "--window needs permission"
    kubectl -n prod delete pod wide
}

@test "the commands take the installed config, and not a ConfigMap that a tenant made" {
    local user pod=$BATS_TEST_TMPDIR/pod.json
    gpu_pod dev probe 2 "$ON_SHARED" >"$pod"
    kubectl -n sliceward get configmap sliceward -o json |
        jq '.metadata |= {name, labels, namespace: "prod"} | .data["config.yaml"] = "rules: {multi-replica: warn}"' | kubectl --as editor create -f -
    for user in admin auditor; do
        run -0 as "$user" check -f "$pod"
        contains "$output" "using the installed config, from ConfigMap sliceward/sliceward"
        contains "$output" "audit: Pod dev/probe"
    done
    run -1 as admin check -f "$pod" --config /dev/null
    lacks "$output" installed
}

@test "an upgrade to enforcing keeps the certificates and the caBundle" {
    local before bundle
    before=$(secret)
    bundle=$(jq -c '[.["ca.crt"]]' <<<"$before")
    deploy upgrade
    equals "$(kubectl get validatingwebhookconfiguration sliceward -o json | jq -c '[.webhooks[].clientConfig.caBundle] | unique')" "$bundle"
    roll_out
    wait_for "enforcement" is_enforcing
    equals "$(secret)" "$before"
    equals "$(webhooks .clientConfig.caBundle | jq -c unique)" "$bundle"
    equals "$(webhooks 'select(.failurePolicy == "Fail").name')" '["gpu-pods.sliceward.io","gpu-updates.sliceward.io","shared-claims.sliceward.io","steering.sliceward.io"]'

    gpu_pod prod unbound 1 | create
    run -1 bind prod unbound shared
    contains "$output" shared-in-production
}

@test "with the role edit, check gives an administrator's verdicts by a dry run, and stores nothing" {
    local input=$BATS_TEST_TMPDIR/input.json
    verdicts() { { as "$1" check -f "$input" -o json 2>/dev/null || (($? == 1)); } | jq -c .items; }
    gpu_pod prod exists 1 | as_deployment | create
    {
        gpu_pod prod exists 1 "$ON_SHARED" | as_deployment
        gpu_pod prod nightly 1 | as_cronjob
        gpu_pod prod bare 2 "$ON_SHARED"
        gpu_pod prod model 1 "$ON_SHARED" | jq '{apiVersion: "serving.kserve.io/v1beta1", kind: "InferenceService", metadata,
            spec: {predictor: {nodeSelector: .spec.nodeSelector, model: {resources: .spec.containers[0].resources}}}}'
    } >"$input"
    same "$(verdicts editor)" "$(verdicts admin)"
    run -1 as editor check -f "$input"
    contains "$output" "4 GPU workloads: 3 denied, 1 with warnings"
    contains "$output" "judged each workload in a dry run"
    prints deployment.apps/exists kubectl -n prod get deployments,cronjobs,jobs -o name
    kubectl -n prod delete deployment exists

    run -2 as viewer check -f "$input"
    contains "$output" 'Ask for the role "edit"'
    # No answer from the webhook is not an all-clear.
    kubectl -n gpu-operator create rolebinding editor --clusterrole edit --user editor
    wait_for "the role" kubectl -n gpu-operator --as editor auth can-i create pods
    run -2 as editor check -f - < <(gpu_pod gpu-operator exempt 1)
    contains "$output" "sliceward did not review it"
    # Only the installed config knows whether another extended resource is a GPU.
    run -0 as editor check -f - < <(gpu_pod prod other 1 '.spec.containers[0].resources = {limits: {"a.io/card": "1"}}')
    contains "$output" "not-judged: Pod prod/other"
    run -0 as editor check -f - < <(gpu_pod prod none 1 'del(.spec.containers[0].resources)')
    contains "$output" "only the installed config knows"
}

@test "one instance leads, and publishes under the chart's account" {
    wait_for "one leader" prints 1 total sliceward_leader
    wait_for "a NodeTwin" mentions '"count":8' kubectl get nts whole -o 'jsonpath={.status.hardware}'
    wait_for "a profile" mentions no-data kubectl -n dev get wp
    wait_for "an annotation" mentions sliceward.io/gpu-usage kubectl -n dev get pod resident -o yaml
    has_audited "$ACCOUNT"
}

@test "the documented steps read the API" {
    local steps
    steps=$(sed -n '/^kubectl create clusterrole sliceward-reader/,/^```/p' "$ROOT/docs/reports.md" |
        sed "\$d; s/127.0.0.1:8443/127.0.0.$(instances | head -n 1):$(port https)/")
    cd "$BATS_TEST_TMPDIR"
    no_proxy='*' wait_for "the answer" mentions '"name":"whole"' eval "$steps"
}

# goes_to WEBHOOKS: the API server calls just these webhooks, once for each object on standard input.
goes_to() {
    local objects before expected name
    objects=$(cat)
    before=$(webhook_calls)
    expected=$(for name in $1; do echo "$name $(jq -s length <<<"$objects")"; done)
    # A webhook may deny them. Without one they must be valid, or none would have been called anyway.
    try <<<"$objects" || [[ $1 ]]
    equals "$(webhook_calls | join -a 1 - <(echo "$before") | awk '$2 > $3 + 0 { sub(/[.].*/, "", $1); print $1, $2 - $3 }')" "$expected"
}

@test "only objects that may use a GPU are sent, and only pods that surely do go to a webhook that fails closed" {
    {
        gpu_pod dev p 1
        RESOURCE=nvidia.com/gpu.shared gpu_pod dev p 1
        RESOURCE=nvidia.com/mig-1g.10gb gpu_pod dev p 1
        gpu_pod dev p 1 ".spec.initContainers = [.spec.containers[0] | .name = \"init\"] | $NO_GPU"
    } | goes_to "gpu-pods steering"
    {
        RESOURCE=volcano.sh/vgpu-number gpu_pod dev p 1
        RESOURCE=aliyun.com/gpu-mem gpu_pod dev p 1
        gpu_pod dev p 1 "$NO_GPU"' | .metadata.annotations = ({"gpu-fraction": "0.5"}, {"gpu-memory": "2000"})'
    } | goes_to gpu-pods
    {
        gpu_pod dev p 1 "$NO_GPU"' | .metadata.annotations = ({"gpu-memory": "40GB"}, {"cdi.k8s.io/a": "nvidia.com/gpu=0"})'
        gpu_pod dev p 1 "$NAMES_DEVICES"
    } | goes_to other-pods
    {
        RESOURCE=deviceclass.resource.kubernetes.io/any gpu_pod dev p 1
        ! serves_dra || gpu_pod dev p 1 "$USES_CLAIM"
    } | goes_to "claims other-pods"
    {
        gpu_pod dev p 1 | as_deployment
        gpu_pod dev p 1 "$NAMES_DEVICES" | as_cronjob
        ! serves_dra || gpu_pod dev p 1 "$USES_CLAIM" | as_cronjob
    } | goes_to workloads
    {
        gpu_pod dev p 1 "$NO_GPU"
        gpu_pod dev p 0
        RESOURCE=amd.com/gpu gpu_pod dev p 1
        gpu_pod dev p 1 "$NO_GPU" | as_deployment
        gpu_pod kube-system p 1
        gpu_pod gpu-operator p 1
    } | goes_to ""
}

@test "its account cannot read other Secrets or create pods, and may change only its own fields" {
    local permission target patch
    prints yes kubectl auth can-i --as "$ACCOUNT" get secrets/sliceward-tls -n sliceward
    prints yes kubectl auth can-i --as "$ACCOUNT" list configmaps -n gpu-operator
    while read -r -a permission; do
        run -1 kubectl auth can-i --as "$ACCOUNT" "${permission[@]}"
        equals "$output" no
    done <<'ROWS'
list configmaps -n kube-system
list secrets -n sliceward
get secrets/other -n sliceward
create secrets -n sliceward
create pods -n dev
delete pods -n dev
create pods --subresource eviction -n dev
patch nodes --subresource status -A
update mutatingwebhookconfigurations/other -A
ROWS

    change() { kubectl --as "$ACCOUNT" -n dev patch --dry-run=server "$@"; }
    change pod/resident -p '{"metadata": {"annotations": {"sliceward.io/gpu-usage": null, "sliceward.io/gpu-advice": "a"}}}'
    while read -r target patch; do
        run -1 change "$target" -p "$patch"
        contains "$output" "sliceward may change only"
    done <<'ROWS'
pod/resident {"metadata": {"annotations": {"other": "a"}}}
pod/resident {"metadata": {"annotations": {"sliceward.io/shared-gpu": "never"}}}
pod/resident {"metadata": {"labels": {"sliceward.io/a": "a"}}}
pod/resident {"metadata": {"finalizers": ["example.com/a"]}}
pod/resident {"spec": {"containers": [{"name": "server", "image": "other"}]}}
node/whole {"spec": {"unschedulable": true}}
node/whole {"metadata": {"labels": {"kubernetes.io/os": null}}}
node/whole {"metadata": {"labels": {"sliceward.io/production": "a"}}}
pod/resident {"metadata": {"labels": {"full.sliceward.io/dev": "true"}}}
ROWS
    change node/whole -p '{"metadata": {"labels": {"shared.sliceward.io/gpu": "mps", "dev.full.sliceward.io/a": "true"}}}'

    change_status() {
        curl -sS --fail-with-body -X PATCH -d "$1" \
            --cacert "$CLUSTER/ca.crt" --oauth2-bearer "$(<"$CLUSTER/admin.token")" -H "Impersonate-User: $ACCOUNT" \
            -H 'Content-Type: application/merge-patch+json' "https://127.0.0.1:$(port apiserver)/api/v1/namespaces/dev/pods/resident/status?dryRun=All"
    }
    change_status '{"status": {"nominatedNodeName": "whole"}}'
    for patch in '{"status": {"phase": "Failed"}}' '{"metadata": {"annotations": {"other": "a"}}}'; do
        run -22 change_status "$patch"
        contains "$output" "sliceward may change only"
    done

    lease() {
        echo "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: $1}}" | sed '1i ---' |
            kubectl --as "$ACCOUNT" -n sliceward create --dry-run=server -f -
    }
    lease sliceward-cap-other
    run -1 lease other
    contains "$output" "sliceward may write only its own Leases"

    rewrite() { kubectl get mutatingwebhookconfiguration sliceward -o json | jq "$1" | kubectl --as "$ACCOUNT" replace --dry-run=server -f -; }
    rewrite 'del(.webhooks[0].clientConfig.caBundle)'
    for patch in 'del(.webhooks[0].matchConditions)' '.webhooks[0].clientConfig.service.name = "other"' \
        '.webhooks += [.webhooks[0] | .name = "more.sliceward.io"]' 'del(.webhooks)'; do
        run -1 rewrite "$patch"
        contains "$output" "sliceward may change only"
    done
    equals "$(kubectl get validatingadmissionpolicy sliceward -o 'jsonpath={.spec.failurePolicy}')" Fail
}

# Sends dry runs of a pod that goes to both webhooks that fail closed, and prints the HTTP statuses.
send_pods() {
    until [[ -e $BATS_TEST_TMPDIR/enough || ! -e $CLUSTER ]]; do
        curl -s -o /dev/null -w '%{http_code}\n' --cacert "$CLUSTER/ca.crt" -H "Authorization: Bearer $(<"$CLUSTER/admin.token")" \
            -H 'Content-Type: application/json' -d "$1" \
            "https://127.0.0.1:$(port apiserver)/api/v1/namespaces/prod/pods?dryRun=All&n=[1-50]" || echo "curl failed"
    done
}

@test "a rolling restart under load loses no request" {
    local n senders=()
    for n in 1 2 3 4; do
        send_pods "$(gpu_pod prod load 1)" >"$BATS_TEST_TMPDIR/statuses-$n" 3>&- &
        senders+=($!)
    done
    is_loaded() { (($(total 'sliceward_requests_total.*mutate') > 100)); }
    restart_each() {
        wait_for "the load" is_loaded || return
        for n in $(instances); do
            start_instances 1 && stop_instances "$n" || return
        done
        wait_for "the load to reach the new instances" is_loaded
    }
    run restart_each
    touch "$BATS_TEST_TMPDIR/enough"
    wait "${senders[@]}"
    equals "$status" 0
    equals "$(sort -u "$BATS_TEST_TMPDIR"/statuses-*)" 201
    echo "# $(cat "$BATS_TEST_TMPDIR"/statuses-* | wc -l) pods were admitted during the restart" >&3
    wait_for "one leader" prints 1 total sliceward_leader
}

# is_placed_by_the_extender POD: unlike the scheduler alone, it keeps a pod off the shared node. Each
# is made in an exempt namespace, where neither steering nor the guard can be what did it.
is_placed_by_the_extender() {
    gpu_pod gpu-operator "$1" 1 '.spec.schedulerName = "sliceward" | .metadata.annotations["sliceward.io/shared-gpu"] = "never"
        | .spec.containers[0].resources.requests.cpu = "48"' | create
    wait_for "the pod to be placed" node_of gpu-operator "$1"
    equals "$(node_of gpu-operator "$1")" whole || return
    kubectl -n gpu-operator delete pod "$1"
}

@test "GPU pods go to the second scheduler, which calls the extender with its certificate" {
    deploy upgrade --set scheduler.enabled=true,scheduler.routeGpuPods=true,networkPolicy.enabled=true
    roll_out
    start_second_scheduler
    scheduler_of() { gpu_pod dev p 1 "$1" | kubectl create --dry-run=server -o 'jsonpath={.spec.schedulerName}' -f -; }
    wait_for "routing" prints sliceward scheduler_of .
    ! serves_dra || wait_for "routing of claims" prints sliceward scheduler_of "$USES_CLAIM"
    prints default-scheduler scheduler_of "$NO_GPU"
    prints volcano scheduler_of '.spec.schedulerName = "volcano"'

    gpu_pod dev routed 1 | create
    wait_for "the pod to be placed" node_of dev routed
    is_placed_by_the_extender first
    has_audited "$ACCOUNT-scheduler"
    (($(total 'sliceward_requests_total.*prioritize.*200') > 0))
    equals "$(cd "$CLUSTER/scheduler/etc/scheduler" && echo *)" "ca.crt client.crt client.key config.yaml"
    run curl -s --noproxy '*' --insecure -o /dev/null -w '%{http_code}' -d '{}' "https://127.0.0.$(instances | head -n 1):$(port https)/filter"
    [[ $output == 40[13] ]]
}

@test "the second scheduler goes on when the CA is replaced, without a restart" {
    local old n
    old=$(secret | jq '.["client.crt"]')
    n=$(instances | head -n 1)
    kubectl -n sliceward patch secret sliceward-tls -p '{"data": {"ca.crt": null, "ca.key": null}}'
    is_renewed() { secret | satisfies ".[\"client.crt\"] | length > 0 and . != $old"; }
    wait_for "new certificates" is_renewed
    mount_volumes scheduler

    # A new process has no open connection, and has never trusted the old CA.
    stop "instance-$n"
    launch_instance "$n"
    await_instance "$n"
    is_placed_by_the_extender renewed
}

@test "the chart's pods pass the restricted profile, and are spread" {
    local name
    for name in sliceward sliceward-scheduler; do
        kubectl -n sliceward get deployment "$name" -o json | jq '.metadata.name as $name | .spec.template
            | .metadata.name = "\($name)-\(1, 2)" | .metadata.namespace = "sliceward" | .spec.schedulerName = "sliceward"
            | . + {apiVersion: "v1", kind: "Pod"}' | create
        wait_for "the pods to be placed" node_of sliceward "$name-2"
        wait_for "the pods to be placed" node_of sliceward "$name-1"
        equals "$(kubectl -n sliceward get pods -o json -l "$(kubectl -n sliceward get pdb "$name" -o json |
            jq -r '.spec.selector.matchLabels | to_entries | map("\(.key)=\(.value)") | join(",")')" |
            jq -c '[.items[].spec.nodeName] | sort')" '["shared","whole"]'
    done
    run -1 try < <(gpu_pod sliceward unrestricted 0)
    contains "$output" 'violates PodSecurity "restricted'
    stop scheduler TERM
}

@test "while it is down only GPU pods wait, and audit finds what slipped through" {
    kill_instances
    run -1 try < <(gpu_pod dev p 1)
    contains "$output" "failed calling webhook"
    is_clean dev plain 1 "$NO_GPU"
    ! serves_dra || is_clean dev claimed 1 "$USES_CLAIM"
    is_clean kube-system exempt 1
    gpu_pod prod api 2 "$ON_SHARED" | as_deployment | try
    gpu_pod dev bypass 1 "$NAMES_DEVICES"' | .spec.nodeName = "whole"' | create
    bind prod unbound shared

    run -1 --separate-stderr "$SLICEWARD" audit --kubeconfig "$CLUSTER/admin.kubeconfig" -o json
    equals "$(jq -c '[.items[] | [.name, .rule]] | sort' <<<"$output")" '[["bypass","device-bypass"],["unbound","shared-in-production"]]'
}

steering_labels() { kubectl get nodes -o json | jq -c '[.items[].metadata.labels | keys[] | select(contains("sliceward.io/"))] | unique'; }

@test "the off switch lets GPU pods in and removes the node labels, and an upgrade undoes it" {
    from_docs operations.md '^kubectl delete validatingwebhookconfiguration'
    wait_for "GPU pods to pass" is_clean prod p 2 "$ON_SHARED"

    from_docs operations.md '^kubectl -n sliceward scale'
    kill_instances
    kubectl -n sliceward delete pods --force -l app.kubernetes.io/component=server
    from_docs operations.md '^kubectl -n sliceward wait'
    kubectl label node whole full.sliceward.io/dev=true dev.full.sliceward.io/abc=true
    prints '["dev.full.sliceward.io/abc","full.sliceward.io/dev","shared.sliceward.io/gpu"]' steering_labels
    from_docs operations.md '^kubectl get nodes --show-labels'
    prints '[]' steering_labels

    kubectl -n sliceward scale deployment sliceward --replicas=2
    deploy upgrade
    start_instances 2
    wait_for "enforcement" is_enforcing
}

# tls_secret NAME SUBJECT EXTENSION...: from the tests' own CA.
tls_secret() {
    issue_certificate "$@"
    kubectl -n sliceward create secret generic "$1" --from-file "tls.crt=$CLUSTER/$1.crt" --from-file "tls.key=$CLUSTER/$1.key"
}

@test "it runs with your own certificates, and then has no permission for a Secret and cannot change caBundle" {
    tls_secret mine /CN=mine subjectAltName=DNS:sliceward.sliceward.svc extendedKeyUsage=serverAuth
    tls_secret my-client /CN=scheduler extendedKeyUsage=clientAuth
    from_docs operations.md '^kubectl delete validatingwebhookconfiguration'
    kill_instances
    deploy upgrade --set tls.mode=secret,tls.secret.name=mine,tls.secret.clientName=my-client,scheduler.enabled=true \
        --set-file "tls.secret.caBundle=$CLUSTER/ca.crt"
    start_instances 2
    wait_for "enforcement" is_enforcing
    start_second_scheduler
    is_placed_by_the_extender second
    stop scheduler TERM
    run -0 kubectl auth can-i --as "$ACCOUNT" -n sliceward --list
    contains "$output" leases
    lacks "$output" secrets
    contains "$(webhooks .clientConfig.service.path)" /validate/caller-secret-
    run -1 kubectl --as "$ACCOUNT" replace --dry-run=server -f - < <(kubectl get mutatingwebhookconfiguration sliceward -o json |
        jq 'del(.webhooks[0].clientConfig.caBundle, .metadata.resourceVersion)')
    contains "$output" "sliceward may change only"
}

@test "under cert-manager, pods mount what it issues and it injects the CA" {
    local objects
    objects=$(render --set tls.mode=certManager,scheduler.enabled=true | kubectl label --local -o json -f - a=b | jq -s .)
    query() { jq -c "$1 | select(length > 0)" <<<"$objects"; }
    same "$(query '[.[] | select(.kind == "Deployment") | .. | .secret? // empty | .secretName // .name] | sort')" \
        "$(query '[.[] | select(.kind == "Certificate").spec | select(.isCA | not).secretName] | sort')"
    same "$(query '[.[].spec.issuerRef.name // empty] | unique')" "$(query '[.[] | select(.kind == "Issuer").metadata.name] | sort')"
    same "$(query '[.[] | select(.webhooks).metadata.annotations["cert-manager.io/inject-ca-from"]] | unique')" \
        "$(query '[.[] | select(.spec.dnsNames == ["sliceward.sliceward.svc"]).metadata | "\(.namespace)/\(.name)"]')"
    equals "$(query '[.[].webhooks[]?.clientConfig | has("caBundle")] | unique')" '[false]'
}

@test "uninstalling leaves no webhook, and the documented commands no label or annotation" {
    kubectl -n dev annotate pod resident sliceward.io/shared-gpu=never sliceward.io/idle-event=sent
    kill_instances
    # The kubectl of 1.30 prints an empty list of policies as an item with no name.
    installed_kinds() {
        kubectl get -A -o json -l app.kubernetes.io/name=sliceward \
            validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicies,clusterroles,clusterrolebindings,rolebindings,secrets |
            jq -c '[.items[] | select(.metadata.name).kind] | unique'
    }
    mentions ValidatingWebhookConfiguration installed_kinds
    from_docs install.md '^helm uninstall'
    prints '[]' installed_kinds
    wait_for "GPU pods to pass" is_clean prod p 2 "$ON_SHARED"

    annotations() { kubectl get nodes,pods -A -o json | jq -c '[.items[].metadata.annotations // {} | keys[] | select(startswith("sliceward.io/"))] | unique'; }
    contains "$(annotations)" gpu-advice
    kubectl label node shared --overwrite shared.sliceward.io/gpu=time-slicing full.sliceward.io/dev=true
    from_docs install.md '^kubectl get nodes --show-labels'
    prints '[]' steering_labels
    from_docs install.md '^kubectl annotate'
    equals "$(annotations)" '["sliceward.io/shared-gpu"]'
}

@test "the plain manifests install, and applying them again keeps the certificates, the caBundle and the paths" {
    local before
    kubectl apply -k "$ROOT/manifests"
    kubectl -n sliceward get deployment sliceward -o json |
        sed "s/8443/$(port https)/; s/8080/$(port metrics)/" | kubectl replace -f -
    start_instances 1
    wait_for "enforcement" is_enforcing
    before=$(secret && webhooks .clientConfig)
    kill_instances

    kubectl apply -k "$ROOT/manifests"
    kubectl apply --server-side -k "$ROOT/manifests"
    kubectl diff --server-side -k "$ROOT/manifests"
    equals "$(secret && webhooks .clientConfig)" "$before"
    kubectl delete validatingwebhookconfiguration,mutatingwebhookconfiguration sliceward
}

@test "the examples of pools, quotas, limits and priorities apply, and leave plain pods alone" {
    local name
    namespace research | create
    for name in pools resource-quota limit-range priority-classes; do
        kubectl create --validate=strict -f "$ROOT/manifests/examples/$name.yaml"
    done
    # With no controller to count usage, a quota would refuse whatever it covers.
    kubectl -n research delete resourcequotas --all
    resources() { gpu_pod research p 1 "$NO_GPU" | kubectl create --dry-run=server -o 'jsonpath={.spec.containers[0].resources.limits}' -f -; }
    wait_for "the defaults" prints '{"memory":"8Gi"}' resources
}
