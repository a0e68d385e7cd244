/* equivalent_nodes.h: groups the GPU nodes that no rule can tell apart, so that a verdict's cost
 * grows with the number of groups, not of nodes. The result is reference-counted (refcount.h). */
#pragma once

#include "shared/base/cow_map.h"
#include "shared/base/map.h"
#include "shared/model/pool_status.h"

/* Nodes with the same fingerprint. */
struct sw_equivalent_nodes {
    SW_LIST(const struct sw_node_info *) nodes;  /* by name; never empty */
    int64_t least_cpu_milli, least_memory_bytes; /* INT64_MAX if no node states one */
    double hourly_price;                         /* of the first node; NaN if unknown */

    /* The nodes that take new pods now, less any that another of them equals or exceeds in both CPU
     * and memory. That usually leaves one. A declared pool without nodes is listed too. */
    SW_LIST(const struct sw_node_info *) largest_up;
};

struct sw_node_equivalence {
    SW_LIST(struct sw_equivalent_nodes) all; /* by the name of the first node */
    struct sw_map by_node;                   /* the item of `all` that has a node, by its name */

    SW_LIST(const struct sw_declared_pool *)
    pools; /* the config's, and those discovered that count */
    const struct sw_pool_discovery *discovery;
    const enum sw_pool_status *statuses; /* one for each item of `discovery->all` */

    /* The cluster is autoscaled, so a pool that the config does not declare may have no nodes. */
    bool may_have_empty_pools;
};

/* Groups the GPU nodes in `nodes`. It adds the declared pools that have no node, and the discovered
 * ones, whose next node may differ from those that they have. */
struct sw_node_equivalence *sw_node_equivalence_new(const struct sw_cow_map *nodes,
                                                    const struct sw_settings *settings,
                                                    const struct sw_pool_discovery *discovery);

/* Can `after` take the place of `before`, which may be NULL, with no need to group again? */
bool sw_node_equivalence_holds(const struct sw_node_info *before, const struct sw_node_info *after);

/* Is the node ready, uncordoned, and offering its GPUs? A pool without nodes counts as up. */
bool sw_node_is_up(const struct sw_node_info *node);
