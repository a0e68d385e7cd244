/* assumptions.h: where the pods that we have just scored have most likely gone. The scheduler binds
 * in the background and never tells an extender the winner, so these stand in until the watch shows
 * the truth. Safe from any thread. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/engine/placement/score.h"

/* If the scheduler never binds the pod, its assumption ends after this long. */
#define SW_ASSUMPTION_SECONDS 15

struct sw_assumptions;

struct sw_assumptions *sw_assumptions_new(void);
void sw_assumptions_free(struct sw_assumptions *assumptions);
SW_DEFINE_CLEANUP(struct sw_assumptions *, sw_assumptions_free)

/* Replaces the pod's assumption. Takes its own reference, and copies `node`. */
void sw_assume(struct sw_assumptions *assumptions, const struct sw_pod *pod, const char *node,
               int64_t now);

/* Call it when the pod is gone, or is being scheduled again. */
void sw_assumptions_drop(struct sw_assumptions *assumptions, const struct sw_meta *pod);

/* A copy for one request. A zeroed one is empty. */
struct sw_assumed {
    struct sw_arena arena;
    struct sw_map by_node; /* an sw_pod_list for each, oldest first */
    sw_objects held;
};

void sw_assumed_done(struct sw_assumed *assumed);
#define SW_AUTO_ASSUMED SW_CLEANUP(sw_assumed_done)

/* Returns the assumptions about pods that `cluster` still shows as pending. */
SW_MUST_USE struct sw_assumed sw_assumptions_read(struct sw_assumptions *assumptions,
                                                  const struct sw_cluster_state *cluster,
                                                  int64_t now);

/* Scores the nodes, counting the pods that were scored just before this one, and assumes that the
 * pod goes to the best node. `analysis` may be NULL. */
void sw_place(struct sw_assumptions *assumptions, const struct sw_cluster_state *cluster,
              const struct sw_analysis *analysis, const struct sw_pod *pod,
              struct sw_scored_node *nodes, size_t count, int64_t now);
