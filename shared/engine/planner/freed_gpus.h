/* freed_gpus.h: what the nodes that a plan removes could take instead. Owned nodes stay, so this is
 * what their plan is worth. */
#pragma once

#include "shared/engine/planner/rearrangement.h"

/* Sets `could_take` in a plan that is otherwise complete. */
void sw_find_use_for_freed_gpus(const struct sw_rearrangement *from,
                                const struct sw_arrangement *arrangement,
                                struct sw_fleet_plan *plan);
