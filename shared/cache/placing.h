/* placing.h: one round of scoring, with the assumptions that it reads and the one that it adds. */
#pragma once

#include "shared/cache/assumptions.h"
#include "shared/engine/engine.h"
#include "shared/engine/placement/score.h"

/* Scores the entrants, and assumes that the pod goes to the winner. `advice` may be NULL. */
void sw_place(struct sw_assumptions *assumptions, const struct sw_cluster_state *cluster,
              const struct sw_analysis *analysis, const struct sw_pod *pod,
              struct sw_scored_node *nodes, size_t count, int64_t now);
