/* suggest.h: what to do about one workload. */
#pragma once

#include "shared/engine/advice/advice.h"

/* Fills in the suggestions of a profile whose figures are set. `host` is where it typically runs,
 * and may be NULL. */
void sw_suggest(const struct sw_cluster_state *cluster, const struct sw_node_info *info,
                struct sw_workload_profile *profile, int64_t now, struct sw_arena *arena);
