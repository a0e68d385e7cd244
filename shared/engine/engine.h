/* engine.h: runs the engine's stages on one cluster state and one history.
 *
 * Scores, NodeTwins, WorkloadProfiles, annotations and reports all read the same analysis, so they
 * cannot disagree. Each stage reads only those before it. The planner runs only for a caller that
 * asks for it. An analysis is reference-counted (refcount.h). */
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
    const struct sw_consolidation *consolidation; /* NULL until the function below is called */
    const struct sw_stages *stages;               /* holds all but the last two */
};

/* Both take their own references to the cluster state and the history, and keep none to a join. The
 * second is for a caller that needs the join as well. */
struct sw_analysis *sw_analyze(const struct sw_cluster_state *cluster,
                               const struct sw_history *history, int64_t now);
struct sw_analysis *sw_analyze_join(const struct sw_join *join);

/* Returns the same analysis with no consolidation, and not shared yet. Only placement runs again.
 */
struct sw_analysis *sw_analysis_copy(const struct sw_analysis *analysis);

/* Gives an analysis that is not shared yet the nodes that can go, and takes a reference. They may
 * come from an earlier analysis. */
void sw_analysis_set_consolidation(struct sw_analysis *analysis,
                                   const struct sw_consolidation *consolidation);
