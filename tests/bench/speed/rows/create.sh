# shellcheck shell=bash
# The time that each way of checking adds to creating a pod. Each has a namespace of its own.

nodes=$(scaled 600) pods=$(scaled 200)
heading "create: a pod that is allowed, through the real kube-apiserver, with $nodes nodes" \
    "One at a time, taking the four namespaces in turn; $pods pods in each for a round."

# webhook NAMESPACE URL
webhook() {
    cat <<YAML
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $1}
webhooks:
  - name: $1.bench.test
    clientConfig: {url: "$2", caBundle: $(base64 -w0 "$CLUSTER/ca.crt")}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $1}}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
YAML
}

denies_two_replicas() {
    [[ $(unbound_pod 2 | kubectl -n "$1" create --dry-run=server -f - 2>&1) == *denied*time-sliced* ]]
}

create_fleet "$nodes" 0
ways=(none policy opa ours)
for way in "${ways[@]}"; do
    namespace "$way"
done | kubectl create -f - >/dev/null
serve_follower
start_opa
{
    cat peers/admission-policy.yaml
    webhook opa "$(url_of opa)/"
    webhook ours "$(url_of sliceward)/validate"
} | kubectl create -f - >/dev/null
for way in policy opa ours; do
    await apiserver "$way to deny a pod" denies_two_replicas $way
done

# The order changes, so that none always pays for the work that another leaves behind.
pod=$(unbound_pod 1) url=$(url_of apiserver)
RANDOM=1
for ((i = 0; i < pods; i++)); do
    for way in "${ways[@]}"; do
        echo "$i $RANDOM $way $url/api/v1/namespaces/$way/pods $pod"
    done
done | sort -k1,1n -k2,2n | cut -d' ' -f3- >"$CLUSTER/requests"

for _ in $(rounds); do
    result=$(as_admin load 1 0 '"uid"' <"$CLUSTER/requests")
    base=$(awk '$1 == "none" { print $3 }' <<<"$result")
    record base "$(calculate "$base / 1000")"
    while read -r way _ p50 _; do
        record "$way" "$(calculate "($p50 - $base) / 1000")"
    done <<<"$result"
done

figure "a create with no check" base ms
figure "added by a ValidatingAdmissionPolicy" policy ms
figure "added by OPA" opa ms
figure "added by sliceward" ours ms
ratio "sliceward / the policy" ours policy
ratio "sliceward / OPA" ours opa "<= 0.6"
