/* plan_result.h: writes an arrangement out as a plan's pools, nodes, workloads and notes. */
#pragma once

#include "shared/engine/planner/rearrangement.h"

struct sw_fleet_totals {
    double bill;
    int64_t gpus;
};

/* Of the nodes that the arrangement keeps. With NULL, of all of today's. */
struct sw_fleet_totals sw_totals_of(const struct sw_fleet *fleet,
                                    const struct sw_arrangement *arrangement);

/* `from->movables` is NULL if only the first stage has run. */
void sw_describe_plan(const struct sw_rearrangement *from, const struct sw_arrangement *arrangement,
                      struct sw_fleet_plan *plan);
