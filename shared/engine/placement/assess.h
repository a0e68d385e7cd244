/* assess.h: what it costs to put one pod on one node. docs/placement.md explains the terms.
 * Whatever a term reads of a node must be in the key of alike_nodes.c, except its devices' load. */
#pragma once

#include "shared/engine/placement/placement.h"
#include "shared/policy/policy_input.h"

/* A node's cost is the sum of these, in thousandths of a GPU. Those up to SW_LAST_RISK are risks to
 * the pod, and are far larger than the rest. */
enum sw_cost_term {
    SW_COST_MEMORY,
    SW_COST_XID,
    SW_COST_RULE,
    SW_COST_SIZE,
    SW_COST_OVERLOAD,
    SW_COST_FULL,
    SW_COST_PREFERENCE,
    SW_COST_CROWDING,
    SW_COST_FRAGMENTATION,
    SW_COST_ADVICE,
    SW_COST_PACKING,
    SW_COST_COUNT,
    SW_LAST_RISK = SW_COST_OVERLOAD,
    SW_LAST_ABOVE_REMOVAL = SW_COST_PREFERENCE, /* these count for more than emptying a node */
};

/* "memory", "fragmentation" and so on. */
extern const char *const sw_cost_term_names[];

/* A pod that is looking for a node. It borrows everything. */
struct sw_score_context {
    const struct sw_cluster_state *cluster;
    const struct sw_placement *placement; /* may be older than `cluster`, or NULL */
    const struct sw_map *assumed;         /* an sw_pod_list by node name; may be NULL */
    const struct sw_pod *pod;
    /* The same pod as `placement` has it on a node, if it runs already; else NULL. */
    const struct sw_pod *running;
    /* These two are set only for a pod that asks for GPUs. */
    struct sw_policy_input input;
    struct sw_usage_estimate estimate;
};

struct sw_score_context sw_score_context_of(const struct sw_cluster_state *cluster,
                                            const struct sw_placement *placement,
                                            const struct sw_map *assumed, const struct sw_pod *pod,
                                            int64_t now);

struct sw_assessment {
    double terms[SW_COST_COUNT];
    struct sw_forecast forecast; /* for the pod's first GPU request */
    bool can_go;                 /* the plan removes the node; score.c works out what that costs */
};

/* Returns false if the node is NULL, has no GPUs, or lacks an NVIDIA resource that the pod asks
 * for. */
SW_MUST_USE bool sw_assess(const struct sw_score_context *context, const struct sw_node_info *node,
                           struct sw_assessment *assessment);

/* What one pod's assessments of nodes that are alike have in common. */
struct sw_alike_assessment;

/* The same, for a node that sw_placement_changes() does not name, and a pod that does not prefer
 * nodes by name or by labels such as the host name. `*alike` starts as NULL, and is shared by the
 * nodes with the same number. The result is valid until the next call, and NULL stands for false.
 */
const struct sw_assessment *sw_assess_unchanged(const struct sw_score_context *context,
                                                const struct sw_node_placement *known,
                                                struct sw_alike_assessment **alike,
                                                struct sw_arena *arena);
