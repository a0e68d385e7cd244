/* opencost.h: the query for the node prices that OpenCost, or Kubecost, exports. */
#pragma once

#include "shared/telemetry/prometheus.h"

/* Returns PromQL that gives each node's hourly price in USD, by the labels `node` and
 * `exported_node`. `selector` narrows it to one cluster. */
const char *sw_opencost_query(const struct sw_series_selector *selector, struct sw_arena *arena);
