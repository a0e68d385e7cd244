/* prometheus.h: range queries against Prometheus's HTTP API, or Thanos's or Mimir's. */
#pragma once

#include "shared/kube/api.h"
#include "shared/telemetry/reply.h"
#include "shared/telemetry/store_credentials.h"

enum {
    SW_REREAD_STEPS = 2,           /* the newest steps were incomplete when they were last read */
    SW_POINTS_PER_REPLY = 1500000, /* what a long read aims for: about 30 MB of JSON */
    SW_MAX_HISTORY_SERIES = 4000000,
};

/* What every query is narrowed to. */
struct sw_series_selector {
    sw_labels labels;    /* from the config */
    const char *cluster; /* PromQL matchers that leave out other clusters; may be NULL */
};

/* Zero it, and set `client` and `credentials`; then open it. */
struct sw_prometheus {
    struct sw_client *client;
    struct sw_store_credentials *credentials; /* may be NULL if the settings call for none */
    const struct sw_task *task;               /* may be NULL */
    int64_t deadline_ms;    /* no query goes on past this time on the monotonic clock; 0 for none */
    size_t max_reply_bytes; /* 0 for the client's own limit */
    size_t max_series;      /* in a history; 0 for SW_MAX_HISTORY_SERIES */

    /* It is called with the share of a long read that is done, from 0 to 1. May be NULL. */
    void (*progress)(double done);

    struct sw_arena arena;
    struct sw_endpoint endpoint;
    struct sw_series_selector selector;
    const struct sw_prometheus_settings *renewed_by; /* set if `credentials` is in use */

    /* These take the place of the client and the endpoint, for a store behind the API server. */
    struct sw_kube *kube;
    const char *proxy_path;
};

/* Reads the files that the settings name, so open it afresh for each read: they may rotate. It
 * borrows `url` and `settings`. */
SW_MUST_USE bool sw_prometheus_open(struct sw_prometheus *prometheus, const char *url,
                                    const struct sw_prometheus_settings *settings,
                                    struct sw_error *err);

/* Opens a Service through the API server's proxy, which passes no credentials on. It borrows its
 * arguments. */
void sw_prometheus_open_by_proxy(struct sw_prometheus *prometheus, struct sw_kube *kube,
                                 const char *proxy_path, const sw_labels *selector);

/* It frees neither the client nor the credentials. */
void sw_prometheus_close(struct sw_prometheus *prometheus);

static inline size_t sw_prometheus_max_series(const struct sw_prometheus *prometheus)
{
    return prometheus->max_series > 0 ? prometheus->max_series : SW_MAX_HISTORY_SERIES;
}

/* A window takes many replies, and each may bring new series. Fails if `count` is too many. */
SW_MUST_USE bool sw_prometheus_check_series(const struct sw_prometheus *prometheus, size_t count,
                                            struct sw_error *err);

enum sw_query_result {
    SW_QUERY_OK,
    SW_QUERY_TOO_LARGE, /* a shorter range may work */
    SW_QUERY_FAILED,
};

/* A query is evaluated at the end of every `stride` steps from `first_step` to `last_step`. */
struct sw_query {
    const char *text;
    int64_t first_step, last_step, stride;
    sw_series_visitor *visit;
    void *context;
    bool *warned; /* set if the reply has warnings, as one that lacks some data does. May be NULL */
};

/* Each of these three sets `err` unless it returns SW_QUERY_OK, and waits while the store throttles
 * it. The first sends the query as it is. */
SW_MUST_USE enum sw_query_result sw_prometheus_query_once(const struct sw_prometheus *prometheus,
                                                          const struct sw_query *query,
                                                          struct sw_error *err);

/* Splits the steps into as many parts as the store's limits need, and asks for the oldest first. */
SW_MUST_USE enum sw_query_result sw_prometheus_query(const struct sw_prometheus *prometheus,
                                                     const struct sw_query *query,
                                                     struct sw_error *err);

/* For a query that sums up all the steps, such as `max_over_time(METRIC[$window])`. It is split in
 * the same way. Each part is evaluated once, at its last step, with its length for `$window`. */
SW_MUST_USE enum sw_query_result sw_prometheus_query_window(const struct sw_prometheus *prometheus,
                                                            const struct sw_query *query,
                                                            struct sw_error *err);

/* These build selectors in which users' text stays text. The first returns
 * `METRIC{MATCHERS,EXTRA...}`, where `matchers` is PromQL of our own and may be empty. The second
 * returns `LABEL=~"..."`, which matches exactly the given values. */
const char *sw_promql_selector(struct sw_arena *arena, const char *metric, const char *matchers,
                               const struct sw_series_selector *extra);
const char *sw_promql_one_of(struct sw_arena *arena, const char *label, const sw_texts *values);

/* Stores limit a query's length. This divides any number of values among matchers that are each
 * short enough for a query. */
sw_texts sw_promql_batches(struct sw_arena *arena, const char *label, const sw_texts *values);

/* Returns the query with a duration of so many steps in place of each `$window`. */
const char *sw_promql_with_window(struct sw_arena *arena, const char *query, int64_t steps);
