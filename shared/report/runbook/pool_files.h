/* pool_files.h: a fleet plan's pools, as their autoscalers or their owners need them. */
#pragma once

#include "shared/engine/planner/fleet_plan.h"
#include "shared/report/runbook/steps.h"

#define SW_LABEL_NODE_POOL "karpenter.sh/nodepool"

bool sw_node_is_karpenters(const struct sw_node_info *node);

/* Does whoever makes the node set this label? The GPU Operator's own pods set others. */
bool sw_label_is_given(const char *key);

/* Adds pools.yaml and Karpenter's objects, and a step if a pool must be created. */
void sw_steps_declare_pools(struct sw_step_writer *steps, const struct sw_fleet_plan *plan);
