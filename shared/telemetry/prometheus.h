/* prometheus.h: range queries against Prometheus's HTTP API. */
#pragma once

#include "shared/base/reader.h"
#include "shared/http/client.h"

struct sw_prometheus {
    struct sw_client *client;
    struct sw_endpoint endpoint;
    const struct sw_task *task; /* may be NULL */
};

enum sw_query_result {
    SW_QUERY_OK,
    SW_QUERY_TOO_LARGE, /* a shorter range may work */
    SW_QUERY_FAILED,
};

/* Called for each series with its labels, and its list of points. */
typedef void sw_series_visitor(void *context, const struct sw_json *labels,
                               const struct sw_json *points);

/* Evaluates `query` at the end of each step from `first_step` to `last_step`. Sets `err` unless it
 * returns SW_QUERY_OK. */
SW_MUST_USE enum sw_query_result sw_prometheus_query(const struct sw_prometheus *prometheus,
                                                     const char *query, int64_t first_step,
                                                     int64_t last_step, sw_series_visitor *visit,
                                                     void *context, struct sw_error *err);

/* Reads one point. The value is NaN for "NaN" and the infinities. */
double sw_prometheus_point(const struct sw_json *point, int64_t *step);
