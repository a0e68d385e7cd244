/* waste.h: the GPU models, ranked by their idle GPU-hours. It needs no prices. */
#pragma once

#include "shared/report/table.h"
#include "shared/report/workloads.h"

/* With `only`, it counts just those workloads, and no unallocated hours. */
struct sw_table sw_waste_table(const struct sw_analysis *analysis, const sw_workload_list *only,
                               struct sw_arena *arena);

/* Is some of the window without a price, so that money does not rank all of the waste? */
bool sw_has_unpriced_hours(const struct sw_analysis *analysis);
