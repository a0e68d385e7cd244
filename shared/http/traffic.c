#include "shared/http/traffic.h"

#include <time.h>

#include "shared/http/metrics.h"

static const struct sw_metric requests_total = {
    "sliceward_requests_total",
    SW_COUNTER,
    "Requests answered, by HTTP status.",
    SW_TEXTS("route", "code"),
};
static const struct sw_metric duration_seconds = {
    "sliceward_request_duration_seconds",
    SW_HISTOGRAM,
    "Time from a request's headers to its reply being ready.",
    SW_TEXTS("route"),
};

static const char *label_of(const struct sw_route *route)
{
    return route ? route->path : "other";
}

void sw_traffic_start(const struct sw_route *route)
{
    sw_metric_start(&duration_seconds, SW_TEXTS(label_of(route)));
    for (const char *const *code = SW_TEXTS("200", "503"); *code; code++)
        sw_metric_start(&requests_total, SW_TEXTS(label_of(route), *code));
    for (const char *const *code = SW_TEXTS("400", "413"); route->max_body > 0 && *code; code++)
        sw_metric_start(&requests_total, SW_TEXTS(label_of(route), *code));
    if (route->needs_trusted_client)
        sw_metric_start(&requests_total, SW_TEXTS(label_of(route), "403"));
}

double sw_traffic_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sw_traffic_record(const struct sw_route *route, enum sw_http_status status, double started)
{
    const char code[] = {(char)('0' + status / 100), (char)('0' + status / 10 % 10),
                         (char)('0' + status % 10), '\0'};

    sw_metric_add(&requests_total, SW_TEXTS(label_of(route), code), 1);
    sw_metric_observe(&duration_seconds, SW_TEXTS(label_of(route)), sw_traffic_now() - started);
}
