#!/usr/bin/env bash
# Does for every node what the controllers need from a kubelet: a bound pod becomes Running and Ready,
# and a deleted one is removed. It runs no container, and does not check that a pod fits its node.
# Usage: kubelet-stand-in.sh APISERVER-URL CA-FILE TOKEN-FILE
set -uo pipefail

server=$1
options=(--silent --cacert "$2" --oauth2-bearer "$(<"$3")")

# Prints a line for each request that a pod needs: the method, the path, the media type and the body.
# The uid keeps a request away from a later pod of the same name.
watch_pods() {
    curl "${options[@]}" --no-buffer "$server/api/v1/pods?watch=1&resourceVersion=0&fieldSelector=spec.nodeName!=" |
        jq --unbuffered -r '
            def running: (now | todate) as $time | {
                phase: "Running",
                startTime: $time,
                conditions: [{type: ("Initialized", "ContainersReady", "Ready"), status: "True", lastTransitionTime: $time}]
            };
            select(.type == "ADDED" or .type == "MODIFIED").object
            | .metadata as {$namespace, $name, $uid}
            | "/api/v1/namespaces/\($namespace)/pods/\($name)" as $path
            | if .metadata.deletionGracePeriodSeconds > 0 then
                "DELETE \($path) json \({gracePeriodSeconds: 0, preconditions: {$uid}})"
            elif .status.phase == "Pending" and .metadata.deletionTimestamp == null then
                "PATCH \($path)/status strategic-merge-patch+json \({metadata: {$uid}, status: running})"
            else
                empty
            end'
}

# Starting curl costs more than a request does, so the requests that are waiting share one curl.
send_requests() {
    local method path type body requests=()
    while read -r method path type body; do
        requests+=(--next "${options[@]}" --request "$method" --header "Content-Type: application/$type"
            --data "$body" --output /dev/null --write-out "%{http_code} $method $path\n" "$server$path")
        if ! read -r -t 0; then
            curl "${requests[@]:1}"
            requests=()
        fi
    done
}

# A new watch starts with every pod, so nothing is missed while the API server is away.
while [[ -e $3 ]]; do
    send_requests < <(watch_pods)
    sleep 0.5
done
