/* claims.h: sharing through Dynamic Resource Allocation. Pods must be tied to their claims, as
 * model/pod_claims.h describes. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/policy/share.h"

/* How the pod's claims share a GPU on any node: by a strategy in the claim or its class, because
 * another pod names the same claim, or because the claim was given a share of a device. A claim
 * that the cluster state lacks gives unknown sharing. */
struct sw_share sw_claims_share(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                bool at_admission);

/* How those of its claims that are not allocated yet would share the node's devices. The sharing is
 * unknown if the scheduler could also give them whole devices there. */
struct sw_share sw_claims_share_on(const struct sw_pod *pod, const struct sw_node_info *node);

/* Two requests of one claim that have, or may get, the same device. */
struct sw_share sw_claims_repeat_device(const struct sw_pod *pod, const struct sw_node_info *node);
