/* operator_values.h: what a fleet plan adds to the GPU Operator's settings. */
#pragma once

#include "shared/engine/planner/fleet_plan.h"
#include "shared/report/runbook/steps.h"

/* The values of the two labels that configure a node. NULL stands for no label. */
struct sw_config_labels {
    const char *mig, *plugin;
};

/* What a resliced node is labelled with. Removing a label would leave its slices in place, or give
 * it the operator's default sharing, so these may name a config that turns that off. */
struct sw_config_labels sw_config_labels_for(const struct sw_planned_node *node);

/* Adds the Helm values if any node is resliced, and a step if they differ from today's. */
void sw_steps_configure_operator(struct sw_step_writer *steps, const struct sw_fleet_plan *plan);
