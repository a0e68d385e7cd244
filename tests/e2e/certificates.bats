#!/usr/bin/env bats
# Two sliceward instances manage their own CA while requests flow through the real API server. The
# tests run in order.

load helper
load instances

setup_file() {
    cluster_create
    start_instances_cluster
    kubectl create secret generic tls
    grant read-secret --verb get --resource secrets --resource-name tls
    grant webhooks --verb get,update --resource-name sliceward \
        --resource validatingwebhookconfigurations,mutatingwebhookconfigurations
    webhook_config Validating "" a b | create
}

launch_both() {
    local name
    for name in a b; do
        launch_instance "$name" --tls-secret default/tls --tls-name 127.0.0.1 --tls-name sliceward.default.svc \
            --webhook-config sliceward --require-client-cert
    done
}

secret() { kubectl get secret tls -o json | jq -r --arg key "$1" '.data[$key] // "" | @base64d'; }
save_secret() { for key in ca.crt tls.crt client.crt client.key; do secret "$key" >"$CLUSTER/$1-$key"; done; }
bundles() { kubectl get "${1:-validating}webhookconfiguration" sliceward -o json | jq -r '[.webhooks[].clientConfig.caBundle // ""] | unique[] | @base64d'; }
bundles_match_the_secret() { same "$(bundles "$@")" "$(secret ca.crt)"; }
count_certificates() { grep -c 'BEGIN CERTIFICATE'; }
both_serve_the_secret() { for name in a b; do same "$(served_certificate "$name")" "$(secret tls.crt | openssl x509)" || return; done; }
ca_has_changed() { [[ $(secret ca.crt) == *BEGIN* && $(secret ca.crt) != "$(<"$CLUSTER/$1-ca.crt")" ]]; }
is_admitting() { gpu_pod default probe 1 | try && is_validating; }

# filter_status SAVED-CA [SAVED-CLIENT]
filter_status() {
    curl -s -o /dev/null -w '%{http_code}' --cacert "$CLUSTER/$1-ca.crt" \
        ${2:+--cert "$CLUSTER/$2-client.crt" --key "$CLUSTER/$2-client.key"} \
        -d "$(gpu_pod default a 1 '{Pod: ., NodeNames: ["whole"]}')" "$(instance_url a)/filter"
}

# Stores a CA and certificates that expire in a day.
store_nearly_expired() {
    local old=$CLUSTER/planted leaf new_key=(-days 1 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256)
    mkdir "$old"
    openssl req -x509 "${new_key[@]}" -subj /CN=old-ca -keyout "$old/ca.key" -out "$old/ca.crt" 2>/dev/null
    for leaf in tls:serverAuth client:clientAuth; do
        openssl req -x509 "${new_key[@]}" -subj /CN=old -CA "$old/ca.crt" -CAkey "$old/ca.key" \
            -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 -addext "extendedKeyUsage=${leaf#*:}" \
            -keyout "$old/${leaf%:*}.key" -out "$old/${leaf%:*}.crt" 2>/dev/null
    done
    kubectl create secret generic tls --from-file "$old" --dry-run=client -o json | kubectl replace -f -
}

# The scheduler reads these files only when it starts.
start_scheduler_with() {
    jq -n --arg files "$CLUSTER/$1" --arg kubeconfig "$CLUSTER/admin.kubeconfig" --arg url "$(instance_url a)" '{
        apiVersion: "kubescheduler.config.k8s.io/v1", kind: "KubeSchedulerConfiguration",
        clientConnection: {kubeconfig: $kubeconfig}, leaderElection: {leaderElect: false},
        extenders: [{urlPrefix: $url, filterVerb: "filter", enableHTTPS: true, nodeCacheCapable: true, tlsConfig: {
            caFile: ($files + "-ca.crt"), certFile: ($files + "-client.crt"), keyFile: ($files + "-client.key")}}]
    }' >"$CLUSTER/scheduler.json"
    start scheduler "$CLUSTER/bin/kube-scheduler" --config "$CLUSTER/scheduler.json" --secure-port 0
}

is_scheduled() {
    gpu_pod default "$1" 0 | create
    wait_for "the scheduler to place $1" node_of default "$1"
}

@test "without a certificate an instance is not ready, and says once what to grant" {
    launch_both
    wait_for "the advice" mentions "grant get and update on it" instance_log a
    wait_for "the advice" mentions "grant get and update on it" instance_log b
    equals "$(curl -s -w '%{http_code}' "$(instance_ops a)/readyz")" $'sliceward has no certificate yet\n503'
    # curl exits with 35 if it can connect, but the TLS handshake fails.
    run -35 curl -sk "$(instance_url a)/healthz"
}

@test "certificates that are due are served while they cannot be renewed" {
    store_nearly_expired
    save_secret old
    wait_for_instances a b
    both_serve_the_secret
    wait_for "the API server to call both" is_admitting
    equals "$(grep -c 'grant get and update on it' "$CLUSTER/a.log")" 1
}

@test "a renewal fails no request, and a scheduler that knows only the old CA carries on" {
    start_scheduler_with old
    is_scheduled before
    start_traffic
    grant write-secret --verb update --resource secrets --resource-name tls
    wait_for "a new CA" ca_has_changed old
    wait_for "the new certificate" both_serve_the_secret
    wait_for "caBundle" bundles_match_the_secret
    check_traffic

    equals "$(secret ca.crt | count_certificates)" 2
    contains "$(secret ca.crt)" "$(<"$CLUSTER/old-ca.crt")"
    secret ca.crt | openssl x509 -noout -checkend $((9 * 365 * 86400))
    equals "$(instance_metric a 'sliceward_certificate_expiry_timestamp_seconds{certificate="serving"}')" \
        "$(date -d "$(secret tls.crt | openssl x509 -noout -enddate | cut -d = -f 2)" +%s)"
    # The first pod closes the connection that was made with the old certificate.
    is_scheduled after
    is_scheduled after-again
    stop scheduler
}

@test "the extender takes old and new client certificates, and refuses a caller with none" {
    save_secret new
    equals "$(filter_status old old) $(filter_status old new) $(filter_status new new)" "200 200 200"
    equals "$(filter_status new)" 403
}

@test "an emptied Secret is filled again, and no request fails" {
    start_traffic
    kubectl patch secret tls --type merge -p '{"data": null}'
    wait_for "a new CA" ca_has_changed new
    wait_for "the new certificate" both_serve_the_secret
    check_traffic
    equals "$(secret ca.crt | count_certificates)" 1
    equals "$(filter_status old new)" 200
}

@test "an instance keeps its certificate until the API server trusts an unrelated new CA" {
    local before
    before=$(served_certificate a)
    save_secret third
    start_traffic
    # An instance that has just started remembers no CA with which to cross-sign the new one.
    kubectl patch validatingwebhookconfiguration sliceward --type json -p '[{"op": "remove", "path": "/webhooks/1"}]'
    kubectl delete clusterrolebinding write-secret webhooks
    wait_for "the permissions to go" mentions "cannot read validatingwebhookconfigurations" instance_log a
    stop b TERM
    kubectl patch secret tls --type merge -p '{"data": {"ca.crt": "", "ca.key": "cnViYmlzaA=="}}'
    kubectl create rolebinding write-secret --clusterrole write-secret --user b
    launch_instance b --tls-secret default/tls --tls-name 127.0.0.1 --tls-name sliceward.default.svc
    wait_for_instances b
    ca_has_changed third
    save_secret fourth
    wait_for "the first instance to read it" prints 200 filter_status third fourth
    equals "$(served_certificate a)" "$before"

    kubectl create clusterrolebinding webhooks --clusterrole webhooks --group instances
    wait_for "the new certificate" both_serve_the_secret
    check_traffic
    contains "$(bundles)" "$(<"$CLUSTER/third-ca.crt")"
    contains "$(bundles)" "$(<"$CLUSTER/fourth-ca.crt")"
}

@test "instances that start together agree on one CA" {
    stop_instances
    kubectl patch secret tls --type merge -p '{"data": null}'
    kubectl create clusterrolebinding write-secret --clusterrole write-secret --group instances
    webhook_config Validating "" a b | kubectl replace -f -
    webhook_config Mutating "" a b | create
    launch_both
    wait_for_instances a b
    both_serve_the_secret
    equals "$(secret ca.crt | count_certificates)" 1
    bundles_match_the_secret validating
    bundles_match_the_secret mutating
    wait_for "the API server to call both" is_admitting
}

@test "an overwritten caBundle is repaired" {
    webhook_config Mutating "$(base64 -w0 "$CLUSTER/ca.crt")" a b | kubectl replace -f -
    wait_for "caBundle" bundles_match_the_secret mutating
    wait_for "the API server to call both" is_admitting
}

@test "no key reaches a log, even from a policy that quotes the Secret" {
    jq -n '{apiVersion: "admissionregistration.k8s.io/v1", metadata: {name: "quote"}} |
        . + {kind: "ValidatingAdmissionPolicyBinding", spec: {policyName: "quote", validationActions: ["Deny"]}},
        . + {kind: "ValidatingAdmissionPolicy", spec: {
            matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: ["v1"], resources: ["secrets"], operations: ["UPDATE"]}]},
            validations: [{expression: "!(\"client.key\" in object.data)", messageExpression: "\"quoting \" + string(object.data[\"ca.key\"])"}]}}' | create
    wait_for "the policy" mentions "quoting LS0t" kubectl label secret tls a=b --dry-run=server
    kubectl patch secret tls --type merge -p '{"data": {"client.key": null}}'
    wait_for "the refusal" mentions "quoting ..." instance_log a
    stop_instances
    run -1 grep -E 'PRIVATE KEY|LS0tLS1CRUdJT|[A-Za-z0-9+/]{64}' "$CLUSTER/a.log" "$CLUSTER/b.log"
}
