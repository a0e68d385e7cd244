#include "shared/telemetry/prometheus.h"

#include <inttypes.h>

#include "shared/base/buf.h"
#include "shared/model/history.h"

enum {
    MAX_BATCH_BYTES = 4096 /* VictoriaMetrics takes 16 KiB of query text by default */
};

/* Escapes text for a PromQL string. In a pattern, it also escapes the regular expression syntax. */
static void add_escaped(struct sw_buf *out, const char *text, bool in_pattern)
{
    for (; *text; text++) {
        if (in_pattern && strchr("\\.+*?()|[]{}^$", *text))
            sw_buf_add(out, "\\\\");
        /* A dollar sign could otherwise be taken for the start of `$window`. */
        if (strchr("\"\\$", *text) || (unsigned char)*text < ' ')
            sw_buf_printf(out, "\\x%02x", (unsigned char)*text);
        else
            sw_buf_append(out, text, 1);
    }
}

const char *sw_promql_selector(struct sw_arena *arena, const char *metric, const char *matchers,
                               const struct sw_series_selector *extra)
{
    SW_AUTO_BUF struct sw_buf all = {0};

    sw_buf_add(&all, matchers);
    if (sw_is_set(extra->cluster)) {
        sw_buf_separate(&all, ",");
        sw_buf_add(&all, extra->cluster);
    }
    SW_EACH (label, extra->labels) {
        sw_buf_separate(&all, ",");
        sw_buf_printf(&all, "%s=\"", label->key);
        add_escaped(&all, label->value, false);
        sw_buf_add(&all, "\"");
    }
    return sw_arena_printf(arena, "%s{%s}", metric, all.data);
}

const char *sw_promql_one_of(struct sw_arena *arena, const char *label, const sw_texts *values)
{
    SW_AUTO_BUF struct sw_buf pattern = {0};

    SW_EACH (value, *values) {
        sw_buf_add(&pattern, value > values->items ? "|" : "");
        add_escaped(&pattern, *value, true);
    }
    return sw_arena_printf(arena, "%s=~\"%s\"", label, sw_buf_text(&pattern));
}

sw_texts sw_promql_batches(struct sw_arena *arena, const char *label, const sw_texts *values)
{
    SW_AUTO_BUF struct sw_buf pattern = {0};
    sw_texts matchers = {0};
    size_t start = 0;

    for (size_t i = 0; i < values->count; i++) {
        add_escaped(&pattern, values->items[i], true);
        sw_buf_add(&pattern, "|");
        if (pattern.length < MAX_BATCH_BYTES && i + 1 < values->count)
            continue;

        const char *matcher =
            sw_promql_one_of(arena, label, &(sw_texts){values->items + start, i + 1 - start});
        *SW_PUSH(arena, matchers) = matcher;
        sw_buf_truncate(&pattern, 0);
        start = i + 1;
    }
    return matchers;
}

const char *sw_promql_with_window(struct sw_arena *arena, const char *query, int64_t steps)
{
    static const char variable[] = "$window";
    SW_AUTO_BUF struct sw_buf text = {0};

    for (const char *found = strstr(query, variable); found; found = strstr(query, variable)) {
        sw_buf_printf(&text, "%.*s%" PRId64 "s", (int)(found - query), query,
                      steps * SW_STEP_SECONDS);
        query = found + strlen(variable);
    }
    sw_buf_add(&text, query);
    return sw_arena_text(arena, sw_buf_text(&text));
}
