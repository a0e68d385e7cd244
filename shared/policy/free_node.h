/* free_node.h: finds a node where a waiting pod could run now. */
#pragma once

#include "shared/base/map.h"
#include "shared/policy/policy_input.h"

/* Returns a node that the rules allow, that has room for the pod, and whose name is not in
 * `skipped`, or NULL. The scheduler has filters that we lack, such as those for volumes, so another
 * `seed` chooses another such node. */
const struct sw_node_info *sw_free_node_for(const struct sw_policy_input *input,
                                            const struct sw_map *skipped, uint64_t seed);

/* The names of the nodes for which a waiting GPU pod is nominated. They borrow from `cluster`. */
struct sw_map sw_nominated_nodes(const struct sw_cluster_state *cluster, struct sw_arena *arena);
