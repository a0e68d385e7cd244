/* runbook.h: writes out a node's plan as the steps and files that apply it and undo it. The
 * engine's planner makes the decisions, and nothing here changes the cluster. */
#pragma once

#include "shared/engine/planner/node_plan.h"
#include "shared/report/runbook/steps.h"

/* The runbook lives in `arena`. */
struct sw_runbook sw_runbook_of(const struct sw_node_plan *plan,
                                const struct sw_cluster_state *cluster, struct sw_arena *arena);
