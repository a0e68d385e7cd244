/* new_pools.h: the pools that could be made from the nodes that the cluster has, and what a node
 * would look like in another pool. */
#pragma once

#include "shared/engine/planner/pools.h"

/* Appends them to the fleet's pools. */
void sw_fleet_add_new_pools(struct sw_fleet *fleet);

/* The node with the pool's GPU labels, taints and resources. The pool must be the node's own, or
 * one of its family. The fleet keeps the result. */
const struct sw_node_info *sw_node_in_pool(const struct sw_fleet *fleet,
                                           const struct sw_fleet_node *node,
                                           struct sw_fleet_pool *pool);

/* Would the pool's slices need a MIG strategy that the cluster does not have yet? */
bool sw_pool_needs_mixed_strategy(const struct sw_fleet_pool *pool);
