#include "shared/telemetry/scorecard_queries.h"

#include <inttypes.h>

struct answer {
    double value;
    size_t series;
};

static void on_series(void *context, const struct sw_json *labels, const sw_points *points)
{
    struct answer *answer = context;

    (void)labels;
    answer->series++;
    SW_EACH (point, *points)
        answer->value = point->value;
}

/* "$window" in the query stands for the history's length. */
static bool run_query(const struct sw_prometheus *prometheus, const struct sw_history *history,
                      const char *query, double *value, struct sw_error *err)
{
    static const char variable[] = "$window";
    SW_AUTO_BUF struct sw_buf text = {0};
    struct answer answer = {NAN, 0};
    int64_t step = history->read_at / SW_STEP_SECONDS; /* the last step may end in the future */

    for (const char *found = strstr(query, variable); found; found = strstr(query, variable)) {
        sw_buf_printf(&text, "%.*s%" PRId64 "s", (int)(found - query), query,
                      (history->last_step - history->first_step + 1) * SW_STEP_SECONDS);
        query = found + strlen(variable);
    }
    sw_buf_add(&text, query);

    if (sw_prometheus_query(prometheus,
                            &(struct sw_query){text.data, step, step, 1, on_series, &answer, NULL},
                            err) != SW_QUERY_OK)
        return false;
    *value = answer.value;
    return answer.series <= 1 ||
           sw_fail(err, "it gives %zu series; reduce them to one, as with sum() or max()",
                   answer.series);
}

/* The metric holds a GPU's last code and never resets, so this counts GPUs, not faults. */
static const char *xid_query(const struct sw_prometheus *prometheus, struct sw_arena *arena)
{
    static const int hardware_codes[] = {SW_HARDWARE_XIDS};
    const char *xid =
        sw_promql_selector(arena, "DCGM_FI_DEV_XID_ERRORS", "", &prometheus->selector);
    const char *any = "";

    for (size_t i = 0; i < SW_COUNT(hardware_codes); i++)
        any = sw_arena_printf(arena, "%s%s%s == %d", any, i > 0 ? " or " : "", xid,
                              hardware_codes[i]);
    return sw_arena_printf(arena,
                           "count(count by (UUID) (count_over_time((%s)[$window:5m]))) or 0 * "
                           "count(last_over_time(%s[$window]))",
                           any, xid);
}

bool sw_scorecard_queries_read(const struct sw_prometheus *prometheus,
                               const struct sw_settings *settings, const struct sw_history *history,
                               struct sw_scorecard_queries *queries, struct sw_arena *arena,
                               struct sw_error *err)
{
    const char *restarts = sw_arena_printf(
        arena,
        "round(sum(increase(%s[$window]) and on (namespace, pod) last_over_time(%s[$window])))",
        sw_promql_selector(arena, "kube_pod_container_status_restarts_total", "",
                           &prometheus->selector),
        sw_promql_selector(arena, "kube_pod_container_resource_requests",
                           "resource=~\"nvidia_com_.*\"", &prometheus->selector));

    queries->extras = SW_NEW(arena, double, settings->scorecard.count);
    if (!run_query(prometheus, history, restarts, &queries->restarts, err) ||
        !run_query(prometheus, history, xid_query(prometheus, arena), &queries->hardware_xid_gpus,
                   err))
        return sw_error_prefix(err, "cannot read Prometheus");
    for (size_t i = 0; i < settings->scorecard.count; i++)
        if (!run_query(prometheus, history, settings->scorecard.items[i].query, &queries->extras[i],
                       err))
            return sw_error_prefix(err, "the scorecard's row \"%s\"",
                                   settings->scorecard.items[i].name);
    return true;
}
