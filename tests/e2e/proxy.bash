# shellcheck shell=bash
# A control plane whose service proxy reaches servers on loopback.

# The API server reaches every pod's address through the relay, which knows only loopback.
start_control_plane_with_proxy() {
    start relay "$BUILD/tests/tools/relay" "$CLUSTER/relay.sock"
    cat >"$CLUSTER/egress.yaml" <<YAML
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: "$CLUSTER/relay.sock"}}}
YAML
    start_control_plane --egress-selector-config-file "$CLUSTER/egress.yaml"
}

# expose NAMESPACE NAME LABELS PORT: a Service whose one pod is the server on that port of loopback.
expose() {
    kubectl -n "$1" create -f - >/dev/null <<YAML
{apiVersion: v1, kind: Pod, metadata: {name: $2}, spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: $2, labels: {$3}}, spec: {clusterIP: None, ports: [{name: http, port: 9090, targetPort: $4}]}}
---
apiVersion: v1
kind: Endpoints
metadata: {name: $2}
subsets: [{addresses: [{ip: 192.0.2.1, targetRef: {kind: Pod, namespace: $1, name: $2}}], ports: [{name: http, port: $4}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: $2, labels: {kubernetes.io/service-name: $2}}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}, targetRef: {kind: Pod, namespace: $1, name: $2}}]
ports: [{name: http, port: $4}]
YAML
    kubectl -n "$1" patch pod "$2" --subresource status --type merge -p '{"status": {"podIP": "192.0.2.1", "podIPs": [{"ip": "192.0.2.1"}]}}' >/dev/null
}
