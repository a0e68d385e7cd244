/* fleet_runbook.h: the steps and files that carry out a fleet's plan, and undo it. */
#pragma once

#include "shared/report/runbook/steps.h"
#include "shared/report/runbook/waves.h"

/* The runbook lives in `arena`. It is empty for a plan that changes nothing. */
struct sw_runbook sw_fleet_runbook_of(const struct sw_fleet_plan *plan,
                                      const struct sw_waves *waves, struct sw_arena *arena);
