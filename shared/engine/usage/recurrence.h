/* recurrence.h: which workloads come and go, and will need their GPUs again. */
#pragma once

#include "shared/engine/usage/workload_profile.h"

/* Sets `returns` and `last_run_step` in `profiles`, which has one for each of the join's workloads.
 * A CronJob returns. So does a workload with no pod on a node, if a pod of it is pending or if it
 * is the latest of several runs. Runs may be different workloads whose names share a stem. */
void sw_find_recurring(const struct sw_join *join, struct sw_workload_profile *profiles);
