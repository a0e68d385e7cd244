/* benefit.h: what a node would gain by changing to a layout. Without a gain, no change is advised.
 */
#pragma once

#include "shared/engine/advice/layout_trial.h"
#include "shared/engine/advice/workload_advice.h"

/* Is no workload on the node overloaded, and does none share a GPU against a rule? */
bool sw_node_is_healthy(const struct sw_layout_trial *trial,
                        const struct sw_workload_advice *workloads);

/* The trial must have been evaluated, and compared with the node. */
enum sw_benefit sw_benefit_of(const struct sw_layout_trial *trial,
                              const struct sw_workload_advice *workloads);

/* A shared GPU that is always full does not show how much more its pods need. Returns the pods on
 * each GPU if any is like that, else 0. */
int64_t sw_pods_per_crowded_gpu(const struct sw_layout_trial *trial);
