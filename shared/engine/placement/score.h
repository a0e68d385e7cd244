/* score.h: which of the nodes on offer suits a pod best, and why. docs/placement.md has the
 * reasons for the terms and their sizes. */
#pragma once

#include "shared/engine/advice/advice.h"
#include "shared/policy/policy_input.h"

#define SW_SCORE_MAX 10

/* Nodes behind this many score 0, which a reply need not list. */
#define SW_SCORED_NODES 64

/* A node's cost is the sum of these, in thousandths of a card. Those up to SW_LAST_RISK are risks
 * to the pod, and dwarf the rest. */
enum sw_cost_term {
    SW_COST_MEMORY,
    SW_COST_XID,
    SW_COST_RULE,
    SW_COST_OVERLOAD,
    SW_COST_FULL,
    SW_COST_PREFERENCE,
    SW_COST_CROWDING,
    SW_COST_FRAGMENTATION,
    SW_COST_ADVICE,
    SW_COST_PACKING,
    SW_COST_COUNT,
    SW_LAST_RISK = SW_COST_OVERLOAD,
};

/* "memory", "fragmentation", ... */
const char *sw_cost_term_name(enum sw_cost_term term);

/* A pod that is looking for a node. It borrows everything. */
struct sw_score_context {
    const struct sw_cluster_state *cluster;
    const struct sw_advice *advice; /* may be older than the view, or NULL */
    const struct sw_map *assumed;   /* an sw_pod_list by node name; may be NULL */
    const struct sw_pod *pod;
    int64_t now;
    struct sw_policy_input input; /* both only for a pod that asks for GPUs */
    struct sw_usage_estimate estimate;
};

struct sw_score_context sw_score_context_of(const struct sw_cluster_state *cluster,
                                            const struct sw_advice *advice,
                                            const struct sw_map *assumed, const struct sw_pod *pod,
                                            int64_t now);

struct sw_assessment {
    double terms[SW_COST_COUNT];
    struct sw_forecast forecast; /* for the pod's first GPU request */
    bool fits;                   /* by our count of GPUs, CPU and memory */
};

/* False if the host has no GPUs, or not the kind that the pod asks for. */
SW_MUST_USE bool sw_assess(const struct sw_score_context *contest, const struct sw_node_info *info,
                           struct sw_assessment *assessment);

struct sw_scored_node {
    const struct sw_node_info *info; /* may be NULL for a node that we do not know */
    int score;                       /* set by sw_score_all(), from 0 to SW_SCORE_MAX */
};

/* Scores are relative to the best node. Returns the one that alone has the top score, where the
 * scheduler will most likely put the pod; or NULL if we have no favourite. */
const struct sw_scored_node *sw_score_all(const struct sw_score_context *contest,
                                          struct sw_scored_node *entrants, size_t count);
