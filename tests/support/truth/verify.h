/* verify.h: judges a plan by what a generated fleet really uses. It reads the plan as plain data,
 * and shares no code with the planner. */
#pragma once

#include "tests/support/truth/apply.h"

/* Adds a fault for each rule of docs/plan.md that the plan breaks. Returns what true_apply() does.
 */
struct true_fleet *true_verify(const struct true_fleet *fleet, const struct sw_fleet_plan *plan,
                               struct true_faults *faults);

/* How many of the nodes that stay could each still go, if its pods moved to the others. A greedy
 * planner may leave some, so that is no fault. Pools of shared GPUs are not tried. */
int true_spare_nodes(struct true_fleet *after, const struct sw_fleet_plan *plan);
