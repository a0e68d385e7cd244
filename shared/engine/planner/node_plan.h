/* node_plan.h: the engine's fourth stage. It decides what has to change for a node to follow its
 * recommendation, and where each of its workloads goes. report/runbook/ turns that into steps. */
#pragma once

#include "shared/engine/planner/fleet_plan.h"

/* The first `sliced` GPUs get `profile`, and the rest stay whole. */
struct sw_mig_layout {
    const struct sw_mig_profile *profile; /* NULL if no GPU is sliced */
    int64_t sliced, gpus;
};

struct sw_workload_move {
    const struct sw_node_workload *workload;
    const struct sw_displaced *displaced; /* NULL if it gets a slice or a replica */
    const char *asks_for;       /* its resource on this node today; NULL if it is not there */
    const char *should_ask_for; /* on this node; NULL if it must leave */
    const struct sw_node_info *destination; /* if it must leave; NULL if no node can take it */
    /* A node that has room, but that the workload's selectors or tolerations exclude; or NULL. */
    const struct sw_node_info *excluded;
    double speed; /* the share of today's that it should keep at its p95 load; NaN without a slice
                     or replica */
    size_t pods_elsewhere; /* on nodes that this plan does not change */
};

struct sw_node_change {
    const struct sw_node_info *info;
    const struct sw_recommendation *target;
    struct sw_mig_layout mig;
    /* What pods on the new slices or replicas will ask for, and what those on whole GPUs will. On a
     * DRA node these describe claims. */
    const char *resource, *whole_resource;
    bool changes_mig, changes_device_plugin, changes_dra_driver;
    SW_LIST(struct sw_workload_move) moves; /* one for each of the node's workloads */
};

typedef SW_LIST(struct sw_mig_layout) sw_mig_layouts;

struct sw_node_plan {
    const struct sw_node_advice *node;
    /* The node, or each node of its pool that is not set up as advised. Empty if nothing is gained.
     */
    SW_LIST(struct sw_node_change) changes;
    const struct sw_node_change
        *in_place; /* a layout that stays but displaces workloads, or NULL */

    /* A cluster has one MIG strategy and one ConfigMap of layouts, so these allow for the plans of
     * all its nodes. Whole GPUs beside slices need the strategy "mixed". */
    bool changes_mig_strategy;
    sw_mig_layouts mig_layouts;

    /* What the fleet's plan does with the nodes that change, or with the node if none does. */
    size_t fleet_actions[SW_NODE_REMOVE + 1];
};

/* The node must have a recommendation with a mode. `fleet` is a plan from the same advice, or NULL.
 * The result lives in `arena`, and borrows from the advice. */
struct sw_node_plan sw_plan_node(const struct sw_advice *advice, const struct sw_node_advice *node,
                                 const struct sw_fleet_plan *fleet, struct sw_arena *arena);
