/* extender_calls.h: reads from Prometheus whether the scheduler still calls sliceward. */
#pragma once

#include "shared/model/extender_calls.h"
#include "shared/telemetry/prometheus.h"

SW_MUST_USE bool sw_extender_calls_read(const struct sw_prometheus *prometheus, int64_t now,
                                        struct sw_extender_calls *calls, struct sw_error *err);
