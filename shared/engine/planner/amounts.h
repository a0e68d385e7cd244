/* amounts.h: the fleet as sums, for estimate.c: what a node of each pool has, and what each class
 * of similar workloads takes. In each struct, the last fields are those of the estimate in hand. */
#pragma once

#include "shared/engine/planner/rearrangement.h"

/* All amounts here are in nodes: a pod with half of a node's CPU takes 0.5 of SW_DIMENSION_CPU. */
enum sw_dimension {
    SW_DIMENSION_GPUS, /* less the headroom; each target also has its own limit */
    SW_DIMENSION_CPU,
    SW_DIMENSION_MEMORY,
    SW_DIMENSION_PODS,
    SW_DIMENSION_COUNT,
};

struct sw_pool_amounts {
    const struct sw_fleet_pool *pool;
    double per_node[SW_DIMENSION_COUNT]; /* what a mean node has for pods; may be infinite */
    double fixed[SW_DIMENSION_COUNT];    /* taken by the pods that cannot change */
    double
        scale[SW_DIMENSION_COUNT]; /* above 1 where a real packing holds more than the sums say */
    int64_t least_nodes, filled_nodes; /* that those pods need, and that one of them fills */

    int64_t holds_own_from; /* so many nodes are known to hold all the pods that it has today */
    double waste;           /* what corrections have shown to be of no use */

    int64_t nodes;
    double free[SW_DIMENSION_COUNT];
};

struct sw_target_amounts {
    struct sw_pool_amounts *pool; /* NULL if it is not open */
    double unit_gpus, node_gpus;  /* physical */
    double fixed, scale;
    double own_demand; /* what the classes have here today */

    double free;
    double own_to_come; /* what the classes that are still to come have here today */
};

/* What one member of a class takes. */
struct sw_charge_in_nodes {
    double of_target, of_pool[SW_DIMENSION_COUNT];
};

struct sw_movable_class {
    SW_LIST(const struct sw_movable *) members; /* the lightest first */
    const struct sw_movable *example;
    struct sw_target_set targets; /* its members', less those that have been ruled out */
    int64_t least_nodes;
    struct sw_charge_in_nodes at_home;
    float (*elsewhere)[SW_DIMENSION_COUNT]; /* by pool; without SW_DIMENSION_GPUS */
    size_t choices;                         /* among the active targets */
};

struct sw_fleet_amounts {
    const struct sw_rearrangement *from;
    struct sw_arena *arena;
    bool may_scale;
    SW_LIST(struct sw_pool_amounts) pools; /* the open ones */
    struct sw_pool_amounts **by_index;
    struct sw_target_amounts *targets;
    SW_LIST(struct sw_movable_class) classes;
    size_t *class_of; /* by movable */
};

/* The arguments are those of sw_estimator_new(). */
struct sw_fleet_amounts sw_fleet_amounts_of(const struct sw_rearrangement *from,
                                            const bool *is_open, bool may_scale,
                                            struct sw_arena *arena);

/* In a pool with nodes of several sizes, this is how many mean ones its first `count` amount to. */
double sw_mean_nodes(const struct sw_pool_amounts *pool, int64_t count);
