/* observe.h: reads each node's hardware from DCGM's series, and its price from OpenCost's, into the
 * cluster state. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/model/history.h"

/* `node_names` has the node of each series in the history. Returns a new reference to a state whose
 * nodes know what the series show at `now`. That is `cluster` itself if they already do. */
SW_MUST_USE const struct sw_cluster_state *sw_observe_gpus(const struct sw_cluster_state *cluster,
                                                           const struct sw_history *history,
                                                           const char *const *node_names,
                                                           int64_t now);
