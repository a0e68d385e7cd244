/* resize.h: which workloads may move to other devices, to which ones, and how their pods change. */
#pragma once

#include "shared/engine/advice/sizing.h"
#include "shared/engine/planner/demand.h"

#define SW_ANNOTATION_PLAN SW_PREFIX "plan"

/* The search takes the most expensive pools, as long as they have no more resources than this. */
#define SW_MAX_TARGETS 1024

/* One resource of one pool. */
struct sw_target {
    struct sw_fleet_pool *pool;
    const struct sw_gpu_resource *resource; /* of the pool's example */
    struct sw_device_size device;
    bool takes_workloads; /* of other targets */
};

struct sw_target_set {
    uint64_t words[SW_MAX_TARGETS / 64];
};

static inline bool sw_target_set_has(const struct sw_target_set *set, size_t target)
{
    return set->words[target / 64] >> (target % 64) & 1;
}

static inline void sw_target_set_put(struct sw_target_set *set, size_t target, bool is_member)
{
    uint64_t bit = UINT64_C(1) << (target % 64), *word = &set->words[target / 64];

    *word = is_member ? *word | bit : *word & ~bit;
}

/* A workload that may change, or a pod without GPUs that may go to another pool. */
struct sw_movable {
    const struct sw_fleet_workload *workload; /* NULL for such a pod */
    const struct sw_pod_demand *demands;
    size_t pods;
    size_t home;                         /* its target today */
    const struct sw_target_set *targets; /* the others that it may have */
    struct sw_device_need need;
    bool is_idle, breaks_a_rule;
};

struct sw_movables {
    SW_LIST(struct sw_target) targets; /* a pool's stand together, in the order of its resources */
    SW_LIST(struct sw_movable) list;
    size_t *first_targets;   /* for each pool; SIZE_MAX if the search leaves it out */
    const char **left_alone; /* for each workload, as in fleet_plan.h */
};

/* The fleet must have its new pools. The result lives in the fleet's arena. */
struct sw_movables sw_find_movables(const struct sw_fleet *fleet, const struct sw_demand *demand);

/* Copies of the movable's demands, for another of its targets. They live in `arena`. */
struct sw_pod_demand *sw_move_demands(const struct sw_fleet *fleet,
                                      const struct sw_movable *movable,
                                      const struct sw_target *target, struct sw_arena *arena);
