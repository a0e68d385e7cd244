/* ops.h: what serve tells probes and Prometheus. */
#pragma once

#include "cli/background.h"

struct sw_ops {
    struct sw_background *background;
    atomic_bool stopping;
    int64_t telemetry_read_at; /* set it to the time of the start; then the metrics' own */
};

/* The context of each is a `struct sw_ops`. Only one thread may serve the metrics. */
sw_handler sw_ops_health, sw_ops_readiness, sw_ops_metrics;
