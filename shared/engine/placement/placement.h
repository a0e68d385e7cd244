/* placement.h: the engine's last stage. It works out ahead of time what scoring needs to know of
 * each GPU node, so that a request redoes that only for the nodes that have changed since. */
#pragma once

#include "shared/engine/advice/advice.h"
#include "shared/engine/placement/fragmentation.h"
#include "shared/engine/planner/consolidation.h"
#include "shared/engine/usage/node_load.h"

struct sw_node_placement {
    const struct sw_node_advice *advice;
    uint64_t gpu_pods; /* the occupancy's digest of the pods that `load` counts */
    struct sw_node_load load;
    const struct sw_eligible_classes *eligible;
    double fragmentation;
    bool can_go;
};

struct sw_placement {
    const struct sw_usage *usage;
    double cpu_milli_per_gpu;        /* what the cluster's GPU pods ask for; 0 if there are none */
    struct sw_node_placement *nodes; /* one for each of the usage's */
};

/* The result lives in `arena`, and borrows the advice and its usage. */
struct sw_placement sw_placement_of(const struct sw_advice *advice, struct sw_arena *arena);

/* Sets each node's `can_go`. */
void sw_placement_note_removals(struct sw_placement *placement,
                                const struct sw_consolidation *consolidation);

/* NULL for a node without GPUs, for one that is newer than `placement`, and if that is NULL. */
const struct sw_node_placement *sw_find_node_placement(const struct sw_placement *placement,
                                                       const char *name);
