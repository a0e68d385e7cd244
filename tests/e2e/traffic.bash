# shellcheck shell=bash
# Requests that flow through the API server while a test changes something.

# Creates pods as dry runs, 20 a second, until check_traffic. Each answer is a line of traffic.log.
start_traffic() {
    gpu_pod default traffic 1 >"$CLUSTER/traffic.json"
    : >"$CLUSTER/traffic.log"
    start traffic curl -sS --no-buffer --rate 20/s -w '%{stderr}status %{http_code}\n' -o "$CLUSTER/traffic.out" \
        --cacert "$CLUSTER/ca.crt" -H "Authorization: Bearer $(<"$CLUSTER/admin.token")" \
        -H 'Content-Type: application/json' -d "@$CLUSTER/traffic.json" \
        "https://127.0.0.1:$(port apiserver)/api/v1/namespaces/default/pods?dryRun=All&fieldManager=[1-100000]"
    more_traffic
}

traffic_count() { wc -l <"$CLUSTER/traffic.log"; }
traffic_has_passed() { (($(traffic_count) > $1)); }
more_traffic() { wait_for "more requests" traffic_has_passed $(($(traffic_count) + 5)); }

check_traffic() {
    more_traffic
    stop traffic
    equals "$(head -n -1 "$CLUSTER/traffic.log" | sort -u)" "status 201"
}
