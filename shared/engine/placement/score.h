/* score.h: ranks the nodes that the scheduler offers for a pod, and gives each a score. */
#pragma once

#include "shared/engine/placement/assess.h"

#define SW_SCORE_MAX 10

/* Nodes that rank below this many score 0, and a reply need not list them. */
#define SW_SCORED_NODES 64

struct sw_scored_node {
    /* Set one of these. For a name, sw_score_all() sets `info` if the cluster has the node. */
    const struct sw_node_info *info;
    const char *name;

    int score; /* set by sw_score_all(), from 0 to SW_SCORE_MAX */

    /* So are these. They depend on the other nodes, and add to the cost of its assessment. */
    double spread_cost, removal_cost;
};

/* Scores are relative to the best node. Returns the node with the lowest cost, where the
 * scheduler will most likely put the pod, or NULL if the nodes were not ranked by cost. */
const struct sw_scored_node *sw_score_all(const struct sw_score_context *context,
                                          struct sw_scored_node *nodes, size_t count);
