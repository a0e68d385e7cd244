/* advise.h: runs the engine once, for the commands that report. */
#pragma once

#include "cli/source.h"
#include "shared/engine/advice.h"
#include "shared/telemetry/prometheus.h"

/* A cluster that has been read, and the way to its Prometheus. A zeroed one is empty. */
struct sw_study {
    const struct sw_cluster *cluster;
    struct sw_prometheus prometheus; /* its client is NULL without --prometheus-url */
    int64_t window_seconds;
    char namespace[256]; /* as sw_source_namespace() gave it */
};

void sw_study_done(struct sw_study *study);
#define SW_AUTO_STUDY SW_CLEANUP(sw_study_done)

SW_MUST_USE bool sw_study_open(struct sw_study *study, const struct sw_options *options,
                               enum sw_reading reading, struct sw_error *err);

/* For the window that ends at `time`, or now if that is NULL. Returns new advice, or NULL with
 * `err` set. */
SW_MUST_USE const struct sw_advice *sw_study_advise(const struct sw_study *study, const char *time,
                                                    struct sw_error *err);
