/* equivalent_nodes.h: the fleet's GPU hosts, grouped so that a verdict's cost follows the number of
 * kinds of node and not the number of nodes. An object (refcount.h). */
#pragma once

#include "shared/base/cow_map.h"
#include "shared/model/node_info.h"

/* Hosts with one fingerprint. */
struct sw_equivalent_nodes {
    SW_LIST(const struct sw_node_info *) nodes;  /* by name; never empty */
    int64_t least_cpu_milli, least_memory_bytes; /* INT64_MAX if no host states one */
};

struct sw_node_equivalence {
    SW_LIST(struct sw_equivalent_nodes) all; /* by the name of the first host */
    bool may_hide_pools; /* autoscaled, with no pool declared: some may be scaled to zero */
};

/* Groups the GPU hosts in `hosts`, and adds the declared pools that have no node. */
struct sw_node_equivalence *sw_node_equivalence_new(const struct sw_cow_map *nodes,
                                                    const struct sw_settings *settings);

/* Can `after` take the place of `before`, which may be NULL, with no need to group again? */
bool sw_node_equivalence_holds(const struct sw_node_info *before, const struct sw_node_info *after);
