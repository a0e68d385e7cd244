/* waves.h: puts a fleet plan's changes in an order that leaves no pod without a place.
 *
 * Each wave does what the free capacity allows at that moment, as sw_pod_fit() judges it.
 * docs/runbook.md explains the order. */
#pragma once

#include "shared/report/runbook/wave.h"

/* The result lives in `arena`, and borrows from the plan. `now` is that of the plan's usage. */
struct sw_waves sw_waves_of(const struct sw_fleet_plan *plan, int64_t now, struct sw_arena *arena);
