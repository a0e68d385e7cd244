/* scorecard_queries.h: the scorecard's figures that Prometheus computes, one number each. */
#pragma once

#include "shared/model/history.h"
#include "shared/telemetry/prometheus.h"

/* NaN stands for a query that gave nothing. */
struct sw_scorecard_queries {
    double restarts, hardware_xid_gpus;
    double *extras; /* one for each of the settings' scorecard rows, in `arena` */
};

/* Runs the queries over the window of `history`. A row's query must give one series at most. */
SW_MUST_USE bool sw_scorecard_queries_read(const struct sw_prometheus *prometheus,
                                           const struct sw_settings *settings,
                                           const struct sw_history *history,
                                           struct sw_scorecard_queries *queries,
                                           struct sw_arena *arena, struct sw_error *err);
