/* node_plan.h: the engine's fourth stage. It decides what has to change for a node to follow its
 * recommendation, and where each of its workloads goes. report/runbook/ turns that into steps. */
#pragma once

#include "shared/engine/advice/advice.h"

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
};

struct sw_node_plan {
    const struct sw_node_advice *node;
    struct sw_mig_layout mig;
    /* What pods on the new slices or replicas will ask for, and what those on whole GPUs will. On a
     * DRA node these describe claims. */
    const char *resource, *whole_resource;
    bool changes_mig, changes_device_plugin, changes_dra_driver;
    bool changes_mig_strategy; /* whole GPUs beside slices need "mixed", which the node lacks */
    SW_LIST(struct sw_workload_move) moves; /* one for each of the node's workloads */
};

/* The node must have a recommendation with a mode. The plan lives in `arena`, and borrows from the
 * advice. */
struct sw_node_plan sw_plan_node(const struct sw_advice *advice, const struct sw_node_advice *node,
                                 struct sw_arena *arena);
