/* arrangement.h: a whole fleet, packed pod by pod. Each that is complete is a valid plan. */
#pragma once

#include "shared/engine/planner/node_choice.h"
#include "shared/engine/planner/resize.h"

/* In place of a target. */
#define SW_SCALED_TO_ZERO SIZE_MAX

struct sw_pool_arrangement {
    struct sw_packer packer;
    struct sw_node_choice choice;
    bool is_short; /* its pods do not all fit, as they do not today */
};

struct sw_arrangement {
    struct sw_arena arena;
    SW_LIST(struct sw_pool_arrangement) pools; /* by the pool's index; new ones may be missing */
    const size_t *targets;                     /* for each movable; NULL if no workload changes */
    double weight;
    bool is_complete; /* each pool is complete, or is short and unchanged */
};

void sw_arrangement_done(struct sw_arrangement *arrangement);
#define SW_AUTO_ARRANGEMENT SW_CLEANUP(sw_arrangement_done)

/* Packs each of today's pools by itself. It sets the pools' headroom, and pins the running pods for
 * which their pool has no other place. */
struct sw_arrangement sw_consolidate(const struct sw_fleet *fleet, const struct sw_demand *demand);

struct sw_rearrangement {
    const struct sw_fleet *fleet;
    const struct sw_demand *demand;
    const struct sw_movables *movables;
    const struct sw_arrangement *consolidated; /* which the result borrows from */
};

/* Gives each movable its target. A pool takes nodes that others of its family give up, if
 * `node_counts` has more for it than it has today. */
struct sw_arrangement sw_rearrange(const struct sw_rearrangement *from, const size_t *targets,
                                   const int64_t *node_counts);
