/* node_choice.h: which nodes one pool needs for its pods.
 *
 * How many of each kind it needs follows from the pods alone, so that a plan settles. Where the
 * pods are then picks which nodes stay, and which pods move. */
#pragma once

#include "shared/engine/planner/packing.h"

struct sw_node_choice {
    struct sw_packing packing; /* its nodes include those for headroom */
    sw_fleet_nodes for_headroom;
    double weight;
    bool is_complete; /* each pod has a place, and the pool has its headroom */
};

enum sw_effort {
    SW_EFFORT_COUNT, /* finds the weight, and moves pods without regard */
    SW_EFFORT_FULL,
};

/* `spare` has nodes of the pool's family that it may take, after its own. The result lives in
 * `arena`. */
struct sw_node_choice sw_choose_nodes(const struct sw_packer *packer, const sw_fleet_nodes *spare,
                                      enum sw_effort effort, struct sw_arena *arena);

/* All of the pool's nodes stay, and so does each pod. */
struct sw_node_choice sw_keep_all_nodes(const struct sw_packer *packer, struct sw_arena *arena);
