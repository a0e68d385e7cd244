/* claims.h: sharing through Dynamic Resource Allocation. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/policy/share.h"

/* How the pod's claims share a GPU: by a strategy in the claim or its class, or because another
 * pod names the same claim. A claim that the cluster state lacks gives unknown sharing. */
struct sw_share sw_claims_share(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                bool at_admission);

/* Is this claim known to be for a GPU? Is any of the pod's? */
bool sw_claim_is_for_gpu(const struct sw_cluster_state *cluster, const struct sw_claim_use *use);
bool sw_claims_name_gpu(const struct sw_cluster_state *cluster, const struct sw_pod *pod);

/* Can a device class meet requests for this resource on nodes that do not advertise it? */
bool sw_claims_provide(const struct sw_cluster_state *cluster, const char *resource);
