/* arrangement.h: a whole fleet, packed pod by pod. Each is a valid plan. */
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

/* How many pods that are pending now have no place. */
int64_t sw_pending_without_place(const struct sw_pool_arrangement *pool);

struct sw_arrangement {
    struct sw_arena arena;
    SW_LIST(struct sw_pool_arrangement) pools; /* by the pool's index; new ones may be missing */
    const size_t *targets;                     /* for each movable; NULL if no workload changes */
};

void sw_arrangement_done(struct sw_arrangement *arrangement);
#define SW_AUTO_ARRANGEMENT SW_CLEANUP(sw_arrangement_done)

/* Packs each of today's pools by itself. It sets the pools' headroom, and pins the running pods for
 * which their pool has no other place. */
struct sw_arrangement sw_consolidate(const struct sw_fleet *fleet, const struct sw_demand *demand);
