/* workload_steps.h: the step that resizes workloads, or scales them to zero. */
#pragma once

#include "shared/report/runbook/fleet_writer.h"

void sw_writer_change_workloads(struct sw_fleet_writer *w, const struct sw_wave *wave);
