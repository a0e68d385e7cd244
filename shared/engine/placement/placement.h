/* placement.h: the engine's last stage. It works out ahead of time what scoring needs to know of
 * each GPU node, so that a request redoes that only for the nodes that have changed since. */
#pragma once

#include "shared/engine/advice/advice.h"
#include "shared/engine/placement/fragmentation.h"
#include "shared/engine/planner/consolidation.h"
#include "shared/engine/usage/node_load.h"

struct sw_node_placement {
    /* A request reads these for every node, so they come first and share a cache line. */
    const struct sw_node_info *info;
    const char *name, *zone; /* the zone is NULL if the node names none */
    size_t alike;            /* see alike_nodes.h; it is below the number of nodes */
    bool can_go;

    const struct sw_node_advice *advice;
    uint64_t gpu_pods;        /* the occupancy's digest of the pods that `load` counts */
    struct sw_node_load load; /* its capacity may point at an equivalent node */
    const struct sw_eligible_classes *eligible;
    double fragmentation;
};

struct sw_placement {
    const struct sw_usage *usage;
    double cpu_milli_per_gpu;        /* what the cluster's GPU pods ask for; 0 if there are none */
    struct sw_node_placement *nodes; /* one for each of the usage's */
    struct sw_map by_name;
};

/* The result lives in `arena`, and borrows the advice and its usage. */
struct sw_placement sw_placement_of(const struct sw_advice *advice, struct sw_arena *arena);

/* Sets each node's `can_go`. */
void sw_placement_note_removals(struct sw_placement *placement,
                                const struct sw_consolidation *consolidation);

/* NULL for a node without GPUs, for one that is newer than `placement`, and if that is NULL. */
const struct sw_node_placement *sw_find_node_placement(const struct sw_placement *placement,
                                                       const char *name);

/* Tells for each of the placement's nodes whether it or its pods are different in `cluster`, or
 * `assumed` has pods for it. That has an sw_pod_list by node name, and may be NULL. */
const bool *sw_placement_changes(const struct sw_placement *placement,
                                 const struct sw_cluster_state *cluster,
                                 const struct sw_map *assumed, struct sw_arena *arena);
