/* engine.h: runs the engine's stages on one cluster state and one history.
 *
 * Scores, NodeTwins, WorkloadProfiles, annotations and reports all read the same analysis, so they
 * cannot disagree. Each stage reads only those before it. The planner runs only when a command asks
 * for a plan. An analysis is reference-counted (refcount.h). */
#pragma once

#include "shared/engine/placement/placement.h"

struct sw_analysis {
    const struct sw_cluster_state *cluster; /* with the hardware that the history shows */
    const struct sw_history *history;
    int64_t now;

    struct sw_usage usage;
    struct sw_costs costs;
    struct sw_advice advice;
    struct sw_placement placement;
};

/* Both take their own references to the cluster state and the history, and keep none to a join. The
 * second is for a caller that needs the join as well. */
struct sw_analysis *sw_analyze(const struct sw_cluster_state *cluster,
                               const struct sw_history *history, int64_t now);
struct sw_analysis *sw_analyze_join(const struct sw_join *join);
