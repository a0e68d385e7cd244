/* recommend.h: chooses how to slice a node for the workloads that were seen on it. docs/advice.md
 * has the rules. */
#pragma once

#include "shared/engine/advice/recommendation.h"
#include "shared/engine/advice/workload_advice.h"

struct sw_node_advice {
    const struct sw_node_info *info;
    const struct sw_node_profile *profile;
    const char *unsliceable; /* why it cannot be sliced, or NULL */
    struct sw_recommendation recommendation;
};

/* `workloads` has the advice for each of the usage's workloads. `waiting`, which may be NULL, is a
 * workload that must not share and has a pending pod that selects this node. The result lives in
 * `arena`. */
struct sw_node_advice sw_advise_node(const struct sw_usage *usage,
                                     const struct sw_node_profile *node,
                                     const struct sw_workload_advice *workloads,
                                     const struct sw_workload_profile *waiting,
                                     struct sw_arena *arena);
