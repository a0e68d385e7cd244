/* apply.h: carries a plan out on a true fleet, and finds what does not fit. */
#pragma once

#include "shared/engine/planner/fleet_plan.h"
#include "tests/support/truth/fleet.h"

/* Sentences that say what is wrong. A zeroed one has none. */
struct true_faults {
    struct sw_buf text; /* a line for each */
    int count;
};

SW_PRINTF(2, 3) void true_fault(struct true_faults *faults, const char *format, ...);
void true_faults_done(struct true_faults *faults);
#define AUTO_TRUE_FAULTS SW_CLEANUP(true_faults_done)

/* Returns the fleet as it would be afterwards, which borrows from `fleet` and from the plan.
 *
 * It stands in for the GPU Operator and for the scheduler. A pod stays where it is unless the plan
 * lists it as leaving, and else goes to one of the nodes that the plan gives its workload. A plan
 * need not list batch work or pods without GPUs, so those go wherever there is room. */
struct true_fleet *true_apply(const struct true_fleet *fleet, const struct sw_fleet_plan *plan,
                              struct true_faults *faults);

/* What the plan says about the workload, or NULL. */
const struct sw_planned_workload *true_planned_workload(const struct sw_fleet_plan *plan,
                                                        const struct true_workload *workload);
