/* placing.h: scores nodes for a pod, counting the pods that were scored just before it. */
#pragma once

#include "shared/cache/assumptions.h"
#include "shared/engine/engine.h"
#include "shared/engine/placement/score.h"

/* Scores the nodes, and assumes that the pod goes to the best one. `analysis` may be NULL. */
void sw_place(struct sw_assumptions *assumptions, const struct sw_cluster_state *cluster,
              const struct sw_analysis *analysis, const struct sw_pod *pod,
              struct sw_scored_node *nodes, size_t count, int64_t now);
