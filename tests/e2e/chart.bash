# shellcheck shell=bash
# These functions run the chart on a control plane that has no controllers and no kubelet, and stand
# in for those: a pod is a process with its Deployment's arguments, volumes and service account.

CHART=$ROOT/manifests/chart

helm() {
    local path
    path=$(find_tool helm) || die "helm is missing; scripts/setup.sh test installs it"
    HELM_CACHE_HOME=$CLUSTER/helm HELM_CONFIG_HOME=$CLUSTER/helm HELM_DATA_HOME=$CLUSTER/helm \
        KUBECONFIG=$CLUSTER/admin.kubeconfig "$path" --namespace sliceward "$@"
}

render() { helm template sliceward "$CHART" "$@"; }

# deploy install|upgrade [HELM-ARGUMENT...]: uses the default values, except for the ports.
deploy() {
    helm "$1" sliceward "$CHART" --set "ports.https=$(port https),ports.metrics=$(port metrics)" "${@:2}"
}

# webhooks JQ-FILTER: applies it to each webhook in the cluster.
webhooks() { kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o json | jq -c "[.items[].webhooks[] | $1]"; }

# from_docs FILE PATTERN: runs the command in docs/FILE that matches.
from_docs() {
    local command
    command=$(grep -E -m 1 "$2" "$ROOT/docs/$1") || die "docs/$1 has no command like $2"
    PATH=$CLUSTER/bin:$PATH KUBECONFIG=$CLUSTER/admin.kubeconfig eval "$command"
}

# mount_volume FOLDER VOLUME-AS-JSON: fails while a key that it lists is missing.
mount_volume() {
    local kind name items path content files
    mkdir -p "$1"
    while read -r kind name items; do
        files=$(kubectl -n sliceward get "$kind" "$name" -o json | jq -r --argjson items "$items" '
            (if .kind == "Secret" then .data else .data | map_values(@base64) end) as $data
            | ($items // ($data | keys | map({key: ., path: .})))[]
            | "\(.path) \($data[.key] // error("no key \(.key)"))"') && [[ $files ]] || return
        while read -r path content; do
            base64 -d <<<"$content" >"$1/$path.new" && mv "$1/$path.new" "$1/$path"
        done <<<"$files"
    done < <(jq -r '(.projected.sources // [.])[] | (.configMap // .secret) as $source
        | "\(if .secret then "secret" else "configmap" end) \($source.name // $source.secretName) \($source.items | tojson)"' <<<"$2")
}

# mount_volumes POD: writes the current content of the pod's volumes under $CLUSTER/POD.
mount_volumes() {
    local path volume
    while read -r path volume; do
        wait_for "the volume at $path" mount_volume "$CLUSTER/$1$path" "$volume" || return
    done < <(jq -r '.volumes as $volumes | .containers[0].volumeMounts[] | .name as $name
        | "\(.mountPath) \($volumes[] | select(.name == $name) | tojson)"' "$CLUSTER/$1.json")
}

# prepare_pod POD DEPLOYMENT: leaves its arguments in the array `arguments`.
prepare_pod() {
    local spec=$CLUSTER/$1.json
    kubectl -n sliceward get deployment "$2" -o 'jsonpath={.spec.template.spec}' >"$spec"
    kubectl -n sliceward create token "$(jq -r .serviceAccountName "$spec")" >"$CLUSTER/$1.token"
    write_kubeconfig "$1" "{tokenFile: $1.token}"
    mount_volumes "$1"
    mapfile -t arguments < <(jq -r '.containers[0].args[]' "$spec" | sed "s|=/etc/|=$CLUSTER/$1/etc/|")
}

# Like pods, instances have the same ports and each an address of its own: instance N has 127.0.0.N.
instances() { find "$CLUSTER" -maxdepth 1 -name 'instance-*.serving' | sed -E 's/.*-([0-9]+)\.serving/\1/' | sort -n; }

# The API server picks one of these for each new connection to the Service. It refuses loopback as an
# IPv4 endpoint, but takes it as a name.
publish_endpoint_slice() {
    instances | jq -s --argjson port "$(port https)" '{
        apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice",
        metadata: {namespace: "sliceward", name: "instances", labels: {"kubernetes.io/service-name": "sliceward"}},
        addressType: "FQDN", ports: [{name: "https", port: $port}],
        endpoints: map({addresses: ["127.0.0.\(.)"], conditions: {ready: true}})
    }' | kubectl apply -f - >/dev/null
}

# Older API servers read Endpoints instead. Those take no name, so this goes straight into etcd.
publish_legacy_endpoints() {
    instances | jq -s --argjson port "$(port https)" '{
        apiVersion: "v1", kind: "Endpoints", metadata: {namespace: "sliceward", name: "sliceward"},
        subsets: [{addresses: map({ip: "127.0.0.\(.)"}), ports: [{name: "https", port: $port}]}]
    } | {key: "/registry/services/endpoints/sliceward/sliceward", value: tojson} | map_values(@base64)' |
        curl -fsS -o /dev/null -d @- "http://127.0.0.1:$(port etcd)/v3/kv/put"
}

publish_endpoints() { publish_endpoint_slice && publish_legacy_endpoints; }

launch_instance() {
    local arguments
    mapfile -t arguments <"$CLUSTER/instance-$1.arguments"
    start "instance-$1" "$SLICEWARD" "${arguments[@]}" --kubeconfig "$CLUSTER/instance-$1.kubeconfig"
}

await_instance() {
    local probe
    probe=$(jq -r '.containers[0] | .readinessProbe.httpGet as $get
        | "\(.ports[] | select(.name == $get.port).containerPort)\($get.path)"' "$CLUSTER/instance-$1.json")
    wait_until_up "instance-$1" "http://127.0.0.$1:$probe" --noproxy '*' && touch "$CLUSTER/instance-$1.serving"
}

# start_instances COUNT: starts them all at once.
start_instances() {
    local first new n arguments
    first=$(($(find "$CLUSTER" -maxdepth 1 -name 'instance-*.pid' | wc -l) + 2))
    new=$(seq "$first" $((first + $1 - 1)))
    for n in $new; do
        prepare_pod "instance-$n" sliceward
        printf '%s\n' "${arguments[@]/listen=:/listen=127.0.0.$n:}" >"$CLUSTER/instance-$n.arguments"
    done
    for n in $new; do launch_instance "$n"; done
    for n in $new; do await_instance "$n" || return; done
    publish_endpoints
}

# stop_instances N...: as in a cluster, the signal comes before the endpoints change.
stop_instances() {
    local n
    for n; do
        kill -TERM "$(<"$CLUSTER/instance-$n.pid")"
        rm "$CLUSTER/instance-$n.serving"
    done
    publish_endpoints
    for n; do
        wait_for "instance $n to stop" has_stopped "instance-$n" || return
    done
    sanitizers_are_quiet
}

kill_instances() {
    local n
    for n in $(instances); do
        stop "instance-$n"
        rm "$CLUSTER/instance-$n.serving"
    done
    publish_endpoints
}

# Replaces whatever runs with two instances of the Deployment as it is now.
roll_out() {
    local old
    mapfile -t old < <(instances)
    start_instances 2
    stop_instances "${old[@]}"
}

# Prints how often the API server has called each webhook.
webhook_calls() {
    curl -fsS --cacert "$CLUSTER/ca.crt" -H "Authorization: Bearer $(<"$CLUSTER/admin.token")" \
        "https://127.0.0.1:$(port apiserver)/metrics" | awk -F '"' '/^apiserver_admission_webhook_request_total/ {
        split($0, fields, " "); calls[$4] += fields[2] } END { for (name in calls) print name, calls[name] }' | sort
}

# total PATTERN: the sum of the series that match, over all instances.
total() {
    local n
    for n in $(instances); do
        curl -fsS --noproxy '*' "http://127.0.0.$n:$(port metrics)/metrics"
    done | awk -v pattern="^$1" '$1 ~ pattern { sum += $2 } END { print sum + 0 }'
}

# Its config changes only in what a pod would be given: the paths, the Service's address, credentials.
start_second_scheduler() {
    local arguments credentials=$CLUSTER/scheduler.kubeconfig config=$CLUSTER/scheduler/etc/scheduler/config.yaml
    prepare_pod scheduler sliceward-scheduler
    sed -i -e "s|/etc/scheduler|$CLUSTER/scheduler&|" \
        -e "s|https://sliceward.sliceward.svc:443|https://127.0.0.$(instances | head -n 1):$(port https)|" \
        -e "\$a clientConnection: {kubeconfig: \"$credentials\"}" "$config"
    start scheduler "$CLUSTER/bin/kube-scheduler" "${arguments[@]}" --bind-address 127.0.0.1 --secure-port "$(port scheduler)" \
        --authentication-kubeconfig "$credentials" --authorization-kubeconfig "$credentials"
    wait_until_up scheduler "https://127.0.0.1:$(port scheduler)$(jq -r '.containers[0].readinessProbe.httpGet.path' "$CLUSTER/scheduler.json")" --insecure
}
