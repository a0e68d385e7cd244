# shellcheck shell=bash
# A real control plane on loopback, for the demo and the end-to-end tests. All of its state is in
# the folder $CLUSTER; $SLICEWARD is the binary to run.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/lib/common.sh
source "$ROOT/scripts/lib/common.sh"
# shellcheck source=scripts/lib/tools.sh
source "$ROOT/scripts/lib/tools.sh"
# shellcheck source=scripts/lib/objects.sh
source "$ROOT/scripts/lib/objects.sh"

# A proxy in the environment must not come between us and loopback.
export no_proxy=127.0.0.1${no_proxy:+,$no_proxy}

# port NAME: a free port, the same each time for a name. It lies below the ephemeral range, where
# no outgoing connection can take it first.
port() {
    local file=$CLUSTER/$1.port lowest_ephemeral candidate
    while [[ ! -e $file ]]; do
        read -r lowest_ephemeral _ </proc/sys/net/ipv4/ip_local_port_range
        ((lowest_ephemeral > 12000)) || lowest_ephemeral=32768
        candidate=$((10300 + SRANDOM % (lowest_ephemeral - 10300)))
        if ! grep -qs ":$(printf %04X "$candidate") " /proc/net/tcp /proc/net/tcp6 &&
            ! grep -qsx "$candidate" "${CLUSTER%/*}"/sliceward.*/*.port; then
            # A background command may ask at the same time as its parent. The first link wins.
            echo "$candidate" >"$file.$BASHPID"
            ln "$file.$BASHPID" "$file" 2>/dev/null || [[ -e $file ]] || die "cannot write $file"
            rm "$file.$BASHPID"
        fi
    done
    cat "$file"
}

# start NAME COMMAND...: runs a server in the background, with its log in $CLUSTER/NAME.log.
start() {
    local name=$1
    shift
    setsid "$@" </dev/null >>"$CLUSTER/$name.log" 2>&1 3>&- 4>&- &
    echo $! >"$CLUSTER/$name.pid"
    disown
}

# Every server has $CLUSTER on its command line, which tells it from a later owner of its pid.
is_running() {
    [[ -e $CLUSTER/$1.pid ]] && grep -qsF "$CLUSTER" "/proc/$(<"$CLUSTER/$1.pid")/cmdline"
}

has_stopped() { ! is_running "$1"; }

# A process loses its command line before its last thread has closed its sockets.
has_exited() { ! grep -qs '^State:.[^Z]' "/proc/$(<"$CLUSTER/$1.pid")"/task/*/status; }

# stop NAME [SIGNAL]
stop() {
    if is_running "$1"; then
        kill "-${2:-KILL}" "$(<"$CLUSTER/$1.pid")"
        wait_for "$1 to stop" has_exited "$1"
    fi
}

# wait_until_up NAME URL [CURL-ARGUMENT...]
wait_until_up() {
    local name=$1 url=$2 deadline=$((SECONDS + 90))
    shift 2
    until curl -fsS --max-time 5 --cacert "$CLUSTER/ca.crt" "$@" "$url" >/dev/null 2>&1; do
        if ! kill -0 "$(<"$CLUSTER/$name.pid")" 2>/dev/null || ((SECONDS > deadline)); then
            tail -n 20 "$CLUSTER/$name.log" >&2
            say "$name did not come up; its last lines are above"
            return 1
        fi
        sleep 0.1
    done
}

kubectl() { "$CLUSTER/bin/kubectl" --kubeconfig "$CLUSTER/admin.kubeconfig" --cache-dir "$CLUSTER/cache" "$@"; }

# issue_certificate NAME SUBJECT EXTENSION...
issue_certificate() {
    local name=$1 subject=$2 extension options=()
    shift 2
    for extension in basicConstraints=critical,CA:FALSE "$@"; do
        options+=(-addext "$extension")
    done
    openssl req -x509 -days "${CERTIFICATE_DAYS:-30}" -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj "$subject" \
        -CA "$CLUSTER/ca.crt" -CAkey "$CLUSTER/ca.key" "${options[@]}" \
        -keyout "$CLUSTER/$name.key" -out "$CLUSTER/$name.crt" 2>/dev/null
}

# write_kubeconfig NAME USER-AS-JSON
write_kubeconfig() {
    cat >"$CLUSTER/$1.kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local, user: $1}}]
clusters:
  - name: local
    cluster: {server: "https://127.0.0.1:$(port apiserver)", certificate-authority: ca.crt}
users: [{name: $1, user: $2}]
YAML
}

# Makes $CLUSTER, with its tools, certificates and credentials. Nothing is started yet.
cluster_create() {
    local tool path user
    CLUSTER=$(mktemp -d "${TMPDIR:-/tmp}/sliceward.XXXXXX")
    export CLUSTER
    mkdir "$CLUSTER/bin"
    for tool in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl prometheus promtool; do
        path=$(find_tool "$tool") || die "$tool is missing; scripts/setup.sh test installs it"
        ln -s "$(realpath "$path")" "$CLUSTER/bin/$tool"
    done

    openssl req -x509 -days 30 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=local-ca \
        -keyout "$CLUSTER/ca.key" -out "$CLUSTER/ca.crt" 2>/dev/null
    issue_certificate server /CN=local subjectAltName=IP:127.0.0.1,DNS:api.local.test extendedKeyUsage=serverAuth
    openssl ecparam -name prime256v1 -genkey -noout -out "$CLUSTER/accounts.key"

    for user in admin sliceward; do
        openssl rand -hex 16 >"$CLUSTER/$user.token"
        write_kubeconfig "$user" "{tokenFile: $user.token}"
    done
    printf '%s\n' "$(<"$CLUSTER/admin.token"),admin,1,system:masters" \
        "$(<"$CLUSTER/sliceward.token"),sliceward,2" >"$CLUSTER/tokens.csv"
}

start_apiserver() {
    start apiserver "$CLUSTER/bin/kube-apiserver" --etcd-servers "http://127.0.0.1:$(port etcd)" \
        --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$(port apiserver)" \
        --tls-cert-file "$CLUSTER/server.crt" --tls-private-key-file "$CLUSTER/server.key" \
        --client-ca-file "$CLUSTER/ca.crt" --token-auth-file "$CLUSTER/tokens.csv" --authorization-mode RBAC \
        --service-account-issuer https://127.0.0.1 --service-account-key-file "$CLUSTER/accounts.key" \
        --service-account-signing-key-file "$CLUSTER/accounts.key" --service-cluster-ip-range 10.0.0.0/24 \
        --endpoint-reconciler-type none --enable-aggregator-routing=true --allow-privileged=true \
        --disable-admission-plugins ServiceAccount,TaintNodesByCondition "$@"
    wait_until_up apiserver "https://127.0.0.1:$(port apiserver)/readyz" \
        -H "Authorization: Bearer $(<"$CLUSTER/admin.token")"
}

# start_control_plane [APISERVER-FLAG...]: sliceward's user gets the example ClusterRole, no more.
# shellcheck disable=SC2120
start_control_plane() {
    local clients peers
    clients=http://127.0.0.1:$(port etcd) peers=http://127.0.0.1:$(port etcd-peer)
    # etcd 3.4 refuses to start on Arm unless told that it is there.
    [[ $(uname -m) != aarch64 ]] || export ETCD_UNSUPPORTED_ARCH=arm64
    start etcd "$CLUSTER/bin/etcd" --data-dir "$CLUSTER/etcd" \
        --listen-client-urls "$clients" --advertise-client-urls "$clients" --listen-peer-urls "$peers" \
        --initial-advertise-peer-urls "$peers" --initial-cluster "default=$peers"
    wait_until_up etcd "$clients/health"
    start_apiserver "$@"
    kubectl create -f "$ROOT/manifests/examples/clusterrole.yaml" >/dev/null
    kubectl create clusterrolebinding sliceward --clusterrole sliceward --user sliceward >/dev/null
}

install_crds() {
    kubectl apply -f "$ROOT/manifests/crds" >/dev/null
    wait_for "the CRDs" kubectl get nts,wp -A
}

# load_telemetry: reads series as OpenMetrics, for Prometheus to find when it starts.
load_telemetry() {
    { cat && echo '# EOF'; } >"$CLUSTER/telemetry.txt"
    "$CLUSTER/bin/promtool" tsdb create-blocks-from openmetrics --max-block-duration 720h \
        "$CLUSTER/telemetry.txt" "$CLUSTER/tsdb" >>"$CLUSTER/promtool.log" 2>&1 ||
        { cat "$CLUSTER/promtool.log" >&2 && return 1; }
}

prometheus_url() { echo "http://127.0.0.1:$(port prometheus)"; }

# start_prometheus [FLAG...]: it scrapes nothing, unless $PROMETHEUS_CONFIG says so.
# shellcheck disable=SC2120
start_prometheus() {
    echo "${PROMETHEUS_CONFIG:-{\}}" >"$CLUSTER/prometheus.yaml"
    start prometheus "$CLUSTER/bin/prometheus" --config.file "$CLUSTER/prometheus.yaml" \
        --storage.tsdb.path "$CLUSTER/tsdb" --web.listen-address "127.0.0.1:$(port prometheus)" "$@"
    wait_until_up prometheus "$(prometheus_url)/-/ready"
}

victoria_metrics_url() { echo "http://127.0.0.1:$(port victoria-metrics)"; }

# start_victoria_metrics [FLAG...]: it gets the series that load_telemetry has read.
start_victoria_metrics() {
    local path
    path=$(find_tool victoria-metrics) || die "victoria-metrics is missing; scripts/setup.sh test installs it"
    start victoria-metrics "$path" -storageDataPath "$CLUSTER/victoria-metrics" \
        -httpListenAddr "127.0.0.1:$(port victoria-metrics)" "$@"
    wait_until_up victoria-metrics "$(victoria_metrics_url)/health"
    sed '/^#/d; s/$/000/' "$CLUSTER/telemetry.txt" | curl -fsS --data-binary @- "$(victoria_metrics_url)/api/v1/import/prometheus"
}

sliceward_url() { echo "https://127.0.0.1:$(port sliceward)"; }
ops_url() { echo "http://127.0.0.1:$(port sliceward-ops)"; }

# launch_sliceward FLAG...: does not wait for it to be ready.
launch_sliceward() {
    start sliceward "$SLICEWARD" serve --listen "127.0.0.1:$(port sliceward)" \
        --ops-listen "127.0.0.1:$(port sliceward-ops)" \
        --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key" "$@"
    wait_until_up sliceward "$(ops_url)/healthz"
}

# start_sliceward [FLAG...]
start_sliceward() {
    launch_sliceward --kubeconfig "$CLUSTER/sliceward.kubeconfig" "$@"
    wait_until_up sliceward "$(ops_url)/readyz"
}

# register_webhook NAME: one of the webhook files in manifests/examples.
register_webhook() {
    sed -e "s|SLICEWARD_URL|$(sliceward_url)|" -e "s|SLICEWARD_CA|$(base64 -w0 "$CLUSTER/ca.crt")|" \
        "$ROOT/manifests/examples/$1.yaml" | kubectl apply -f - >/dev/null
}

is_validating() {
    local output
    output=$(RESOURCE=nvidia.com/gpu.shared gpu_pod default probe 2 | kubectl create --dry-run=server -f - 2>&1)
    [[ $output == *multi-replica* ]]
}

enable_validation() {
    register_webhook validating-webhook
    wait_for "the API server to call sliceward" is_validating
}

# start_scheduler [names|nodes]: with an argument it calls sliceward, sending node names or whole
# nodes. The extender is not ignorable here, so that a fault shows. SCHEDULER_GATES has its feature gates.
start_scheduler() {
    cat >"$CLUSTER/scheduler.yaml" <<YAML
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: "$CLUSTER/admin.kubeconfig", qps: 500, burst: 500}
leaderElection: {leaderElect: false}
percentageOfNodesToScore: 100
YAML
    [[ -z ${1:-} ]] || cat >>"$CLUSTER/scheduler.yaml" <<YAML
extenders:
  - urlPrefix: $(sliceward_url)
    filterVerb: filter
    preemptVerb: preempt
    prioritizeVerb: prioritize
    weight: 10
    nodeCacheCapable: $([[ $1 == names ]] && echo true || echo false)
    enableHTTPS: true
    tlsConfig: {caFile: "$CLUSTER/ca.crt"}
YAML
    start scheduler "$CLUSTER/bin/kube-scheduler" --config "$CLUSTER/scheduler.yaml" --secure-port 0 --feature-gates "${SCHEDULER_GATES:-}"
}

# start_shipped_scheduler: with manifests/examples/scheduler.yaml, and only its places changed.
start_shipped_scheduler() {
    issue_certificate client /CN=kube-scheduler extendedKeyUsage=clientAuth
    sed -e "s|SLICEWARD_URL|$(sliceward_url)|" -e "s|/etc/kubernetes/sliceward|$CLUSTER|" \
        -e "s|/etc/kubernetes/scheduler.conf|$CLUSTER/admin.kubeconfig|" -e 's|sliceward.sliceward.svc|api.local.test|' \
        "$ROOT/manifests/examples/scheduler.yaml" >"$CLUSTER/scheduler.yaml"
    start scheduler "$CLUSTER/bin/kube-scheduler" --config "$CLUSTER/scheduler.yaml" --secure-port 0 --feature-gates "${SCHEDULER_GATES:-}" --leader-elect=false
}

# start_controllers [FLAG...]: those that make and remove pods. The node lifecycle controller is left
# out, because it would taint every node for its missing kubelet.
# shellcheck disable=SC2120
start_controllers() {
    local controllers=deployment,replicaset,daemonset,job,statefulset,garbagecollector,podgc,resourcequota
    ! serves_dra || controllers+=,resource-claim-controller
    start controllers "$CLUSTER/bin/kube-controller-manager" --kubeconfig "$CLUSTER/admin.kubeconfig" \
        --controllers "$controllers" --leader-elect=false --kube-api-qps 500 --kube-api-burst 500 \
        --bind-address 127.0.0.1 --secure-port "$(port controllers)" \
        --tls-cert-file "$CLUSTER/server.crt" --tls-private-key-file "$CLUSTER/server.key" "$@"
    wait_until_up controllers "https://127.0.0.1:$(port controllers)/healthz"
}

# Makes bound pods Running and Ready, and removes deleted ones. `stop kubelet` ends it.
start_kubelet_stand_in() {
    start kubelet "$ROOT/scripts/kubelet-stand-in.sh" "https://127.0.0.1:$(port apiserver)" \
        "$CLUSTER/ca.crt" "$CLUSTER/admin.token"
}

# node_of NAMESPACE POD: fails while the pod has none.
node_of() { kubectl -n "$1" get pod "$2" -o 'jsonpath={.spec.nodeName}' | grep .; }

cluster_destroy() {
    local file
    for file in "$CLUSTER"/*.pid; do
        stop "$(basename "$file" .pid)"
    done
    rm -rf "$CLUSTER"
}
