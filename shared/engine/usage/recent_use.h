/* recent_use.h: what each of a node's devices carries now, and which pods share it. Scores read
 * this, through node_load.h. */
#pragma once

#include "shared/engine/usage/workload_profile.h"

/* The last few minutes on one device, corrected for the pods that have come or gone since, as far
 * as their use is known. */
struct sw_recent_use {
    const char *device; /* its id */
    const char *mig_profile;
    double load, memory_mib, total_mib;
    sw_texts pods;        /* the keys of the pods that are known to share it */
    sw_texts likely_pods; /* and of those that are matched to it (matching.h) */
};

typedef SW_LIST(struct sw_recent_use) sw_recent_uses;

/* Has one for each device with recent data. `profiles` has one for each of the join's workloads.
 * The result lives in `arena`, and borrows from the cluster and the history. */
sw_recent_uses sw_recent_uses_of(const struct sw_join *join, const struct sw_node_usage *node,
                                 const struct sw_workload_profile *profiles,
                                 struct sw_arena *arena);
