/* metrics.h: the process's counters and gauges, in Prometheus's text format. Safe from any thread.
 */
#pragma once

#include "shared/base/text.h"
#include "shared/http/route.h"

enum sw_metric_type {
    SW_COUNTER,
    SW_GAUGE,
};

/* Define each as a static constant. It is shown from its first update on. */
struct sw_metric {
    const char *name;
    enum sw_metric_type type;
    const char *help;
    const char *const *labels; /* their names, ending with NULL; NULL for none */
};

/* `values` has one for each label. Keep them to a bounded set. */
void sw_metric_add(const struct sw_metric *metric, const char *const *values, double amount);
void sw_metric_set(const struct sw_metric *metric, const char *const *values, double value);

/* GET /metrics. It needs no context. */
sw_handler sw_metrics_handle;
