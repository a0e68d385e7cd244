#include "shared/telemetry/extender_calls.h"

#include <math.h>

#include "shared/model/history.h"

static void keep_value(void *context, const sw_labels *labels, const sw_points *points)
{
    (void)labels;
    SW_EACH (point, *points)
        *(double *)context = point->value;
}

/* The value is NaN if the query has no result. */
static bool read_value(const struct sw_prometheus *prometheus, const char *text, int64_t now,
                       double *value, struct sw_error *err)
{
    const int64_t step = sw_step_of(now);
    const struct sw_query query = {text, step, step, 1, keep_value, value, NULL};

    *value = NAN;
    return sw_prometheus_query_once(prometheus, &query, err) == SW_QUERY_OK;
}

static const char *increase_of(const char *series, int minutes, struct sw_arena *arena)
{
    return sw_arena_printf(arena, "sum(increase(%s[%dm]))", series, minutes);
}

bool sw_extender_calls_read(const struct sw_prometheus *prometheus, int64_t now,
                            struct sw_extender_calls *calls, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_series_selector *ours = &prometheus->selector;
    const char *bindings = sw_promql_selector(&arena, "sliceward_verdicts_total",
                                              "subject=\"binding\",outcome!=\"deny\"", ours);
    const char *filters = sw_promql_selector(&arena, "sliceward_requests_total",
                                             "route=\"/filter\",code=\"200\"", ours);
    const char *expiries = sw_promql_selector(
        &arena, "sliceward_client_certificate_expiry_timestamp_seconds", "", ours);
    struct sw_extender_calls result = {0};
    double expiry;
    const struct {
        const char *text;
        double *value;
    } queries[] = {
        {increase_of(bindings, SW_CALLS_RECENT_MINUTES, &arena), &result.recent_bindings},
        /* A pod is filtered before it is bound, so this looks back a little further. */
        {increase_of(filters, SW_CALLS_RECENT_MINUTES + 5, &arena), &result.recent_calls},
        {increase_of(filters, SW_CALLS_EARLIER_DAYS * 24 * 60, &arena), &result.earlier_calls},
        /* An instance that the scheduler has left still shows the certificate before a renewal. */
        {sw_arena_printf(&arena, "max(last_over_time(%s[%dm]))", expiries, SW_CALLS_RECENT_MINUTES),
         &expiry},
    };

    for (size_t i = 0; i < SW_COUNT(queries); i++)
        if (!read_value(prometheus, queries[i].text, now, queries[i].value, err))
            return false;
    /* A certificate's year has four digits. */
    result.certificate_expiry = expiry > 0 && expiry < 253402300800.0 ? (int64_t)expiry : 0;
    *calls = result;
    return true;
}
