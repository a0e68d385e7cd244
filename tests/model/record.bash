# shellcheck shell=bash
# A control plane that records what happens to pods and nodes, and the oracle that judges the record.

# shellcheck source=scripts/lib/requests.sh
source "$ROOT/scripts/lib/requests.sh"

# oracle JQ-OPTION... FILTER: jq 1.6 parses times wrongly in a zone that has summer time.
oracle() { TZ=UTC jq -L "$ROOT/tests/model" "${@:1:$#-1}" "include \"record\"; include \"oracle\"; ${*: -1}"; }

# Also starts the controllers and the kubelet's stand-in.
start_recorded_cluster() {
    local name
    cluster_create
    cat >"$CLUSTER/audit.yaml" <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - {level: RequestResponse, verbs: [create], resources: [{resources: [pods, pods/binding]}]}
  - {level: RequestResponse, verbs: [create, patch, delete], resources: [{resources: [nodes, nodes/status]}], users: [admin]}
  - {level: Metadata, verbs: [create, update, patch, delete], userGroups: ["system:serviceaccounts"]}
YAML
    start_control_plane --audit-policy-file "$CLUSTER/audit.yaml" --audit-log-path "$CLUSTER/audit.log" --audit-log-maxsize 100000
    kubectl delete clusterrole,clusterrolebinding sliceward >/dev/null
    # Without resourceVersion=0, the API server ends the watch after 3 seconds unless a pod has changed.
    start watch curl -sS --no-buffer --cacert "$CLUSTER/ca.crt" --oauth2-bearer "$(<"$CLUSTER/admin.token")" -o "$CLUSTER/pods.watch" \
        "https://127.0.0.1:$(port apiserver)/api/v1/pods?watch=1&resourceVersion=0&timeoutSeconds=864000&fieldSelector=metadata.namespace!=sliceward"
    touch "$CLUSTER/pods.watch"
    for name in sliceward prod team-a team-b dev; do
        echo "{\"apiVersion\": \"v1\", \"kind\": \"Namespace\", \"metadata\": {\"name\": \"$name\"}}"
        record_cap "$name" none 0
    done | kubectl create -f - >/dev/null
    start_kubelet_stand_in
    start_controllers
}

# record_cap NAMESPACE CAP|none FROM: call it once every instance has the cap.
record_cap() {
    echo "{\"type\": \"cap\", \"namespace\": \"$1\", \"cap\": ${2/none/null}, \"from\": ${3/,/.}, \"until\": ${EPOCHREALTIME/,/.}}" >>"$CLUSTER/caps.json"
}

# The facts about what exists now.
snapshot() {
    cat "$CLUSTER/caps.json"
    { api_get /api/v1/nodes && api_get /api/v1/pods; } |
        oracle -cs '(.[0].items[] | {type: "node", name: .metadata.name, state: node_state}), (.[1].items[] | pod)'
}

# The facts about the whole run. The last line of either log may be half written.
record() {
    cat "$CLUSTER/caps.json"
    oracle -cR 'fromjson? | select(.user.username == "admin" or .objectRef.resource == "pods") | from_audit' <"$CLUSTER/audit.log"
    oracle -cR 'fromjson? | from_watch' <"$CLUSTER/pods.watch"
}

has_complete_verdict() {
    record | oracle -s judge_history >"$CLUSTER/verdict.json" && ! grep 'incomplete record' "$CLUSTER/verdict.json"
}

# Writes $CLUSTER/verdict.json, once the watch and the audit log agree on which pods were bound.
judge() { wait_for "a complete record" has_complete_verdict; }

violations() { jq -r '.violations[]' "$CLUSTER/verdict.json"; }

# Prints the writes of the chart's accounts that the API server forbade.
forbidden_writes() {
    audit_events 'select(.responseStatus.code == 403 and .user.username != "admin" and .objectRef.subresource != "binding")
        | [.user.username, .verb, .requestURI, .responseStatus.message]'
}

# keep_records NAME: copies the logs and the record to $RECORDS/NAME, if RECORDS is set.
keep_records() {
    [[ ${RECORDS:-} ]] || return 0
    mkdir -p "$RECORDS/$1"
    cp "$CLUSTER"/*.log "$CLUSTER/pods.watch" "$RECORDS/$1"
    record >"$RECORDS/$1/facts.json"
    echo "The logs and the record are in $RECORDS/$1."
}
