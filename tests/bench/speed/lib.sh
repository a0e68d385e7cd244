# shellcheck shell=bash
# What the rows share: servers, measuring, and printing a ratio beside its target. Each row runs in
# a $CLUSTER of its own. $SPEED is the tool built from this folder, and $RELEASED the last release.

# shellcheck source=scripts/lib/cluster.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/lib/cluster.sh"

: "${ROUNDS:=5}" "${SCALE:=100}" "${ROUND_SECONDS:=2}" "${WAIT_SECONDS:=300}"

# run_rows [ROW...]: runs each from rows/ in the working directory. The default is all of $ALL_ROWS.
run_rows() {
    local row row_started
    (($# > 0)) || set -- "${ALL_ROWS[@]}"
    for row; do
        [[ " ${ALL_ROWS[*]} " == *" $row "* ]] || die "there is no row \"$row\"; choose from: ${ALL_ROWS[*]}"
    done

    CLUSTER=
    trap 'trap "" INT TERM HUP; [[ -z $CLUSTER ]] || cluster_destroy' EXIT

    echo "$(nproc) cores,$(grep -m1 'model name' /proc/cpuinfo | cut -d: -f2); load average $(cut -d' ' -f1 /proc/loadavg)."
    echo "Each figure is the median of its rounds, and each ratio the median of the rounds' ratios."
    for row; do
        row_started=$SECONDS
        cluster_create
        # shellcheck source=/dev/null
        source "rows/$row.sh"
        cluster_destroy
        CLUSTER=
        echo "  ($((SECONDS - row_started)) s)"
    done
}

# scaled COUNT: SCALE per cent of it.
scaled() { echo $((($1 * SCALE + 99) / 100)); }

rounds() { seq "$ROUNDS"; }

heading() { printf '\n%s\n' "$@" | sed '3,${/^$/d;s/^/  /}'; }

# record NAME VALUE: one round's figure. A failed measurement would otherwise count as 0.
record() {
    [[ $2 =~ ^-?[0-9] ]] || die "the figure $1 is \"$2\", which is not a number"
    echo "$2" >>"$CLUSTER/$1.figures"
}

calculate() { awk "BEGIN { printf \"%.6f\n\", $1 }"; }

median() { sort -g | awk '{ at[NR] = $1 } END { print (at[int((NR + 1) / 2)] + at[int(NR / 2) + 1]) / 2 }'; }

# judge VALUE [TARGET]: TARGET is a comparison, such as "<= 0.5".
judge() { [[ -z ${2:-} ]] || awk "BEGIN { printf \"   target $2: %s\", ($1 $2) ? \"met\" : \"MISSED\" }"; }

# figure LABEL NAME UNIT [TARGET]
figure() {
    local value
    value=$(median <"$CLUSTER/$2.figures")
    printf '  %-52s %12.2f %-7s%s\n' "$1" "$value" "$3" "$(judge "$value" "${4:-}")"
}

# ratio LABEL NUMERATOR DENOMINATOR [TARGET]: shows the least and the greatest round too.
ratio() {
    local all value
    all=$(paste "$CLUSTER/$2.figures" "$CLUSTER/$3.figures" | awk '{ print $1 / $2 }' | sort -g)
    value=$(median <<<"$all")
    printf '  %-52s %12.3f x (%.3g to %.3g)%s\n' "$1" "$value" "${all%%$'\n'*}" "${all##*$'\n'}" \
        "$(judge "$value" "${4:-}")"
}

pid_of() { cat "$CLUSTER/$1.pid"; }

# cpu_seconds SERVER [THREAD-NAME]
cpu_seconds() {
    local task name spent total=0 threads=0
    for task in "/proc/$(pid_of "$1")"/task/*; do
        { read -r name <"$task/comm" && read -r spent _ <"$task/schedstat"; } 2>/dev/null || continue
        [[ $name == "${2:-$name}" ]] || continue
        total=$((total + spent))
        threads=$((threads + 1))
    done
    ((threads > 0)) || die "$1 has no thread${2:+ named $2}"
    calculate "$total / 1e9"
}

# peak_mb SERVER: the most that it has had resident.
peak_mb() { awk '/^VmHWM/ { print $2 * 1024 / 1e6 }' "/proc/$(pid_of "$1")/status"; }

# load CONNECTIONS SECONDS EXPECTED-TEXT: see load.c.
load() { "$SPEED" load "$CLUSTER/ca.crt" "$@"; }

as_admin() { TOKEN=$(<"$CLUSTER/admin.token") "$@"; }

url_of() { echo "https://127.0.0.1:$(port "$1")"; }

# review_request URL: the peers' review, which asks for two replicas of a time-sliced GPU.
review_request() { echo "review $1 $(<peers/admission-review.json)"; }

# unbound_pod COUNT [JQ-FILTER]: that review's pod as its author sent it, asking for COUNT GPUs.
unbound_pod() {
    jq -c --arg count "$1" '.request.object | del(.status, .metadata["name", "namespace", "uid"])
        | .spec.containers[0].resources[]["nvidia.com/gpu"] = $count | '"${2:-.}" peers/admission-review.json
}

# serve NAME FLAG...: starts a sliceward, and does not wait for it.
serve() {
    : >"$CLUSTER/$1.log"
    start "$1" "$SLICEWARD" serve --listen "127.0.0.1:$(port "$1")" --ops-listen "127.0.0.1:$(port "$1-ops")" \
        --tls-cert "$CLUSTER/server.crt" --tls-key "$CLUSTER/server.key" "${@:2}"
}

# as_release COMMAND...: any sliceward that the command starts is the last release.
as_release() { SLICEWARD=$RELEASED "$@"; }

# await SERVER WHAT COMMAND...: as wait_for, but gives up if the server dies.
await() {
    local deadline=$((SECONDS + WAIT_SECONDS))
    until "${@:3}" >/dev/null 2>&1; do
        if ! kill -0 "$(pid_of "$1")" 2>/dev/null || ((SECONDS > deadline)); then
            tail -n 20 "$CLUSTER/$1.log" >&2
            die "gave up waiting for $2; the last lines of $1 are above"
        fi
        sleep 0.05
    done
}

await_ready() { await "$1" "$1 to sync" curl -fsS "http://127.0.0.1:$(port "$1-ops")/readyz"; }

await_history() { await "$1" "$1 to read its history" grep -q 'read [1-9][0-9]* DCGM series' "$CLUSTER/$1.log"; }

start_opa() {
    local opa
    opa=$(find_tool opa) || die "opa is missing; scripts/setup.sh speed installs it"
    start opa "$opa" run --server --skip-version-check --log-level error --addr "127.0.0.1:$(port opa)" \
        --tls-cert-file "$CLUSTER/server.crt" --tls-private-key-file "$CLUSTER/server.key" \
        peers/gpu-sharing.rego peers/gpu-sharing-data.json
    wait_until_up opa "$(url_of opa)/health"
}

start_bare() {
    start bare "$SPEED" bare "$(port bare)" "$CLUSTER/server.crt" "$CLUSTER/server.key"
    wait_until_up bare "$(url_of bare)"
}

stand_in_url() { echo "http://127.0.0.1:$(port "$1-stand-in")"; }

write_stand_in_kubeconfig() {
    jq -n --arg url "$(stand_in_url "$1")" '{"current-context": "it", users: [{name: "it", user: {}}],
        contexts: [{name: "it", context: {cluster: "it", user: "it"}}],
        clusters: [{name: "it", cluster: {server: $url}}]}' >"$CLUSTER/$1.kubeconfig"
}

# start_stand_in NAME NODES PODS [WAITING-PODS]
start_stand_in() {
    ln -sf "$SPEED" "$CLUSTER/bin/speed" # `stop` knows a server by $CLUSTER in its command line
    start "$1-stand-in" "$CLUSTER/bin/speed" stand-in "$(port "$1-stand-in")" "$2" "$3" "${4:-0}"
    write_stand_in_kubeconfig "$1"
    wait_until_up "$1-stand-in" "$(stand_in_url "$1")/watching"
}

is_watching() { [[ $(curl -fsS "$(stand_in_url "$1")/watching") == 1 ]]; }

# start_on_stand_in NAME [WINDOW]: starts a sliceward on the stand-in of that name, with that much
# telemetry.
start_on_stand_in() {
    local flags=(--kubeconfig "$CLUSTER/$1.kubeconfig")
    if [[ -n ${2:-} ]]; then
        echo "engine: {window: $2}" >"$CLUSTER/$1.yaml"
        flags+=(--config "$CLUSTER/$1.yaml" --prometheus-url "$(stand_in_url "$1")")
    fi
    serve "$1" "${flags[@]}"
}

# serve_stand_in NAME [WINDOW]: also waits until it has read everything.
serve_stand_in() {
    start_on_stand_in "$@"
    await_ready "$1"
    [[ -z ${2:-} ]] || await_history "$1"
    await_idle "$1" advisor
}

# is_idle SERVER THREAD-NAME: it has stopped working, and is not just waiting for a core.
is_idle() {
    local before
    before=$(cpu_seconds "$@")
    sleep 0.25
    ! grep -qs "($2) R" "/proc/$(pid_of "$1")"/task/*/stat && ! has_worked "$@" "$before" 0.005
}

# has_worked SERVER THREAD-NAME CPU-SECONDS-BEFORE CPU-SECONDS
has_worked() { awk "BEGIN { exit !($(cpu_seconds "$1" "$2") - $3 >= $4) }"; }

await_idle() {
    cpu_seconds "$@" >/dev/null # This ends the run at once if there is no such thread.
    await "$1" "the $2 of $1 to rest" is_idle "$@"
}

# await_new_advice NAME CPU-SECONDS: the engine pauses between runs, so this waits until it has
# worked half as long as a whole run takes, and then until it rests.
await_new_advice() {
    await "$1" "new advice" has_worked "$1" advisor "$(cpu_seconds "$1" advisor)" "$(calculate "$2 / 2")"
    await_idle "$1" advisor
}

# relist NAME N: one object in N has changed.
relist() {
    curl -fsS "$(stand_in_url "$1")/relist/$2"
    await "$1" "$1 to list again" is_watching "$1"
}

# create_fleet NODES PODS: starts a real control plane, and fills it.
create_fleet() {
    local kind
    start_control_plane
    for kind in namespaces nodes pods; do
        [[ $kind != pods || $2 != 0 ]] || continue
        "$SPEED" requests "$(url_of apiserver)" "$1" "$2" "$kind" | as_admin load 16 0 '"uid"' >/dev/null
    done
}

# serve_follower [FLAG...]: a sliceward on the real control plane that does not hold the lease, so
# that what it would publish does not load the API server.
serve_follower() {
    kubectl apply -f - >/dev/null <<<'{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
        "metadata": {"namespace": "default", "name": "held"},
        "spec": {"holderIdentity": "another", "leaseDurationSeconds": 86400}}'
    serve sliceward --kubeconfig "$CLUSTER/admin.kubeconfig" --lease default/held "$@"
    await_ready sliceward
}
