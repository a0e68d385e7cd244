/* pool_advice.h: one layout for all the nodes of a pool that is configured as a whole. */
#pragma once

#include "shared/engine/advice/recommend.h"

/* Must the node have the same layout as the rest of its pool? A declared pool has one definition,
 * GKE sets up the GPUs by pool, and an autoscaler takes each node of a pool to be like the others.
 * Any other node can be labelled by itself. */
bool sw_is_in_configured_pool(const struct sw_node_info *node);

/* Sets each node's `pool`, `target` and `outcome`, and overrules the recommendations that its pool
 * cannot follow. There is one of `workloads` and of `nodes` for each of the usage's. What it adds
 * lives in `arena`. */
void sw_advise_pools(const struct sw_usage *usage, const struct sw_workload_advice *workloads,
                     struct sw_node_advice *nodes, struct sw_arena *arena);
