/* node_names.h: which node each of DCGM's series is from. */
#pragma once

#include "shared/base/map.h"
#include "shared/model/cluster_state.h"
#include "shared/model/history.h"

/* Zero it, and set the first members, which it borrows. */
struct sw_node_finder {
    const struct sw_cluster_state *cluster;
    struct sw_arena *arena;
    const struct sw_records *records; /* for the names of nodes that are gone; may be NULL */

    bool is_indexed;
    struct sw_map by_host_name, by_short_name;
};

/* Returns the node that a series' own labels tell, which may be gone, or NULL. `is_current` says
 * that the series still runs. */
const char *sw_node_of_series(struct sw_node_finder *finder, const struct sw_series *series,
                              bool is_current);

/* Returns a name for the node of each series, in `arena`. The names themselves are borrowed from
 * the cluster state and the history. A node that no series tells goes by the series' host name. */
const char *const *sw_node_names_of(const struct sw_cluster_state *cluster,
                                    const struct sw_history *history, struct sw_arena *arena);
