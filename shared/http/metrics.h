/* metrics.h: the process's metrics, in Prometheus's text format. Safe from any thread. Once a
 * series exists, an update takes no lock and allocates nothing. */
#pragma once

#include "shared/http/route.h"

enum sw_metric_type {
    SW_COUNTER,
    SW_GAUGE,
    SW_HISTOGRAM, /* of seconds */
};

/* Define each as a static constant. A series is shown from its first update on. */
struct sw_metric {
    const char *name;
    enum sw_metric_type type;
    const char *help;
    const char *const *labels; /* their names, ending with NULL; NULL for none */
};

/* In all of these, `values` has a value for each label. Series are never freed, so take the values
 * from a bounded set. */

/* Shows the series at 0, so that rate() sees its first event. */
void sw_metric_start(const struct sw_metric *metric, const char *const *values);

void sw_metric_add(const struct sw_metric *metric, const char *const *values, double amount);

/* NaN, which means unknown, hides the series. */
void sw_metric_set(const struct sw_metric *metric, const char *const *values, double value);

void sw_metric_observe(const struct sw_metric *metric, const char *const *values, double seconds);

/* These write a gauge whose series come and go, which therefore cannot be kept here. NaN writes no
 * line. */
#define SW_METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
void sw_metric_write_header(struct sw_buf *out, const struct sw_metric *metric);
void sw_metric_write(struct sw_buf *out, const struct sw_metric *metric, const char *const *values,
                     double value);

/* GET /metrics. It needs no context. */
sw_handler sw_metrics_handle;
