# shellcheck shell=bash
# From starting the process to being ready, beside kubectl reading the same objects.

nodes=$(scaled 1000) pods=$(scaled "${SYNC_PODS:-10000}")
heading "sync: $nodes nodes and $pods pods in the real kube-apiserver" \
    "The size is bounded by the time that it takes to create them; SYNC_PODS raises it."

create_fleet "$nodes" "$pods"
for _ in $(rounds); do
    started_at=$EPOCHREALTIME
    serve sliceward --kubeconfig "$CLUSTER/sliceward.kubeconfig" --lease default/held
    await_ready sliceward
    record ours "$(calculate "$EPOCHREALTIME - $started_at")"
    stop sliceward

    started_at=$EPOCHREALTIME
    kubectl get nodes,namespaces,pods --all-namespaces -o json >/dev/null
    record kubectl "$(calculate "$EPOCHREALTIME - $started_at")"
done

figure "sliceward, until it is ready" ours s
figure "kubectl get -o json" kubectl s
ratio "sliceward / kubectl" ours kubectl "< 1"
