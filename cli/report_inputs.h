/* report_inputs.h: runs the engine once, for the commands that report. */
#pragma once

#include "cli/source.h"
#include "shared/engine/engine.h"
#include "shared/telemetry/prometheus.h"

/* A cluster that has been read, and the way to its Prometheus. A zeroed one is empty. */
struct sw_report_inputs {
    const struct sw_cluster_state *cluster;
    struct sw_prometheus prometheus; /* its client is NULL without --prometheus-url */
    int64_t window_seconds;
    char namespace[256]; /* as sw_source_namespace() gave it */
};

void sw_report_inputs_done(struct sw_report_inputs *inputs);
#define SW_AUTO_REPORT_INPUTS SW_CLEANUP(sw_report_inputs_done)

SW_MUST_USE bool sw_report_inputs_open(struct sw_report_inputs *inputs,
                                       const struct sw_options *options, enum sw_reading reading,
                                       struct sw_error *err);

/* For the window that ends at `time`, or now if that is NULL. Returns a new join, or NULL with
 * `err` set. */
SW_MUST_USE const struct sw_join *sw_report_inputs_join(const struct sw_report_inputs *inputs,
                                                        const char *time, struct sw_error *err);

/* The same, with the engine run on it. */
SW_MUST_USE const struct sw_analysis *sw_report_inputs_advise(const struct sw_report_inputs *inputs,
                                                              const char *time,
                                                              struct sw_error *err);
