# shellcheck shell=bash
# These functions run several sliceward instances. Each is a user of its own, in the group
# "instances", which has the example ClusterRole and what the test grants.

# shellcheck source=scripts/lib/requests.sh
source "$ROOT/scripts/lib/requests.sh"
# shellcheck source=tests/e2e/traffic.bash
source "$ROOT/tests/e2e/traffic.bash"

instance_url() { echo "https://127.0.0.1:$(port "$1")"; }
instance_ops() { echo "http://127.0.0.1:$(port "$1-ops")"; }
instance_log() { cat "$CLUSTER/$1.log"; }
signal() { kill "-$1" "$(<"$CLUSTER/$2.pid")"; }

# start_instances_cluster [APISERVER-FLAG...]
start_instances_cluster() {
    local name
    for name in a b; do
        issue_certificate "user-$name" "/CN=$name/O=instances" extendedKeyUsage=clientAuth
        write_kubeconfig "$name" "{client-certificate: user-$name.crt, client-key: user-$name.key}"
        port "$name" && port "$name-ops"
    done >/dev/null
    start_control_plane "$@"
    kubectl create clusterrolebinding instances --clusterrole sliceward --group instances
    gpu_node whole whole | create
}

# grant ROLE CREATE-CLUSTERROLE-FLAG...
grant() {
    kubectl create clusterrole "$@"
    kubectl create clusterrolebinding "$1" --clusterrole "$1" --group instances
}

# launch_instance NAME FLAG...: does not wait for it.
launch_instance() {
    start "$1" "$SLICEWARD" serve --kubeconfig "$CLUSTER/$1.kubeconfig" \
        --listen "127.0.0.1:$(port "$1")" --ops-listen "127.0.0.1:$(port "$1-ops")" "${@:2}"
}

wait_for_instances() {
    local name
    for name; do
        wait_until_up "$name" "$(instance_ops "$name")/readyz"
    done
}

# Leaks are reported at exit.
stop_instances() {
    local name
    for name in a b; do
        ! is_running "$name" || signal CONT "$name"
        stop "$name" TERM || return
    done
    sanitizers_are_quiet
}

# instance_metric NAME SERIES: prints nothing if there is no such series.
instance_metric() { curl -fsS "$(instance_ops "$1")/metrics" | awk -v series="$2" '$1 == series { print $2 }'; }

leads() { prints 1 instance_metric "$1" sliceward_leader; }
has_twin() { mentions '"hardware":' api_get "/apis/sliceward.io/v1alpha1/nodetwins/$1"; }

# webhook_config Validating|Mutating CA-BUNDLE INSTANCE...: every pod must pass each of the instances.
webhook_config() {
    local name urls=()
    for name in "${@:3}"; do
        urls+=("$(instance_url "$name")")
    done
    jq -n --arg kind "$1" --arg bundle "$2" --args '{
        apiVersion: "admissionregistration.k8s.io/v1", kind: ($kind + "WebhookConfiguration"),
        metadata: {name: "sliceward"},
        webhooks: $ARGS.positional | to_entries | map({
            name: "entry-\(.key).sliceward.io",
            clientConfig: {url: (.value + {Validating: "/validate", Mutating: "/mutate"}[$kind]), caBundle: $bundle},
            admissionReviewVersions: ["v1"], sideEffects: "NoneOnDryRun", failurePolicy: "Fail",
            rules: [{apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"]}]
        })
    }' "${urls[@]}"
}
