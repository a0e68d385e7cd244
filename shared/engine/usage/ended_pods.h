/* ended_pods.h: what a pod that has ended held of a shared GPU. The exporter names only some of a
 * shared GPU's pods, so without this the others' load would pass to those once the others are
 * deleted. */
#pragma once

#include "shared/engine/usage/node_usage.h"

/* Returns true, and sets `held`, if the run is over, lasted at least a step, and is known to have
 * held GPU replicas. */
SW_MUST_USE bool sw_ended_run_shared(const struct sw_node_usage *node, const struct sw_pod_run *run,
                                     struct sw_allocation_total *held);
