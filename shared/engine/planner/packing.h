/* packing.h: one pass that puts a pool's pods on a list of nodes. */
#pragma once

#include "shared/engine/planner/demand.h"

/* A pool's pods, in the order in which they are placed: pinned ones, and then the largest. */
struct sw_packer {
    const struct sw_fleet *fleet;
    struct sw_fleet_pool *pool;
    sw_demand_list demands;
    size_t *spreads; /* for each pod, 1 + the index of its workload's spread, or 0 for none */
    SW_LIST(size_t) spread_pods;
};

/* It sorts and keeps `demands`, in which each workload's pods must stand together. */
struct sw_packer sw_packer_of(const struct sw_fleet *fleet, struct sw_fleet_pool *pool,
                              sw_demand_list demands, struct sw_arena *arena);

/* The first two do not depend on where the pods are, except for pinned ones. */
enum sw_packing_method {
    SW_PACK_FIRST_FIT,
    SW_PACK_IN_TURN,  /* deals the pods out over all nodes; stops at the first with no place */
    SW_PACK_STAY,     /* each pod stays on its node, unless another pod has no other place */
    SW_PACK_AS_TODAY, /* each pod stays on its node, whether it fits there or not */
};

struct sw_packing {
    const struct sw_fleet_node **places; /* for each of the packer's pods; NULL if it has none */
    size_t unplaced;
    sw_fleet_nodes nodes; /* those that have a pod or must stay */
};

/* `nodes` has the best to keep first, and must have those of the pinned pods. The result lives in
 * `arena`. */
struct sw_packing sw_pack(const struct sw_packer *packer, const sw_fleet_nodes *nodes,
                          enum sw_packing_method method, struct sw_arena *arena);
