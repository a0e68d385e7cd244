#include "server/instance.h"

#include "server/gauges.h"
#include "shared/base/version.h"
#include "shared/http/metrics.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

static const struct sw_metric build_info = {
    "sliceward_build_info",
    SW_GAUGE,
    "Always 1.",
    SW_TEXTS("version"),
};
static const struct sw_metric ready = {
    "sliceward_ready",
    SW_GAUGE,
    "1 if this instance answers /readyz with 200.",
    NULL,
};
static const struct sw_metric leader = {
    "sliceward_leader",
    SW_GAUGE,
    "1 if this instance is the one that publishes.",
    NULL,
};
static const struct sw_metric cache_age = {
    "sliceward_cache_age_seconds",
    SW_GAUGE,
    "Time since the API server last sent a list, an event or a bookmark.",
    SW_TEXTS("kind"),
};
static const struct sw_metric telemetry_age = {
    "sliceward_telemetry_age_seconds",
    SW_GAUGE,
    "Time since Prometheus last answered, or since the start if it has not.",
    NULL,
};
static const struct sw_metric log_lines_dropped = {
    "sliceward_log_lines_dropped_total",
    SW_COUNTER,
    "Log lines that were dropped because standard error was read too slowly.",
    NULL,
};

enum sw_handled sw_health_liveness(void *context, const struct sw_request *request,
                                   struct sw_reply *reply)
{
    (void)context;
    (void)request;
    return sw_reply_text(reply, SW_HTTP_OK, "ok");
}

enum sw_handled sw_health_readiness(void *context, const struct sw_request *request,
                                    struct sw_reply *reply)
{
    const struct sw_instance *instance = context;

    if (atomic_load(&instance->stopping))
        return sw_reply_text(reply, SW_HTTP_UNAVAILABLE, "sliceward is shutting down");
    if (!sw_tls_has_certificate(instance->tls))
        return sw_reply_text(reply, SW_HTTP_UNAVAILABLE, "sliceward has no certificate yet");
    if (instance->flags.secret_paths && !atomic_load(&instance->secret_paths.is_ready))
        return sw_reply_text(reply, SW_HTTP_UNAVAILABLE,
                             "sliceward has not read its webhook configurations yet");
    if (!sw_cache_is_synced(instance->cache))
        return sw_reply_not_synced(reply);
    if (sw_cache_awaits_lists(instance->cache))
        return sw_reply_text(reply, SW_HTTP_UNAVAILABLE,
                             "sliceward has not looked for pools and DRA devices yet");
    return sw_health_liveness(context, request, reply);
}

static void set_cache_ages(const struct sw_cache *cache)
{
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++) {
        int64_t age_ms = sw_cache_knows(cache, kind) ? sw_cache_age_ms(cache, kind) : -1;

        sw_metric_set(&cache_age, SW_TEXTS(sw_kinds[kind].name),
                      age_ms >= 0 ? (double)age_ms / 1000 : NAN);
    }
}

/* An expired history no longer says when it was read, so we remember that here. */
static void set_telemetry_age(struct sw_instance *instance)
{
    SW_AUTO_UNREF const struct sw_history *history = sw_shared_ref_get(&instance->history);

    if (history && history->read_at > 0)
        instance->telemetry_read_at = history->read_at;
    sw_metric_set(&telemetry_age, NULL, (double)(sw_now() - instance->telemetry_read_at));
}

enum sw_handled sw_health_metrics(void *context, const struct sw_request *request,
                                  struct sw_reply *reply)
{
    struct sw_instance *instance = context;
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_shared_ref_get(&instance->analysis);
    struct sw_reply readiness = {0};

    sw_health_readiness(instance, request, &readiness);
    sw_metric_set(&ready, NULL, readiness.status == SW_HTTP_OK ? 1 : 0);
    sw_buf_done(&readiness.body);
    sw_metric_set(&build_info, SW_TEXTS(SW_VERSION), 1);
    sw_metric_set(&leader, NULL, instance->kube && sw_lease_is_held(&instance->lease) ? 1 : 0);
    sw_metric_set(&log_lines_dropped, NULL, (double)sw_log_dropped_lines());
    set_cache_ages(instance->cache);
    if (instance->prometheus_url)
        set_telemetry_age(instance);
    if (analysis)
        sw_gauges_export(analysis);
    return sw_metrics_handle(NULL, request, reply);
}
