/* temporary_nodes.h: what to say where a wave adds nodes that may not be had. */
#pragma once

#include "shared/report/runbook/steps.h"
#include "shared/report/runbook/wave.h"

/* Warns if `count` more nodes like this one would take its Karpenter NodePool past a limit. */
void sw_steps_check_limits(struct sw_step_writer *steps, const struct sw_fleet_plan *plan,
                           const struct sw_node_info *like, size_t count);

/* Adds a file that stops the wave's `to_stop`, and a note that offers it in place of the step. */
void sw_steps_offer_stopping(struct sw_step_writer *steps, const struct sw_wave *wave);
