/* join.h: which pod used which GPU, and when. It joins DCGM's series to nodes, pods and workloads.
 *
 * Workload profiles, node profiles and chargeback are all computed from this. It is large, so
 * `serve` drops it once the engine has run. Reference-counted (refcount.h). */
#pragma once

#include "shared/engine/usage/node_usage.h"
#include "shared/model/cluster_state.h"

struct sw_join {
    const struct sw_cluster_state *cluster;
    const struct sw_history *history;
    int64_t now;
    size_t step_count;                             /* of the history */
    sw_node_usage_list nodes;                      /* sorted by name; includes deleted ones */
    SW_LIST(struct sw_workload_usage *) workloads; /* sorted by key; includes deleted ones */
};

/* Takes its own references. The join's cluster state is `cluster` with what the series show of each
 * node's hardware (observe.h), so whatever reads the join must use that one. */
struct sw_join *sw_join_new(const struct sw_cluster_state *cluster,
                            const struct sw_history *history, int64_t now);
