/* batch.h: makes room for batch work that has no pod now, such as a nightly job at noon. */
#pragma once

#include "shared/engine/planner/demand.h"

/* Adds pods to the batch workloads, until each pool has room for its batch work at any one step. */
void sw_add_batch_peaks(const struct sw_fleet *fleet, const struct sw_demand *demand);
