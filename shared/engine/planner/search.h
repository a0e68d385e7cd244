/* search.h: a local search for how many nodes each pool should have.
 *
 * A step adds some nodes to one pool, and then takes as many as it can from each pool in turn. When
 * no step helps by the estimate, the result is packed for real. Where that shows the estimate to be
 * wrong, it is corrected and the search goes on. */
#pragma once

#include "shared/engine/planner/rearrangement.h"

/* Replaces `best` if it finds a better arrangement. `may_scale` lets idle workloads be scaled to
 * zero. */
void sw_search(const struct sw_rearrangement *from, bool may_scale, struct sw_arrangement *best);
