/* dcgm.h: reads dcgm-exporter's series from Prometheus into a history. */
#pragma once

#include "shared/model/history.h"
#include "shared/telemetry/prometheus.h"

/* Returns the history of the window that ends at `now`, or NULL with `err` set. What `previous`,
 * which may be NULL, already holds is not asked for again. */
SW_MUST_USE struct sw_history *sw_dcgm_read(const struct sw_prometheus *prometheus,
                                            const struct sw_history *previous,
                                            int64_t window_seconds, int64_t now,
                                            struct sw_error *err);

/* A history is continued only if it has this source, which differs with the tenant and selector. */
uint64_t sw_dcgm_source(const struct sw_prometheus *prometheus);
