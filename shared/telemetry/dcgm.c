#include "shared/telemetry/dcgm.h"

#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "shared/telemetry/dcgm_names.h"
#include "shared/telemetry/owners.h"
#include "shared/telemetry/zero_pod_rows.h"

/* Old exporters print a huge number for a blank reading. */
#define BLANK_FROM 2000000000

enum {
    MAX_PERCENT = 101, /* a mean of readings of 100 may come out a little higher */
    FIRST_CHUNK_STEPS = 12,
    MAX_CHUNK_STEPS = 288,
    GAP_RETRY_SECONDS = SW_HOUR, /* reading a gap again can cost as much as the whole window */
    FIRST_EMPTY_WAIT_SECONDS = 30,
    MAX_EMPTY_RUNS = 8, /* to ask for one by one; the older ones are asked for together */
};

/* One device's memory over a chunk. The most used and the least free are of the same moment, even
 * where the exporter gives them under different pods. */
struct device_memory {
    float most_used, least_free, reserved, stated_total;
    SW_LIST(struct sw_series *) series;
};

/* The steps being read, and what the queries for them have shown. */
struct chunk {
    const struct sw_prometheus *prometheus;
    struct sw_history_builder *builder;
    struct sw_arena arena;
    int64_t first_step, last_step;
    struct sw_map memory_by_device;
    SW_LIST(struct device_memory *) memories;
    size_t most_series;
    enum sw_query_result result; /* no query is sent after one has failed */
    bool warned;
    struct sw_error *err;
};

struct reading {
    struct chunk *chunk;
    int measure; /* the first, if the query has several */
    size_t series_seen;
    bool saw_blank;
};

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

static struct device_memory *memory_of(struct chunk *chunk, const struct sw_series *series,
                                       struct sw_arena *scratch)
{
    const char *key = sw_series_device_key(series, scratch);
    struct device_memory *memory = sw_map_get(&chunk->memory_by_device, key);

    if (!memory) {
        memory = SW_NEW(&chunk->arena, struct device_memory, 1);
        *memory = (struct device_memory){NAN, NAN, .stated_total = NAN};
        sw_map_set(&chunk->memory_by_device, &chunk->arena, sw_arena_text(&chunk->arena, key),
                   memory);
        *SW_PUSH(&chunk->arena, chunk->memories) = memory;
    }
    return memory;
}

static void record_memory(struct device_memory *memory, int measure, float mib)
{
    if (measure == SW_MEASURE_MEMORY_USED)
        memory->most_used = fmaxf(memory->most_used, mib);
    else if (measure == SW_MEASURE_MEMORY_FREE)
        memory->least_free = fminf(memory->least_free, mib);
    else if (measure == SW_MEASURE_MEMORY_RESERVED)
        memory->reserved = fmaxf(memory->reserved, mib);
    else
        memory->stated_total = fmaxf(memory->stated_total, mib);
}

/* A custom counters file can give a per cent under the name of a ratio. */
static double extra_scale(struct sw_series *series, const struct sw_dcgm_metric *metric,
                          const sw_points *points)
{
    if (metric->scale == 1 || metric->measure == SW_MEASURE_SLICE_UTILIZATION)
        return 1;
    SW_EACH (point, *points)
        series->ratio_is_percent |= point->value > MAX_PERCENT && point->value < MAX_PERCENT * 100;
    return series->ratio_is_percent ? 100 : 1;
}

static void on_series(void *context, const sw_labels *labels, const sw_points *points)
{
    struct reading *reading = context;
    struct sw_history_builder *builder = reading->chunk->builder;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_dcgm_metric *metric = sw_dcgm_metric_of(labels, reading->measure);
    int measure = metric->measure;
    bool is_utilization = measure <= SW_MEASURE_VIDEO_UTILIZATION;
    bool is_memory = !is_utilization && measure <= SW_MEASURE_MEMORY_TOTAL;

    /* An Xid belongs to the GPU, whichever pod is named beside it. */
    const struct sw_series identity = sw_dcgm_identify(labels, measure != SW_MEASURE_XID, &scratch);
    reading->series_seen++;
    if (measure == SW_MEASURE_GPU_UTILIZATION && sw_is_set(identity.mig_profile))
        return;
    if (builder->all.count > sw_prometheus_max_series(reading->chunk->prometheus))
        return;

    struct sw_series *series = sw_history_builder_series(builder, &identity);
    struct device_memory *memory = is_memory ? memory_of(reading->chunk, series, &scratch) : NULL;
    double divisor = is_utilization ? extra_scale(series, metric, points) : 1;

    if (measure == SW_MEASURE_MEMORY_USED)
        *SW_PUSH(&reading->chunk->arena, memory->series) = series;
    SW_EACH (point, *points) {
        int64_t step = point->step;
        double value = point->value / divisor;
        bool blank = value >= (is_utilization ? MAX_PERCENT : BLANK_FROM / 1000);

        reading->saw_blank |= blank && measure == reading->measure;
        if (blank || !(value >= 0))
            continue;
        if (memory)
            record_memory(memory, measure, (float)value);
        if (is_utilization)
            sw_history_builder_record(builder, series, step,
                                      (struct sw_sample){(float)fmin(value, 100), NAN});
        else if (measure == SW_MEASURE_MEMORY_USED)
            sw_history_builder_record(builder, series, step, (struct sw_sample){NAN, (float)value});
        else if (measure == SW_MEASURE_XID && step <= builder->last_step)
            record_xid(series, step, value);
        else if (measure >= SW_MEASURE_ACTIVITY)
            sw_history_builder_record_hour(builder, series, step / SW_STEPS_PER_HOUR,
                                           (enum sw_activity)(measure - SW_MEASURE_ACTIVITY),
                                           (float)value);
    }
}

/* Returns whether it saw a blank reading of the measure. */
static bool run_query(struct chunk *chunk, int measure, const char *text)
{
    struct reading reading = {.chunk = chunk, .measure = measure};
    struct sw_query query = {text,      chunk->first_step, chunk->last_step, 1,
                             on_series, &reading,          &chunk->warned};

    if (chunk->result != SW_QUERY_OK)
        return false;
    if (measure == SW_MEASURE_MEMORY_FREE)
        query.first_step = query.last_step;
    if (measure >= SW_MEASURE_ACTIVITY) {
        query.stride = SW_STEPS_PER_HOUR;
        query.first_step += (query.stride - query.first_step % query.stride) % query.stride;
        query.last_step += (query.stride - query.last_step % query.stride) % query.stride;
    }
    chunk->result = sw_prometheus_query_once(chunk->prometheus, &query, chunk->err);
    if (!sw_prometheus_check_series(chunk->prometheus, chunk->builder->all.count, chunk->err))
        chunk->result = SW_QUERY_FAILED;
    chunk->most_series = SW_MAX(chunk->most_series, reading.series_seen);
    return reading.saw_blank;
}

static const char *query_of(struct chunk *chunk, int measure, const char *function,
                            const char *range)
{
    return sw_dcgm_query(&chunk->arena, measure, function, range, &chunk->prometheus->selector);
}

/* One blank reading spoils its whole step. Filtering takes a subquery, which costs many times more,
 * so it is sent only after a blank has been seen, and keeps only the spoiled steps. Only exporters
 * that use the oldest names print blanks. */
static void read_around_blanks(struct chunk *chunk, int measure, const char *function)
{
    const char *selector = sw_dcgm_selector(&chunk->arena, sw_dcgm_metric_next(measure, NULL),
                                            &chunk->prometheus->selector);

    run_query(chunk, measure,
              sw_arena_printf(&chunk->arena,
                              "%s((%s < %d)[5m:10s]) and max_over_time(%s[5m]) >= %d", function,
                              selector, BLANK_FROM, selector, BLANK_FROM));
}

/* The larger of two values for a step is kept, so a device is as busy as its busiest engine. */
static void read_utilization(struct chunk *chunk)
{
    const char *mean = "avg_over_time";

    if (run_query(chunk, SW_MEASURE_GPU_UTILIZATION,
                  sw_arena_printf(&chunk->arena, "%s or %s",
                                  query_of(chunk, SW_MEASURE_GPU_UTILIZATION, mean, "5m"),
                                  query_of(chunk, SW_MEASURE_VIDEO_UTILIZATION, mean, "5m"))))
        read_around_blanks(chunk, SW_MEASURE_GPU_UTILIZATION, mean);
    run_query(chunk, SW_MEASURE_SLICE_UTILIZATION,
              query_of(chunk, SW_MEASURE_SLICE_UTILIZATION, mean, "5m"));
}

static void read_used_memory(struct chunk *chunk)
{
    const char *peak = "max_over_time";

    if (run_query(chunk, SW_MEASURE_MEMORY_USED,
                  query_of(chunk, SW_MEASURE_MEMORY_USED, peak, "5m")))
        read_around_blanks(chunk, SW_MEASURE_MEMORY_USED, peak);
}

static void read_total_memory(struct chunk *chunk)
{
    const char *peak = "max_over_time";
    const char *range =
        sw_promql_with_window(&chunk->arena, "$window", chunk->last_step - chunk->first_step + 1);

    run_query(chunk, SW_MEASURE_MEMORY_FREE,
              sw_arena_printf(&chunk->arena, "%s or %s or %s",
                              query_of(chunk, SW_MEASURE_MEMORY_FREE, "min_over_time", range),
                              query_of(chunk, SW_MEASURE_MEMORY_RESERVED, peak, range),
                              query_of(chunk, SW_MEASURE_MEMORY_TOTAL, peak, range)));

    SW_EACH (entry, chunk->memories) {
        const struct device_memory *memory = *entry;
        float usable = memory->most_used + memory->least_free;
        float total = usable > 0 ? usable + memory->reserved : memory->stated_total;

        if (total > 0 && chunk->result == SW_QUERY_OK)
            SW_EACH (series, memory->series)
                (*series)->total_mib = fmaxf((*series)->total_mib, total);
    }
}

/* The metric keeps a GPU's last code indefinitely, so only a change means a new fault. A gap in
 * scraping of up to an hour does not count as a change. */
static void read_xids(struct chunk *chunk)
{
    static const char gpu[] = "(UUID, gpuuuid, gpu, Hostname, hostname)";
    SW_AUTO_BUF struct sw_buf now = {0};
    SW_AUTO_BUF struct sw_buf before = {0};
    SW_AUTO_BUF struct sw_buf earlier = {0};

    if (chunk->last_step <= chunk->builder->last_step - SW_RECENT_XID_STEPS)
        return;
    SW_DCGM_METRICS (metric, SW_MEASURE_XID) {
        const char *xid = sw_dcgm_selector(&chunk->arena, metric, &chunk->prometheus->selector);

        sw_buf_separate(&now, " or ");
        sw_buf_add(&now, xid);
        sw_buf_printf(&before, "max by %s (%s offset 5m) or ", gpu, xid);
        sw_buf_separate(&earlier, " or ");
        sw_buf_printf(&earlier, "max by %s (last_over_time(%s[1h] offset 5m))", gpu, xid);
    }
    run_query(chunk, SW_MEASURE_XID,
              sw_arena_printf(&chunk->arena, "(%s) > 0 unless on %s (max by %s (%s) == (%s%s))",
                              now.data, gpu, gpu, now.data, before.data, earlier.data));
}

static void read_chunk(struct chunk *chunk)
{
    read_utilization(chunk);
    read_used_memory(chunk);
    if (chunk->most_series > 0) {
        read_total_memory(chunk);
        for (int activity = 0; activity < SW_ACTIVITY_COUNT; activity++)
            run_query(chunk, SW_MEASURE_ACTIVITY + activity,
                      query_of(chunk, SW_MEASURE_ACTIVITY + activity, "avg_over_time", "1h"));
    }
    read_xids(chunk);
    sw_arena_done(&chunk->arena);
}

/* Reads the newest steps first, in chunks sized by the number of series in the previous chunk. */
static bool read_steps(const struct sw_prometheus *prometheus, struct sw_history_builder *builder,
                       int64_t first_step, int64_t last_step, struct sw_gap *gap,
                       struct sw_error *err)
{
    int64_t steps = FIRST_CHUNK_STEPS, ceiling = MAX_CHUNK_STEPS;

    for (int64_t last = last_step; last >= first_step;) {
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
            steps =
                SW_MIN(ceiling, SW_MAX(SW_POINTS_PER_REPLY / (int64_t)SW_MAX(chunk.most_series, 1),
                                       FIRST_CHUNK_STEPS));
            if (prometheus->progress && last_step == builder->last_step)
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

/* A step is empty if no series has a utilisation in it, or none a memory figure. `expected` has
 * those of the two that some step has. */
static bool is_empty(const struct sw_history_builder *builder, uint8_t expected, int64_t step)
{
    return step >= builder->first_step && builder->columns[step - builder->first_step] != expected;
}

/* A store may get its samples late, as through remote write, or leave some out with no warning.
 * Steps that stay empty are asked for less and less often. Returns the oldest step that it read. */
static int64_t read_empty_steps(const struct sw_prometheus *prometheus,
                                struct sw_history_builder *builder, struct sw_retry *retry,
                                int64_t now)
{
    int64_t newest = builder->last_step - SW_REREAD_STEPS, oldest_read = INT64_MAX;
    uint8_t expected = 0;
    bool has_filled = false;

    for (int64_t step = builder->first_step; builder->columns && step <= builder->last_step; step++)
        expected |= builder->columns[step - builder->first_step];
    if (expected == 0)
        return oldest_read;
    if (is_empty(builder, expected, newest))
        retry->wait_seconds = SW_MIN(retry->wait_seconds, FIRST_EMPTY_WAIT_SECONDS);
    if (now - retry->tried_at < retry->wait_seconds)
        return oldest_read;

    for (int64_t last = newest, runs = 0; last >= builder->first_step; last--) {
        if (!is_empty(builder, expected, last))
            continue;

        int64_t first = last;
        runs++;
        for (int64_t step = last; step >= builder->first_step; step--) {
            if (is_empty(builder, expected, step))
                first = step;
            else if (runs < MAX_EMPTY_RUNS)
                break;
        }
        oldest_read = first;
        if (!read_steps(prometheus, builder, first, last, &(struct sw_gap){0},
                        &(struct sw_error){0}))
            break;
        has_filled |= !is_empty(builder, expected, first) || !is_empty(builder, expected, last);
        last = first;
    }

    int64_t longer = SW_MIN(SW_MAX(2 * retry->wait_seconds, FIRST_EMPTY_WAIT_SECONDS), SW_HOUR);
    *retry = (struct sw_retry){now, has_filled ? FIRST_EMPTY_WAIT_SECONDS : longer};
    return oldest_read;
}

uint64_t sw_dcgm_source(const struct sw_prometheus *prometheus)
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
    if (!read_steps(prometheus, &builder, from, builder.last_step, &gap, err)) {
        sw_error_prefix(err, "cannot read Prometheus");
        return NULL;
    }

    /* A store that warns has said why steps are empty, and fill_gap() reads those. */
    struct sw_retry retry = previous ? previous->empty_steps : (struct sw_retry){0};
    if (gap.first_step == 0 && !(previous && previous->gap.first_step > 0)) {
        int64_t oldest_read = read_empty_steps(prometheus, &builder, &retry, now);

        from = SW_MIN(from, oldest_read);
    }
    sw_repair_zero_pod_rows(&builder, from);

    struct sw_error cause = {0};
    if (!sw_owners_read(prometheus, &builder, &cause))
        sw_log_limited(SW_LOG_WARNING, "owners",
                       "cannot read kube-state-metrics, so the workloads of deleted pods are "
                       "guessed from their names: %s",
                       cause.message);

    struct sw_history *history = sw_history_builder_finish(&builder);
    history->read_at = now;
    history->source = sw_dcgm_source(prometheus);
    history->empty_steps = retry;
    if (prometheus->selector.cluster)
        history->cluster = sw_arena_text(sw_refcount_arena(history), prometheus->selector.cluster);
    history->gap = gap;
    return history;
}

/* Reads the gap again. Returns a new reference to a history with no gap, or else to `history`. */
static struct sw_history *fill_gap(const struct sw_prometheus *prometheus,
                                   struct sw_history *history, int64_t now)
{
    struct sw_error ignored = {0};
    SW_AUTO_UNREF struct sw_history *filled =
        read_from(prometheus, history, history->first_step, history->gap.first_step, now, &ignored);

    if (filled && filled->gap.first_step == 0)
        return SW_TAKE(filled);
    history->gap.tried_at = now;
    return sw_ref(history);
}

struct sw_history *sw_dcgm_read(const struct sw_prometheus *prometheus,
                                const struct sw_history *previous, int64_t window_seconds,
                                int64_t now, struct sw_error *err)
{
    int64_t last_step = sw_step_of(now);
    int64_t first_step = last_step - window_seconds / SW_STEP_SECONDS + 1;

    if (!previous || previous->series.count == 0 ||
        previous->source != sw_dcgm_source(prometheus) || previous->first_step > first_step)
        return read_from(prometheus, NULL, first_step, first_step, now, err);

    int64_t from = SW_MIN(previous->last_step, last_step) - SW_REREAD_STEPS + 1;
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
