# shellcheck shell=bash
# A review in a capped namespace, and the same with ten times the nodes and waiting pods.

nodes=$(scaled 500) waiting=$(scaled 200)
placed=$((nodes * 8))
heading "cap: reviews in a capped namespace, with $nodes nodes and $waiting waiting pods and with ten times as many" \
    "Both clusters are from the generated stand-in, and have the same $placed placed GPU pods." \
    "One request is sent at a time, over TLS. Reservations are in memory, not in a Lease."

# start_capped SIZE FACTOR
start_capped() {
    start_stand_in "$1" $((nodes * $2)) "$placed" $((waiting * $2))
    set_cap "$1" 1000
    serve "$1" --kubeconfig "$CLUSTER/$1.kubeconfig" --config "$CLUSTER/$1.yaml"
    await_ready "$1"
    await_idle "$1" advisor
}

# set_cap SIZE CAP
set_cap() {
    echo "namespaces: {research: {replicaCap: $2}}" >"$CLUSTER/$1.new"
    mv "$CLUSTER/$1.new" "$CLUSTER/$1.yaml"
}

# new_pod SIZE ROUTE
new_pod() {
    echo "$2-$1 $(url_of "$1")/$2 $(jq -c --argjson pod "$(unbound_pod 1)" '.request.object = $pod' peers/admission-review.json)"
}

# binding SIZE LABEL: of the first waiting pod to the first node, which is time-sliced.
binding() {
    printf '%s ' "$2-$1" "$(url_of "$1")/validate"
    curl -fsS "$(stand_in_url "$1")/api/v1/pods?limit=1&continue=$placed" | jq -c '{request: {
        uid: "review", kind: {kind: "Binding"}, namespace: "research", operation: "CREATE",
        object: {metadata: .items[0].metadata | {name, uid}, target: {name: "gpu-00000.region-1.internal"}}}}'
}

# measure NAME EXPECTED-TEXT
measure() {
    local result label p50
    for _ in $(rounds); do
        result=$(load 1 "$ROUND_SECONDS" "$2" <"$CLUSTER/$1.requests")
        while read -r label _ p50 _; do
            record "$label" "$p50"
        done <<<"$result"
    done
}

is_refused() { grep "^refused-$1 " "$CLUSTER/refused.requests" | load 1 0 replica-cap:; }

start_capped usual 1
start_capped large 10
for size in usual large; do
    new_pod $size mutate >>"$CLUSTER/mutate.requests"
    new_pod $size validate >>"$CLUSTER/validate.requests"
    binding $size bound >>"$CLUSTER/bound.requests"
    binding $size refused >>"$CLUSTER/refused.requests"
done

measure mutate '"patch":'
measure validate '"allowed":true'
measure bound '"allowed":true'
for size in usual large; do
    set_cap $size 1
    await $size "$size to load the lower cap" is_refused $size
    await_idle $size advisor
done
measure refused replica-cap:

declare -A subjects=([mutate]="a new pod's /mutate" [validate]="a new pod's /validate" [bound]="an allowed binding" [refused]="a refused binding")
for name in mutate validate bound refused; do
    figure "${subjects[$name]}: median" $name-usual us
    figure "${subjects[$name]}, ten times as large: median" $name-large us
    ratio "${subjects[$name]}: large / usual" $name-large $name-usual "<= 1.2"
done
