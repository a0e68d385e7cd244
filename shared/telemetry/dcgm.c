#include "shared/telemetry/dcgm.h"

#include <inttypes.h>

#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "shared/telemetry/owners.h"

/* Old exporters print a huge number for a blank reading. */
#define BLANK_FROM 2000000000

enum {
    REREAD_STEPS = 2, /* the newest steps were incomplete when they were last read */
    FIRST_CHUNK_STEPS = 12,
    MAX_CHUNK_STEPS = 288,
    GAP_RETRY_SECONDS = SW_HOUR, /* reading a gap again can cost as much as the whole window */
    POINTS_PER_REPLY = 1500000,  /* about 30 MB of JSON */
};

enum measure {
    UTILIZATION,
    MEMORY_USED,
    MEMORY_TOTAL,
    ACTIVITY,
    XID,
};

/* The steps being read, and what the queries for them have shown. */
struct chunk {
    const struct sw_prometheus *prometheus;
    struct sw_history_builder *builder;
    struct sw_arena arena;
    int64_t first_step, last_step;
    size_t most_series;
    enum sw_query_result result; /* no query is sent after one has failed */
    bool warned;
    struct sw_error *err;
};

struct reading {
    struct sw_history_builder *builder;
    enum measure measure;
    enum sw_activity activity;
    size_t series_seen;
    bool saw_blank;
};

static const char *first_label(const struct sw_json *labels, const char *const *names)
{
    for (; *names; names++)
        if (sw_is_set(sw_json_text(labels, *names)))
            return sw_json_text(labels, *names);
    return "";
}

/* Prometheus renames the workload's labels to exported_* where they clash with the exporter's own.
 * Where it does not, or a GPU is free, `pod` may be either. */
static bool names_the_exporter(const struct sw_json *labels, const char *hostname)
{
    const char *pod = sw_json_text(labels, "pod");

    return sw_is_set(sw_json_text(labels, "exported_pod")) || sw_streq(pod, hostname) ||
           strstr(pod, "dcgm-exporter") ||
           sw_is_one_of(sw_json_text(labels, "container"),
                        SW_TEXTS("exporter", "dcgm-exporter", "nvidia-dcgm-exporter"));
}

/* An Xid belongs to the GPU, whichever pod is named beside it. */
static struct sw_series identify(const struct sw_json *labels, enum measure measure,
                                 struct sw_arena *arena)
{
    const char *hostname = first_label(labels, SW_TEXTS("Hostname", "hostname"));
    const char *namespace = sw_json_text(labels, "namespace");
    const char *pod = sw_json_text(labels, "pod");
    bool from_exporter = names_the_exporter(labels, hostname);
    struct sw_series series = {
        /* New MIG slices reuse old ones' numbers, so the profile is part of the name. */
        .device = sw_arena_printf(
            arena, "%s/%s%s", first_label(labels, SW_TEXTS("UUID", "gpu", "device")),
            sw_json_text(labels, "GPU_I_ID"), sw_json_text(labels, "GPU_I_PROFILE")),
        .mig_profile = sw_json_text(labels, "GPU_I_PROFILE"),
        .hostname = hostname,
        .node_label =
            first_label(labels, SW_TEXTS("node", "kubernetes_node", "node_name", "nodename")),
        .exporter = from_exporter ? sw_arena_printf(arena, "%s/%s", namespace, pod) : "",
        .namespace = first_label(labels, SW_TEXTS("exported_namespace", "namespace")),
        .pod = measure == XID ? "" : first_label(labels, SW_TEXTS("exported_pod", "pod")),
        .model_name = sw_json_text(labels, "modelName"),
        .total_mib = NAN,
        .is_virtual = sw_is_set(sw_json_text(labels, "vgpu")),
        .owner_kind = "",
        .owner_name = "",
    };

    if (!sw_is_set(series.pod))
        series.namespace = "";
    series.key = sw_arena_printf(arena, "%s %s %s %s/%s", hostname, series.node_label,
                                 series.device, series.namespace, series.pod);
    return series;
}

static void record_xid(struct sw_series *series, int64_t step, double code)
{
    static const int hardware_codes[] = {SW_HARDWARE_XIDS};

    for (size_t i = 0; i < SW_COUNT(hardware_codes); i++) {
        if (code == hardware_codes[i] && step > series->xid_step) {
            series->xid = hardware_codes[i];
            series->xid_step = step;
        }
    }
}

static void on_series(void *context, const struct sw_json *labels, const sw_points *points)
{
    struct reading *reading = context;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_series identity = identify(labels, reading->measure, &scratch);
    struct sw_series *series = sw_history_builder_series(reading->builder, &identity);

    reading->series_seen++;
    SW_EACH (point, *points) {
        int64_t step = point->step;
        double value = point->value;
        bool blank = value >= (reading->measure == UTILIZATION ? 101 : BLANK_FROM / 1000);

        reading->saw_blank |= blank;
        if (blank || !(value >= 0))
            continue;
        if (reading->measure == UTILIZATION)
            sw_history_builder_record(reading->builder, series, step,
                                      (struct sw_sample){(float)fmin(value, 100), NAN});
        else if (reading->measure == MEMORY_USED)
            sw_history_builder_record(reading->builder, series, step,
                                      (struct sw_sample){NAN, (float)value});
        else if (reading->measure == XID && step <= reading->builder->last_step)
            record_xid(series, step, value);
        else if (reading->measure == ACTIVITY)
            sw_history_builder_record_hour(reading->builder, series, step / SW_STEPS_PER_HOUR,
                                           reading->activity, (float)value);
        else if (reading->measure == MEMORY_TOTAL)
            series->total_mib = fmaxf(series->total_mib, (float)value);
    }
}

static void run_query(struct chunk *chunk, struct reading *reading, const char *text)
{
    struct sw_query query = {text,      chunk->first_step, chunk->last_step, 1,
                             on_series, reading,           &chunk->warned};

    if (chunk->result != SW_QUERY_OK)
        return;
    if (reading->measure == MEMORY_TOTAL)
        query.first_step = query.last_step;
    if (reading->measure == ACTIVITY) {
        query.stride = SW_STEPS_PER_HOUR;
        query.first_step += (query.stride - query.first_step % query.stride) % query.stride;
        query.last_step += (query.stride - query.last_step % query.stride) % query.stride;
    }
    chunk->result = sw_prometheus_query_once(chunk->prometheus, &query, chunk->err);
    chunk->most_series = SW_MAX(chunk->most_series, reading->series_seen);
}

static const char *metric(struct chunk *chunk, const char *name, const char *matchers)
{
    return sw_promql_selector(&chunk->arena, sw_arena_printf(&chunk->arena, "DCGM_FI_%s", name),
                              matchers, &chunk->prometheus->selector);
}

/* One blank reading spoils its whole step. Filtering takes a subquery, which costs many times more,
 * so it is sent only after a blank has been seen, and keeps only the spoiled steps. */
static void read_steps_of(struct chunk *chunk, enum measure measure, const char *function,
                          const char *selector)
{
    struct reading reading = {.builder = chunk->builder, .measure = measure};

    run_query(chunk, &reading, sw_arena_printf(&chunk->arena, "%s(%s[5m])", function, selector));
    if (reading.saw_blank)
        run_query(chunk, &reading,
                  sw_arena_printf(&chunk->arena,
                                  "%s((%s < %d)[5m:10s]) and max_over_time(%s[5m]) >= %d", function,
                                  selector, BLANK_FROM, selector, BLANK_FROM));
}

static void read_activity(struct chunk *chunk)
{
    static const struct {
        const char *name;
        int scale;
    } sources[SW_ACTIVITY_COUNT] = {
        [SW_SM_ACTIVE] = {"PROF_SM_ACTIVE", 100},
        [SW_SM_OCCUPANCY] = {"PROF_SM_OCCUPANCY", 100},
        [SW_MEMORY_BANDWIDTH] = {"PROF_DRAM_ACTIVE", 100},
        [SW_POWER] = {"DEV_POWER_USAGE", 1},
    };

    for (enum sw_activity activity = 0; activity < SW_ACTIVITY_COUNT; activity++)
        run_query(
            chunk,
            &(struct reading){.builder = chunk->builder, .measure = ACTIVITY, .activity = activity},
            sw_arena_printf(&chunk->arena, "%d * avg_over_time(%s[1h])", sources[activity].scale,
                            metric(chunk, sources[activity].name, "")));
}

/* The metric keeps a GPU's last code indefinitely, so only a change means a new fault. A gap in
 * scraping of up to an hour does not count as a change. */
static void read_xids(struct chunk *chunk)
{
    static const char gpu[] = "(UUID, gpu, Hostname, hostname)";
    const char *xid = metric(chunk, "DEV_XID_ERRORS", "");

    if (chunk->last_step > chunk->builder->last_step - SW_RECENT_XID_STEPS)
        run_query(
            chunk, &(struct reading){.builder = chunk->builder, .measure = XID},
            sw_arena_printf(&chunk->arena,
                            "%s > 0 unless on %s (max by %s (%s) == (max by %s (%s offset 5m) or "
                            "max by %s (last_over_time(%s[1h] offset 5m))))",
                            xid, gpu, gpu, xid, gpu, xid, gpu, xid));
}

static void read_chunk(struct chunk *chunk)
{
    struct sw_arena *arena = &chunk->arena;
    const char *range = sw_arena_printf(
        arena, "[%" PRId64 "s]", (chunk->last_step - chunk->first_step + 1) * SW_STEP_SECONDS);
    const char *used = metric(chunk, "DEV_FB_USED", "");
    const char *on_slices = "GPU_I_PROFILE!=\"\"";
    const char *usable = sw_arena_printf(arena, "max_over_time(%s%s) + min_over_time(%s%s)", used,
                                         range, metric(chunk, "DEV_FB_FREE", ""), range);

    read_steps_of(chunk, UTILIZATION, "avg_over_time",
                  metric(chunk, "DEV_GPU_UTIL", "GPU_I_PROFILE=\"\""));
    /* For a MIG slice GPU_UTIL is absent or 0, and the engine's activity stands in for it. */
    run_query(chunk, &(struct reading){.builder = chunk->builder, .measure = UTILIZATION},
              sw_arena_printf(arena, "100 * avg_over_time(%s[5m]) or avg_over_time(%s[5m]) > 0",
                              metric(chunk, "PROF_GR_ENGINE_ACTIVE", on_slices),
                              metric(chunk, "DEV_GPU_UTIL", on_slices)));
    read_steps_of(chunk, MEMORY_USED, "max_over_time", used);
    run_query(chunk, &(struct reading){.builder = chunk->builder, .measure = MEMORY_TOTAL},
              sw_arena_printf(arena, "%s + max_over_time(%s%s) or %s", usable,
                              metric(chunk, "DEV_FB_RESERVED", ""), range, usable));
    read_activity(chunk);
    read_xids(chunk);
    sw_arena_done(arena);
}

/* Reads the newest steps first, in chunks sized by the number of series in the previous chunk. */
static bool read_steps(const struct sw_prometheus *prometheus, struct sw_history_builder *builder,
                       int64_t first_step, struct sw_gap *gap, struct sw_error *err)
{
    int64_t steps = FIRST_CHUNK_STEPS, ceiling = MAX_CHUNK_STEPS;

    for (int64_t last = builder->last_step; last >= first_step;) {
        steps = SW_MIN(steps, last - first_step + 1);

        struct chunk chunk = {.prometheus = prometheus,
                              .builder = builder,
                              .first_step = last - steps + 1,
                              .last_step = last,
                              .err = err};
        read_chunk(&chunk);
        if (chunk.result == SW_QUERY_OK) {
            if (chunk.warned)
                gap->first_step = chunk.first_step;
            last -= steps;
            steps = SW_MIN(ceiling, SW_MAX(POINTS_PER_REPLY / (int64_t)SW_MAX(chunk.most_series, 1),
                                           FIRST_CHUNK_STEPS));
            if (prometheus->progress)
                prometheus->progress((double)(builder->last_step - last) /
                                     (double)(builder->last_step - first_step + 1));
        } else if (chunk.result == SW_QUERY_TOO_LARGE && steps > 1) {
            steps /= 2;
            ceiling = steps;
        } else {
            return false;
        }
    }
    return true;
}

/* A history is continued only if it was read with the same tenant and selector. */
static uint64_t source_of(const struct sw_prometheus *prometheus)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *tenant = prometheus->endpoint.header_value;

    return sw_hash(sw_promql_selector(&scratch, tenant ? tenant : "", "", &prometheus->selector));
}

/* Takes the steps before `from` from `previous`, which may be NULL. The result's gap is that of
 * this read alone. */
static struct sw_history *read_from(const struct sw_prometheus *prometheus,
                                    const struct sw_history *previous, int64_t first_step,
                                    int64_t from, int64_t now, struct sw_error *err)
{
    SW_CLEANUP(sw_history_builder_done)
    struct sw_history_builder builder = {.first_step = first_step, .last_step = sw_step_of(now)};
    struct sw_gap gap = {0};

    from = SW_MAX(from, first_step);
    if (previous)
        sw_history_builder_carry_over(&builder, previous, from);
    if (!read_steps(prometheus, &builder, from, &gap, err)) {
        sw_error_prefix(err, "cannot read Prometheus");
        return NULL;
    }

    struct sw_error cause = {0};
    if (!sw_owners_read(prometheus, &builder, &cause))
        sw_log_limited(SW_LOG_WARNING, "owners",
                       "cannot read kube-state-metrics, so the workloads of deleted pods are "
                       "guessed from their names: %s",
                       cause.message);

    struct sw_history *history = sw_history_builder_finish(&builder);
    history->read_at = now;
    history->source = source_of(prometheus);
    history->gap = gap;
    return history;
}

/* Reads the gap again. Returns a new reference to a history with no gap, or else to `history`. */
static const struct sw_history *fill_gap(const struct sw_prometheus *prometheus,
                                         struct sw_history *history, int64_t now)
{
    struct sw_error ignored = {0};
    SW_AUTO_UNREF const struct sw_history *filled =
        read_from(prometheus, history, history->first_step, history->gap.first_step, now, &ignored);

    if (filled && filled->gap.first_step == 0)
        return SW_TAKE(filled);
    history->gap.tried_at = now;
    return sw_ref(history);
}

const struct sw_history *sw_dcgm_read(const struct sw_prometheus *prometheus,
                                      const struct sw_history *previous, int64_t window_seconds,
                                      int64_t now, struct sw_error *err)
{
    int64_t last_step = sw_step_of(now);
    int64_t first_step = last_step - window_seconds / SW_STEP_SECONDS + 1;

    if (!previous || previous->series.count == 0 || previous->source != source_of(prometheus) ||
        previous->first_step > first_step)
        return read_from(prometheus, NULL, first_step, first_step, now, err);

    int64_t from = SW_MIN(previous->last_step, last_step) - REREAD_STEPS + 1;
    SW_AUTO_UNREF struct sw_history *history =
        read_from(prometheus, previous, first_step, from, now, err);
    if (!history || previous->gap.first_step == 0)
        return SW_TAKE(history);

    bool still_warns = history->gap.first_step > 0;
    history->gap = (struct sw_gap){SW_MIN(previous->gap.first_step, from), previous->gap.tried_at};
    return still_warns || now - history->gap.tried_at < GAP_RETRY_SECONDS
               ? SW_TAKE(history)
               : fill_gap(prometheus, history, now);
}
