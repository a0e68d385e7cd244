/* dcgm_names.h: the names, units and labels under which dcgm-exporter's series arrive. They differ
 * with the exporter's version and the scrape configuration, and nothing else knows how. */
#pragma once

#include "shared/model/history.h"
#include "shared/telemetry/prometheus.h"

/* Each is in per cent, MiB or watts, except the Xid, which is a code. */
enum sw_measure {
    SW_MEASURE_GPU_UTILIZATION,
    SW_MEASURE_SLICE_UTILIZATION,
    SW_MEASURE_VIDEO_UTILIZATION,
    SW_MEASURE_MEMORY_USED,
    SW_MEASURE_MEMORY_FREE,
    SW_MEASURE_MEMORY_RESERVED,
    SW_MEASURE_MEMORY_TOTAL,
    SW_MEASURE_XID,
    SW_MEASURE_ACTIVITY, /* plus an sw_activity */
};

struct sw_dcgm_metric {
    const char *name;     /* after DCGM_FI_ */
    double scale;         /* from its unit to the measure's */
    const char *matchers; /* for the series in which it holds that measure; may be NULL */
    int measure;
    bool is_fallback; /* it counts only above 0, and where those before it have nothing */
};

/* Returns the next metric that holds the measure, or NULL. The first has the oldest name. */
const struct sw_dcgm_metric *sw_dcgm_metric_next(int measure, const struct sw_dcgm_metric *after);

#define SW_DCGM_METRICS(metric, measure) \
    for (const struct sw_dcgm_metric *(metric) = sw_dcgm_metric_next(measure, NULL); (metric); \
         (metric) = sw_dcgm_metric_next(measure, metric))

const char *sw_dcgm_selector(struct sw_arena *arena, const struct sw_dcgm_metric *metric,
                             const struct sw_series_selector *selector);

/* Returns a query for every GPU and slice, with each selector between `before` and `after`. */
const char *sw_dcgm_all_devices(struct sw_arena *arena, const struct sw_series_selector *selector,
                                const char *before, const char *after);

/* Returns a query for `FUNCTION(METRIC[RANGE])` of every metric of the measure, in its unit. */
const char *sw_dcgm_query(struct sw_arena *arena, int measure, const char *function,
                          const char *range, const struct sw_series_selector *selector);

/* Says which metric a series is from, in the result of such queries joined by `or`. `measure` is
 * the first query's. */
const struct sw_dcgm_metric *sw_dcgm_metric_of(const sw_labels *labels, int measure);

/* Returns a series with the labels' names and no measurements. It borrows from the labels. */
struct sw_series sw_dcgm_identify(const sw_labels *labels, bool with_pod, struct sw_arena *arena);

/* Returns the GPU's index on its node, or "". */
const char *sw_dcgm_gpu_index(const sw_labels *labels);

/* Does sw_dcgm_identify() read this label? */
bool sw_dcgm_is_identity_label(const char *name);

/* Relabelling rules and some stores change a label's case and drop its punctuation. So this
 * compares only letters and digits with each of `plain_names`, which are in lower case. */
bool sw_label_name_is_one_of(const char *name, const char *const *plain_names);
