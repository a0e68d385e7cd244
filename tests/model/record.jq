# Turns the API server's objects and audit events into the facts that oracle.jq reads.

def seconds: (.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber);

# Reads only what the pod's author and its controller wrote. Steering must not decide where it could run.
def pod: .metadata as $metadata | {
    type: "pod",
    # No test uses a pod's name twice, and a Binding need not have a uid.
    id: "\($metadata.namespace)/\($metadata.name // $metadata.generateName)",
    namespace: $metadata.namespace,
    gpus: (.spec.containers[0].resources.limits["nvidia.com/gpu"] // 0 | tonumber),
    protected: ($metadata.namespace == "prod" or $metadata.annotations["sliceward.io/shared-gpu"] == "never"),
    selector: (.spec.nodeSelector // {}),
    # The DaemonSet controller names its pod's node in this way.
    only: (.spec.nodeName // first(.spec.affinity.nodeAffinity[]?.nodeSelectorTerms?[]?.matchFields[]?
        | select(.operator == "In").values[0]) // null),
    node: .spec.nodeName,
    deployment: (if $metadata.labels["pod-template-hash"] then $metadata.labels.app else null end),
    daemonSet: (first($metadata.ownerReferences[]? | select(.kind == "DaemonSet").name) // null),
    revision: ($metadata.annotations["model.test/revision"] // -1 | tonumber),
    created: $metadata.creationTimestamp,
    phase: .status.phase,
    deadline: ($metadata.deletionTimestamp | if . then fromdate else null end),
    gone: (.status.phase | IN("Succeeded", "Failed")),
    reason: (first(.status.conditions[]? | select(.type == "PodScheduled").message) // null)
};

# The test says in an annotation whether a node is shared, so no label has to be interpreted.
def node_state: {
    shared: (.metadata.annotations["model.test/kind"] != "whole"),
    gpus: (.status.allocatable["nvidia.com/gpu"] | tonumber),
    labels: .metadata.labels
};

def from_watch: select(.object.kind == "Pod") | .type as $type | .object | pod | .gone = (.gone or $type == "DELETED");

def from_audit:
    {from: (.requestReceivedTimestamp | seconds), until: (.stageTimestamp | seconds)} as $times
    | (.annotations // {} | keys | any(startswith("failed-open.validating.")) | not) as $reviewed
    | (.responseStatus.code < 300) as $succeeded
    | (.objectRef.subresource // "") as $subresource
    | select(.requestURI | contains("dryRun") | not)
    | if .objectRef.resource == "nodes" and $succeeded then
        {type: "node", name: .objectRef.name, state: (if .verb == "delete" then null else .responseObject | node_state end)}
    elif $subresource == "binding" and $succeeded then
        {type: "binding", id: "\(.objectRef.namespace)/\(.objectRef.name)", $reviewed}
    elif .objectRef.resource != "pods" or $subresource != "" then
        empty
    elif $succeeded then
        .responseObject | select(.spec.nodeName) | {type: "binding", id: pod.id, $reviewed}
    elif .responseStatus.message // "" | test("sliceward.io\" denied the request") then
        .objectRef.namespace as $namespace
        | {type: "denial", message: .responseStatus.message, pod: (.requestObject | .metadata.namespace = $namespace | pod)}
    else
        empty
    end
    | . + $times;
