/* search.h: a local search for how many nodes each pool should have.
 *
 * A step adds some nodes to one pool, and then takes as many as it can from each pool in turn. The
 * best step by the estimate is packed for real, and taken if it is better than what we have. */
#pragma once

#include "shared/engine/planner/arrangement.h"

/* Replaces `best`, which is complete, each time it finds a better arrangement. `may_scale` lets
 * idle workloads be scaled to zero. */
void sw_search(const struct sw_rearrangement *from, bool may_scale, struct sw_arrangement *best);
