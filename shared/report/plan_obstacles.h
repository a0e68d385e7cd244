/* plan_obstacles.h: what would block a fleet's plan, or why it changes nothing. */
#pragma once

#include "shared/report/runbook/waves.h"

/* A few sentences, in `arena`. They are not yet safe for a terminal. */
sw_texts sw_plan_obstacles(const struct sw_fleet_plan *plan, const struct sw_waves *waves,
                           struct sw_arena *arena);
