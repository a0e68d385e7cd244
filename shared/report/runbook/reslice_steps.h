/* reslice_steps.h: the steps that give empty nodes the labels, taints and layout of their new
 * pools. */
#pragma once

#include "shared/report/runbook/fleet_writer.h"

void sw_writer_reslice(struct sw_fleet_writer *w, const struct sw_wave *wave);
