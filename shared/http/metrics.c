#include "shared/http/metrics.h"

#include <pthread.h>

#include "shared/base/map.h"

struct sample {
    const char *series; /* the name with its labels */
    double value;
};

struct family {
    const struct sw_metric *metric;
    SW_LIST(struct sample *) samples;
};

static struct {
    pthread_mutex_t lock;
    struct sw_arena arena;
    SW_LIST(struct family) families;
    struct sw_map samples;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void name_series(struct sw_buf *out, const struct sw_metric *metric,
                        const char *const *values)
{
    sw_buf_add(out, metric->name);
    for (size_t i = 0; metric->labels && metric->labels[i]; i++) {
        sw_buf_add(out, i == 0 ? "{" : ",");
        sw_buf_add(out, metric->labels[i]);
        sw_buf_add(out, "=\"");
        for (const char *at = values[i]; *at; at++) {
            if (strchr("\\\"\n", *at))
                sw_buf_add(out, "\\");
            sw_buf_append(out, *at == '\n' ? "n" : at, 1);
        }
        sw_buf_add(out, metric->labels[i + 1] ? "\"" : "\"}");
    }
}

static struct sample *add_sample(const struct sw_metric *metric, const char *series)
{
    struct sample *sample = SW_NEW(&registry.arena, struct sample, 1);
    struct family *family = NULL;

    SW_EACH (existing, registry.families)
        if (existing->metric == metric)
            family = existing;
    if (!family) {
        family = SW_PUSH(&registry.arena, registry.families);
        family->metric = metric;
    }
    sample->series = sw_arena_text(&registry.arena, series);
    sw_map_set(&registry.samples, &registry.arena, sample->series, sample);
    return *SW_PUSH(&registry.arena, family->samples) = sample;
}

static void update(const struct sw_metric *metric, const char *const *values, double amount,
                   bool replace)
{
    SW_AUTO_BUF struct sw_buf series = {0};

    name_series(&series, metric, values);
    pthread_mutex_lock(&registry.lock);
    struct sample *sample = sw_map_get(&registry.samples, series.data);
    if (!sample)
        sample = add_sample(metric, series.data);
    sample->value = replace ? amount : sample->value + amount;
    pthread_mutex_unlock(&registry.lock);
}

void sw_metric_add(const struct sw_metric *metric, const char *const *values, double amount)
{
    update(metric, values, amount, false);
}

void sw_metric_set(const struct sw_metric *metric, const char *const *values, double value)
{
    update(metric, values, value, true);
}

enum sw_handled sw_metrics_handle(void *context, const struct sw_request *request,
                                  struct sw_reply *reply)
{
    (void)context;
    (void)request;
    reply->status = SW_HTTP_OK;
    reply->content_type = "text/plain; version=0.0.4; charset=utf-8";

    pthread_mutex_lock(&registry.lock);
    SW_EACH (family, registry.families) {
        const struct sw_metric *metric = family->metric;

        sw_buf_printf(&reply->body, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
                      metric->name, metric->type == SW_COUNTER ? "counter" : "gauge");
        SW_EACH (sample, family->samples)
            sw_buf_printf(&reply->body, "%s %.15g\n", (*sample)->series, (*sample)->value);
    }
    pthread_mutex_unlock(&registry.lock);
    return SW_REPLIED;
}
