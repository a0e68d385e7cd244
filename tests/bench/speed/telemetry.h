/* telemetry.h: generated DCGM series, one for each GPU pod of the fleet. Every value has noise in
 * it, so that a history cannot be made smaller than a real one would be. */
#pragma once

#include "tests/bench/speed/fleet.h"

/* Answers a query_range form as Prometheus would, going by the metric that the query names. */
void add_range_reply(struct sw_buf *out, const struct fleet *fleet, const char *form);
