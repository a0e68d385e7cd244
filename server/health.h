/* health.h: what serve tells probes and Prometheus. */
#pragma once

#include "server/background.h"

struct sw_health {
    struct sw_background *background;
    atomic_bool stopping;
    int64_t telemetry_read_at; /* set it to the start time; the metrics handler then updates it */
};

/* The context of each is a `struct sw_health`. Only one thread may serve the metrics. */
sw_handler sw_health_liveness, sw_health_readiness, sw_health_metrics;
