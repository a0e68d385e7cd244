# shellcheck shell=bash
# Rounds of HTTP requests for the soak and the fault tests. A round is prepared once, as a config
# for curl, and then costs one process each time that it is sent. Needs cluster.sh.

# request STATUS METHOD URL [BODY]: prints one request of a round. A URL that is only a path is the
# API server's. ROUND, in the URL or the body, stands for the round's number.
request() {
    local url=$3
    [[ $url != /* ]] || url=https://127.0.0.1:$(port apiserver)$url
    jq -rn --arg status "$1" --arg method "$2" --arg url "$url" --argjson body "${4:-null}" \
        --arg ca "$CLUSTER/ca.crt" --arg token "$(<"$CLUSTER/admin.token")" '
        "next", "max-time = 60", "header = \"Content-Type: application/json\"",
        ({request: $method, url: $url, cacert: $ca, "oauth2-bearer": $token, data: (($body | values | tojson) // null),
          "write-out": "\nstatus %{http_code} expected \($status) \($method) %{url} \($body.metadata.name // "") %{errormsg}\n"}
         | to_entries[] | select(.value) | "\(.key) = \(.value | tojson)")'
}

# send_round ROUND NUMBER: prints each reply's body, and after it a line of this form:
#   status 403 expected 201 POST URL NAME
send_round() { sed "1d; s/ROUND/$2/g" <<<"$1" | curl --silent --config - || true; }

# surprises: reads what send_round printed, and keeps a line for each status that was not expected.
surprises() {
    awk '$1 == "status" { sent++; if ($2 != $4) print $0, body; body = ""; next }
        { body = body $0 }
        END { if (!sent) print "no request was sent", body }'
}

# api_get PATH: for polling, where kubectl would cost ten times as much.
api_get() { curl -fsS --cacert "$CLUSTER/ca.crt" --oauth2-bearer "$(<"$CLUSTER/admin.token")" "https://127.0.0.1:$(port apiserver)$1"; }

# review OBJECT: an AdmissionReview for its creation.
review() {
    jq '{apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request: {
        uid: "review", operation: "CREATE", kind: {group: "", version: "v1", kind: "Pod"},
        resource: {group: "", version: "v1", resource: "pods"},
        namespace: .metadata.namespace, name: .metadata.name, userInfo: {username: "admin"}, object: .}}' <<<"$1"
}

# unchecked_requests: how many the API server let pass because it could not call a webhook.
unchecked_requests() {
    api_get /metrics | awk '/^apiserver_admission_webhook_fail_open_count/ { sum += $NF } END { print sum + 0 }'
}
