/* pools.h: the planner's view of the GPU nodes, grouped into pools that each have one GPU model and
 * one layout. */
#pragma once

#include "shared/engine/planner/fleet_plan.h"

/* A day, less the steps that the ends of a window of one day may lack. */
#define SW_STEPS_TO_RESIZE ((size_t)24 * SW_STEPS_PER_HOUR - 2)

struct sw_fleet_node {
    size_t index; /* as in the usage */
    const struct sw_node_info *info;
    struct sw_fleet_pool *pool; /* today */
    size_t index_in_pool;
    size_t family; /* nodes of one kind, which can take each other's place; SIZE_MAX if it cannot be
                      resliced */
    const char *zone;
    double monthly_cost;

    /* What the planner minimises: the monthly cost, or a measure of the GPUs' power for a node that
     * has no price. */
    double weight;

    const char *kept_because; /* to follow "it"; NULL unless it must stay whatever its pods are */
    bool is_down;             /* it takes no pods for now, and nobody has asked for that */
    bool is_cordoned;         /* by a person, or by an autoscaler that is removing it */
    bool was_removed_before;

    /* demand.h and batch.h set these. */
    struct sw_occupancy daemons; /* its DaemonSets' pods that hold no GPU */
    sw_pod_list gpu_daemons;

    bool has_had_batch; /* so it is not resliced: see sw_node_to_stay_on() */
    double fullness;    /* the sum of its pods' sw_disruption_of() */
};

typedef SW_LIST(const struct sw_fleet_node *) sw_fleet_nodes;

struct sw_node_sum {
    double weight, gpus;
};

struct sw_fleet_pool {
    size_t index;
    struct sw_planned_pool about;     /* without its counts and `copied_from` */
    const struct sw_fleet_pool *base; /* the pool that a new one is copied from; else NULL */
    const struct sw_fleet_node *example_node; /* the one that `about.example` is made from */
    sw_fleet_nodes nodes;     /* today; those with the cheapest GPUs first, and then the largest */
    struct sw_node_sum *sums; /* of its first N nodes, for N from 0 to all */

    /* It can take the nodes of this family. If its own are of several, no node has this one. */
    size_t family;
    const char *frozen_because;  /* a sentence; NULL unless none of its nodes and pods may change */
    struct sw_node_sum per_node; /* of its example */
    double offered_gpus;         /* physical, of the nodes that take pods */
    double held_gpus;            /* at the peak; demand.h sets it */
    double headroom;             /* the share of its GPUs that stays free */

    const struct sw_node_info **joined; /* by node index; see sw_node_in_pool() */
};

/* What the plan will point to lives in `plan_arena`, or is held by `references`. The rest lives in
 * `arena`. */
struct sw_fleet {
    const struct sw_advice *advice;
    const struct sw_cluster_state *cluster;
    const struct sw_plan_options *options;
    int64_t now;
    struct sw_arena *arena, *plan_arena;
    sw_objects *references;
    struct sw_map *stand_ins; /* for pods without GPUs, by their size and their node's taints */

    bool has_history, has_day_of_history;
    SW_LIST(struct sw_fleet_node) nodes;
    SW_LIST(struct sw_fleet_pool *) pools; /* today's by name, and then those that could be made */
    size_t family_count, unpriced_nodes;
    double least_gpu_weight; /* of one GPU that has a price, if any has */
};

static inline double sw_free_gpus_of(const struct sw_fleet_pool *pool)
{
    return pool->offered_gpus - pool->held_gpus;
}

/* What the pool would have with so many nodes. Those beyond its own are like its example. */
struct sw_node_sum sw_sum_of_nodes(const struct sw_fleet_pool *pool, int64_t count);

/* The least count for which that has as many GPUs as `nodes` would have in the pool. */
int64_t sw_count_like(const struct sw_fleet_pool *pool, const sw_fleet_nodes *nodes);

/* Sets the nodes and today's pools. */
void sw_fleet_find_pools(struct sw_fleet *fleet);

/* NULL for a node without GPUs. */
struct sw_fleet_node *sw_fleet_find_node(const struct sw_fleet *fleet, const char *name);

/* The physical GPUs that the node's resources add up to. A MIG layout may leave a part unused. */
double sw_offered_gpus(const struct sw_node_info *node);

/* Does a label with this key say which pool a node is in, or what GPUs it has? */
bool sw_label_names_hardware(const char *key);

/* Does the taint mark a kind of GPU, and not nodes that are set aside for somebody? */
bool sw_taint_marks_hardware(const struct sw_taint *taint);
