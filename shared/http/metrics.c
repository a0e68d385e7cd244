/* metrics.c
 *
 * A series is never removed, and is whole before it is linked into its hash chain. So finding one
 * needs no lock; the lock is for adding one and for listing them.
 */
#include "shared/http/metrics.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "shared/base/arena.h"

static const double bounds[] = {0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                0.025,   0.05,   0.1,     0.25,   0.5,   1,      2.5,   5};

struct series {
    const struct sw_metric *metric;
    sw_texts values;
    struct series *next;
    _Atomic double value;      /* a histogram's sum */
    _Atomic uint64_t *buckets; /* not cumulative; one for each bound, and one past them */
};

struct family {
    const struct sw_metric *metric;
    SW_LIST(struct series *) series;
};

static struct {
    _Atomic(struct series *) chains[1024];
    pthread_mutex_t lock;
    struct sw_arena arena;
    SW_LIST(struct family) families;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct series *find(struct series *series, const struct sw_metric *metric,
                           const char *const *values)
{
    for (; series; series = series->next) {
        bool same = series->metric == metric;

        for (size_t i = 0; same && values && i < series->values.count; i++)
            same = sw_streq(series->values.items[i], values[i]);
        if (same)
            break;
    }
    return series;
}

static struct family *family_of(const struct sw_metric *metric)
{
    SW_EACH (family, registry.families)
        if (family->metric == metric)
            return family;

    struct family *family = SW_PUSH(&registry.arena, registry.families);
    family->metric = metric;
    return family;
}

static struct series *series_new(const struct sw_metric *metric, const char *const *values)
{
    struct sw_arena *arena = &registry.arena;
    struct series *series = SW_NEW(arena, struct series, 1);
    struct family *family = family_of(metric);

    series->metric = metric;
    for (size_t i = 0; metric->labels && metric->labels[i]; i++)
        *SW_PUSH(arena, series->values) = sw_arena_text(arena, values[i]);
    if (metric->type == SW_HISTOGRAM)
        series->buckets = SW_NEW(arena, _Atomic uint64_t, SW_COUNT(bounds) + 1);
    *SW_PUSH(arena, family->series) = series;
    return series;
}

static struct series *series_of(const struct sw_metric *metric, const char *const *values)
{
    uint64_t hash = (uintptr_t)metric / sizeof *metric;

    for (size_t i = 0; metric->labels && metric->labels[i]; i++)
        hash = hash * 31 + sw_hash(values[i]);

    _Atomic(struct series *) *chain = &registry.chains[hash % SW_COUNT(registry.chains)];
    struct series *series = find(atomic_load(chain), metric, values);
    if (series)
        return series;

    pthread_mutex_lock(&registry.lock);
    series = find(atomic_load(chain), metric, values);
    if (!series) {
        series = series_new(metric, values);
        series->next = atomic_load(chain);
        atomic_store(chain, series);
    }
    pthread_mutex_unlock(&registry.lock);
    return series;
}

/* `+=` on an atomic double would need libatomic, for the floating-point flags. */
static void add_to(struct series *series, double amount)
{
    double seen = atomic_load(&series->value);

    while (!atomic_compare_exchange_weak(&series->value, &seen, seen + amount)) {
    }
}

void sw_metric_start(const struct sw_metric *metric, const char *const *values)
{
    series_of(metric, values);
}

void sw_metric_add(const struct sw_metric *metric, const char *const *values, double amount)
{
    add_to(series_of(metric, values), amount);
}

void sw_metric_set(const struct sw_metric *metric, const char *const *values, double value)
{
    atomic_store(&series_of(metric, values)->value, value);
}

void sw_metric_observe(const struct sw_metric *metric, const char *const *values, double seconds)
{
    struct series *series = series_of(metric, values);
    size_t bucket = 0;

    while (bucket < SW_COUNT(bounds) && seconds > bounds[bucket])
        bucket++;
    atomic_fetch_add(&series->buckets[bucket], 1);
    add_to(series, seconds);
}

static void add_label_value(struct sw_buf *out, const char *value)
{
    sw_buf_add(out, "\"");
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            sw_buf_add(out, "\\");
        sw_buf_append(out, *value == '\n' ? "n" : value, 1);
    }
    sw_buf_add(out, "\"");
}

/* `bound` is NULL unless the line is a histogram's bucket. */
static void add_line(struct sw_buf *out, const struct series *series, const char *suffix,
                     const double *bound, double value)
{
    const char *separator = "{";

    sw_buf_printf(out, "%s%s", series->metric->name, suffix);
    for (size_t i = 0; i < series->values.count; i++, separator = ",") {
        sw_buf_printf(out, "%s%s=", separator, series->metric->labels[i]);
        add_label_value(out, series->values.items[i]);
    }
    if (bound && isinf(*bound))
        sw_buf_printf(out, "%sle=\"+Inf\"", separator);
    else if (bound)
        sw_buf_printf(out, "%sle=\"%g\"", separator, *bound);
    sw_buf_printf(out, "%s %.15g\n", bound || series->values.count > 0 ? "}" : "", value);
}

static void add_series(struct sw_buf *out, const struct series *series)
{
    double value = atomic_load(&series->value);
    double count = 0;

    if (!series->buckets) {
        if (!isnan(value))
            add_line(out, series, "", NULL, value);
        return;
    }
    for (size_t i = 0; i <= SW_COUNT(bounds); i++) {
        count += (double)atomic_load(&series->buckets[i]);
        add_line(out, series, "_bucket", i < SW_COUNT(bounds) ? &bounds[i] : &(double){INFINITY},
                 count);
    }
    add_line(out, series, "_sum", NULL, value);
    add_line(out, series, "_count", NULL, count);
}

void sw_metric_write_header(struct sw_buf *out, const struct sw_metric *metric)
{
    static const char *const types[] = {"counter", "gauge", "histogram"};

    sw_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                  types[metric->type]);
}

void sw_metric_write(struct sw_buf *out, const struct sw_metric *metric, const char *const *values,
                     double value)
{
    struct series series = {.metric = metric, .values.items = (const char **)values};

    while (metric->labels && metric->labels[series.values.count])
        series.values.count++;
    if (!isnan(value))
        add_line(out, &series, "", NULL, value);
}

enum sw_handled sw_metrics_handle(void *context, const struct sw_request *request,
                                  struct sw_reply *reply)
{
    (void)context;
    (void)request;
    reply->status = SW_HTTP_OK;
    reply->content_type = SW_METRICS_CONTENT_TYPE;

    pthread_mutex_lock(&registry.lock);
    SW_EACH (family, registry.families) {
        sw_metric_write_header(&reply->body, family->metric);
        SW_EACH (series, family->series)
            add_series(&reply->body, *series);
    }
    pthread_mutex_unlock(&registry.lock);
    return SW_REPLIED;
}
