#include "shared/telemetry/dcgm.h"

#include <inttypes.h>

#include "shared/base/text.h"
#include "shared/telemetry/draft.h"

/* Old exporters print a huge number for a blank reading. */
#define MAX_MEMORY_MIB 2000000000.0

enum {
    REREAD_STEPS = 2, /* the newest steps were incomplete when they were last read */
    FIRST_CHUNK_STEPS = 12,
    MAX_CHUNK_STEPS = 288,
    POINTS_PER_REPLY = 100000, /* about 3 MB of JSON */
};

enum measure {
    UTILIZATION,
    MEMORY_USED,
    MEMORY_TOTAL,
};

struct reading {
    struct sw_draft *draft;
    enum measure measure;
    size_t series_seen;
};

static const char *first_label(const struct sw_json *labels, const char *const *names)
{
    for (; *names; names++)
        if (*sw_json_text(labels, *names))
            return sw_json_text(labels, *names);
    return "";
}

/* Prometheus renames the workload's labels to exported_* where they clash with the exporter's own.
 * Where it does not, or a GPU is free, `pod` may be either. */
static bool names_the_exporter(const struct sw_json *labels, const char *hostname)
{
    const char *pod = sw_json_text(labels, "pod");

    return *sw_json_text(labels, "exported_pod") || sw_equal(pod, hostname) ||
           strstr(pod, "dcgm-exporter") ||
           sw_is_one_of(sw_json_text(labels, "container"),
                        SW_TEXTS("exporter", "dcgm-exporter", "nvidia-dcgm-exporter"));
}

static struct sw_series identify(const struct sw_json *labels, struct sw_arena *arena)
{
    const char *hostname = first_label(labels, SW_TEXTS("Hostname", "hostname"));
    const char *namespace = sw_json_text(labels, "namespace"), *pod = sw_json_text(labels, "pod");
    bool from_exporter = names_the_exporter(labels, hostname);
    struct sw_series series = {
        .device =
            sw_arena_printf(arena, "%s/%s", first_label(labels, SW_TEXTS("UUID", "gpu", "device")),
                            sw_json_text(labels, "GPU_I_ID")),
        .mig_profile = sw_json_text(labels, "GPU_I_PROFILE"),
        .hostname = hostname,
        .node_label =
            first_label(labels, SW_TEXTS("node", "kubernetes_node", "node_name", "nodename")),
        .exporter = from_exporter ? sw_arena_printf(arena, "%s/%s", namespace, pod) : "",
        .namespace = first_label(labels, SW_TEXTS("exported_namespace", "namespace")),
        .pod = from_exporter ? sw_json_text(labels, "exported_pod") : pod,
        .model_name = sw_json_text(labels, "modelName"),
        .total_mib = NAN,
    };

    /* Slices that are made again reuse their numbers. */
    series.device = sw_arena_printf(arena, "%s%s", series.device, series.mig_profile);
    series.namespace = *series.pod ? series.namespace : "";
    series.key = sw_arena_printf(arena, "%s %s %s %s/%s", hostname, series.node_label,
                                 series.device, series.namespace, series.pod);
    return series;
}

static void on_series(void *context, const struct sw_json *labels, const struct sw_json *points)
{
    struct reading *reading = context;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_series identity = identify(labels, &scratch);
    struct sw_series *series = sw_draft_series(reading->draft, &identity);

    reading->series_seen++;
    SW_JSON_ITEMS (point, points) {
        int64_t step;
        double value = sw_prometheus_point(&point, &step);

        if (!(value >= 0 && value < (reading->measure == UTILIZATION ? 101 : MAX_MEMORY_MIB)))
            continue;
        if (reading->measure == UTILIZATION)
            sw_draft_record(reading->draft, series, step,
                            (struct sw_sample){(float)fmin(value, 100), NAN});
        else if (reading->measure == MEMORY_USED)
            sw_draft_record(reading->draft, series, step, (struct sw_sample){NAN, (float)value});
        else
            series->total_mib = fmaxf(series->total_mib, (float)value);
    }
}

/* Stores the most series that any one query returned. */
static enum sw_query_result read_chunk(const struct sw_prometheus *prometheus,
                                       struct sw_draft *draft, int64_t first_step,
                                       int64_t last_step, size_t *most_series, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *chunk =
        sw_arena_printf(&scratch, "[%" PRId64 "s]", (last_step - first_step + 1) * SW_STEP_SECONDS);
    const char *usable = sw_arena_printf(
        &scratch, "max_over_time(DCGM_FI_DEV_FB_USED%s) + min_over_time(DCGM_FI_DEV_FB_FREE%s)",
        chunk, chunk);
    const struct {
        enum measure measure;
        const char *query;
    } queries[] = {
        /* For a MIG slice GPU_UTIL is absent or 0, and the engine's activity stands in for it. */
        {UTILIZATION, "avg_over_time(DCGM_FI_DEV_GPU_UTIL{GPU_I_PROFILE=\"\"}[5m])"},
        {UTILIZATION, "100 * avg_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE{GPU_I_PROFILE!=\"\"}[5m])"
                      " or avg_over_time(DCGM_FI_DEV_GPU_UTIL{GPU_I_PROFILE!=\"\"}[5m]) > 0"},
        {MEMORY_USED, "max_over_time(DCGM_FI_DEV_FB_USED[5m])"},
        {MEMORY_TOTAL,
         sw_arena_printf(&scratch, "%s + max_over_time(DCGM_FI_DEV_FB_RESERVED%s) or %s", usable,
                         chunk, usable)},
    };

    *most_series = 0;
    for (size_t i = 0; i < SW_COUNT(queries); i++) {
        struct reading reading = {draft, queries[i].measure, 0};
        int64_t from = reading.measure == MEMORY_TOTAL ? last_step : first_step;
        enum sw_query_result result = sw_prometheus_query(prometheus, queries[i].query, from,
                                                          last_step, on_series, &reading, err);

        if (result != SW_QUERY_OK)
            return result;
        *most_series = SW_MAX(*most_series, reading.series_seen);
    }
    return SW_QUERY_OK;
}

/* Newest first, in chunks sized by the number of series that the last one had. */
static bool read_steps(const struct sw_prometheus *prometheus, struct sw_draft *draft,
                       int64_t first_step, struct sw_error *err)
{
    int64_t steps = FIRST_CHUNK_STEPS, ceiling = MAX_CHUNK_STEPS;

    for (int64_t last = draft->last_step; last >= first_step;) {
        size_t series;

        steps = SW_MIN(steps, last - first_step + 1);
        enum sw_query_result result =
            read_chunk(prometheus, draft, last - steps + 1, last, &series, err);
        if (result == SW_QUERY_OK) {
            last -= steps;
            steps = SW_MIN(ceiling, SW_MAX(POINTS_PER_REPLY / (int64_t)SW_MAX(series, 1), 1));
        } else if (result == SW_QUERY_TOO_LARGE && steps > 1) {
            ceiling = steps /= 2;
        } else {
            return false;
        }
    }
    return true;
}

const struct sw_history *sw_dcgm_read(const struct sw_prometheus *prometheus,
                                      const struct sw_history *previous, int64_t window_seconds,
                                      int64_t now, struct sw_error *err)
{
    SW_CLEANUP(sw_draft_done) struct sw_draft draft = {.last_step = sw_step_of(now)};
    int64_t from = draft.first_step = draft.last_step - window_seconds / SW_STEP_SECONDS + 1;

    if (previous && previous->series.count > 0 && previous->first_step <= draft.first_step) {
        from = SW_MAX(from, SW_MIN(previous->last_step, draft.last_step) - REREAD_STEPS + 1);
        sw_draft_carry_over(&draft, previous, from);
    }
    if (!read_steps(prometheus, &draft, from, err)) {
        sw_error_prefix(err, "cannot read Prometheus");
        return NULL;
    }

    struct sw_history *history = sw_draft_finish(&draft);
    history->read_at = now;
    return history;
}
