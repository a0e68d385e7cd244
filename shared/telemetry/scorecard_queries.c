#include "shared/telemetry/scorecard_queries.h"

#include "shared/base/map.h"
#include "shared/telemetry/dcgm_names.h"

struct answer {
    double sum; /* of all points; NaN with none */
    size_t series;
};

static void add_points(void *context, const sw_labels *labels, const sw_points *points)
{
    struct answer *answer = context;

    (void)labels;
    answer->series++;
    SW_EACH (point, *points)
        answer->sum = isnan(answer->sum) ? point->value : answer->sum + point->value;
}

/* The history's last step may end in the future, so the window ends with the last whole one. */
static struct sw_query over_window(const struct sw_history *history, const char *text,
                                   sw_series_visitor *visit, void *context)
{
    int64_t last = history->read_at / SW_STEP_SECONDS;

    return (struct sw_query){
        text, last - (history->last_step - history->first_step), last, 1, visit, context, NULL};
}

/* Only its author knows how the parts of such a query would add up, so it is never split. */
static bool read_row(const struct sw_prometheus *prometheus, const struct sw_history *history,
                     const char *text, double *value, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct answer answer = {NAN, 0};
    struct sw_query query = over_window(history, text, add_points, &answer);

    query.text = sw_promql_with_window(&scratch, text, query.last_step - query.first_step + 1);
    query.first_step = query.last_step;
    if (sw_prometheus_query_once(prometheus, &query, err) != SW_QUERY_OK)
        return false;
    *value = answer.sum;
    return answer.series <= 1 ||
           sw_fail(err, "it gives %zu series; reduce them to one, as with sum() or max()",
                   answer.series);
}

/* It adds up each container's rise in each step. So copies of a counter count once, and parts of
 * the window add up exactly, which the extrapolations of increase() do not. */
static bool read_restarts(const struct sw_prometheus *prometheus, const struct sw_history *history,
                          double *restarts, struct sw_error *err)
{
    static const char container[] = "by (namespace, pod, container)";
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *counter = sw_promql_selector(&scratch, "kube_pod_container_status_restarts_total",
                                             "", &prometheus->selector);
    const char *gpus = sw_promql_selector(&scratch, "kube_pod_container_resource_requests",
                                          "resource=~\"nvidia_com_.*\"", &prometheus->selector);
    const char *text = sw_arena_printf(
        &scratch,
        "sum(clamp_min(max %s (max_over_time(%s[5m])) - (max %s (max_over_time(%s[5m] offset 5m)) "
        "or min %s (min_over_time(%s[5m]))), 0) and on (namespace, pod) last_over_time(%s[10m]))",
        container, counter, container, counter, container, counter, gpus);
    struct answer answer = {NAN, 0};
    const struct sw_query query = over_window(history, text, add_points, &answer);

    if (sw_prometheus_query(prometheus, &query, err) != SW_QUERY_OK)
        return false;
    *restarts = answer.sum;
    return true;
}

struct xid_count {
    struct sw_arena arena;
    struct sw_map faulty_gpus;
    bool is_exported;
};

static void note_gpu(void *context, const sw_labels *labels, const sw_points *points)
{
    struct xid_count *count = context;
    const struct sw_series series = sw_dcgm_identify(labels, false, &count->arena);
    const char *host = sw_startswith(series.device, "GPU-") ? "" : series.hostname;
    const char *gpu = sw_arena_printf(&count->arena, "%s %.*s", host,
                                      (int)strcspn(series.device, "/"), series.device);

    count->is_exported = true;
    SW_EACH (point, *points)
        if (point->value > 0)
            sw_map_set(&count->faulty_gpus, &count->arena, gpu, gpu);
}

/* The metric holds a GPU's last code and never resets, so this counts GPUs, not faults. */
static bool read_xids(const struct sw_prometheus *prometheus, const struct sw_history *history,
                      double *gpus, struct sw_error *err)
{
    static const int hardware_codes[] = {SW_HARDWARE_XIDS};
    struct xid_count count = {0};
    struct sw_arena *arena = &count.arena;
    bool ok = true;

    SW_DCGM_METRICS (metric, SW_MEASURE_XID) {
        const char *xid = sw_dcgm_selector(arena, metric, &prometheus->selector), *any = "";

        for (size_t i = 0; i < SW_COUNT(hardware_codes); i++)
            any = sw_arena_printf(arena, "%s%s%s == %d", any, i > 0 ? " or " : "", xid,
                                  hardware_codes[i]);

        const char *text = sw_arena_printf(
            arena, "count_over_time((%s)[$window:5m]) or 0 * count(last_over_time(%s[$window]))",
            any, xid);
        const struct sw_query query = over_window(history, text, note_gpu, &count);
        ok = ok && sw_prometheus_query_window(prometheus, &query, err) == SW_QUERY_OK;
    }
    *gpus = count.is_exported ? (double)count.faulty_gpus.count : NAN;
    sw_arena_done(arena);
    return ok;
}

bool sw_scorecard_queries_read(const struct sw_prometheus *prometheus,
                               const struct sw_settings *settings, const struct sw_history *history,
                               struct sw_scorecard_queries *queries, struct sw_arena *arena,
                               struct sw_error *err)
{
    struct sw_prometheus narrowed = *prometheus;

    narrowed.selector.cluster = history->cluster;
    queries->extras = SW_NEW(arena, double, settings->scorecard.count);
    if (!read_restarts(&narrowed, history, &queries->restarts, err) ||
        !read_xids(&narrowed, history, &queries->hardware_xid_gpus, err))
        return sw_error_prefix(err, "cannot read Prometheus");
    for (size_t i = 0; i < settings->scorecard.count; i++)
        if (!read_row(prometheus, history, settings->scorecard.items[i].query, &queries->extras[i],
                      err))
            return sw_error_prefix(err, "the scorecard's row \"%s\"",
                                   settings->scorecard.items[i].name);
    return true;
}
