/* candidates.h: the nodes where a pod could ever run. Admission judges a pod by these, since no
 * node has been chosen yet. */
#pragma once

#include "shared/model/fit.h"

/* `count` nodes that no rule can tell apart, from `nodes[0]` on. */
struct sw_candidate {
    const struct sw_node_info *const *nodes;
    size_t count;
};

typedef SW_LIST(struct sw_candidate) sw_candidates;

/* A pod that asks only for a fraction, or for no GPU, could run on nodes that we do not group. */
static inline bool sw_pod_has_candidates(const struct sw_pod *pod)
{
    return pod->gpu->demand.count + pod->gpu->claimed.count > 0;
}

/* The nodes that the pod fits, temporary obstacles aside. If there is none, those that are only too
 * small. For a pod with nodeName set, that node alone. */
sw_candidates sw_candidates_find(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                 struct sw_arena *arena);

/* The nodes that have the pod's resources and match its selectors, whatever their taints and size.
 */
sw_candidates sw_candidates_selected(const struct sw_cluster_state *cluster,
                                     const struct sw_pod *pod, struct sw_arena *arena);
