/* usage.h: the engine's first stage. It says what each workload and each GPU node has used, and
 * knows nothing of prices or advice. */
#pragma once

#include "shared/base/map.h"
#include "shared/engine/usage/node_profile.h"

struct sw_usage {
    const struct sw_cluster_state *cluster;
    int64_t now;
    bool is_partial;                               /* as the history is */
    SW_LIST(struct sw_workload_profile) workloads; /* sorted by key; includes deleted ones */
    SW_LIST(struct sw_node_profile) nodes;         /* the GPU nodes that exist, sorted by name */
    struct sw_map workloads_by_key, nodes_by_name;
};

/* The result lives in `arena`. It borrows from the join's cluster and history, not the join. */
struct sw_usage sw_usage_of(const struct sw_join *join, struct sw_arena *arena);

/* Both return NULL if the node or workload is not in `usage`, or if `usage` is NULL. */
const struct sw_node_profile *sw_find_node_profile(const struct sw_usage *usage, const char *name);
const struct sw_workload_profile *sw_find_workload_profile(const struct sw_usage *usage,
                                                           const struct sw_pod *pod);
