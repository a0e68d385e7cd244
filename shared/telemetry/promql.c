#include "shared/telemetry/prometheus.h"

#include "shared/base/buf.h"

/* Escapes text for a PromQL string. In a pattern, it also escapes the regular expression syntax. */
static void add_escaped(struct sw_buf *out, const char *text, bool in_pattern)
{
    for (; *text; text++) {
        if (in_pattern && strchr("\\.+*?()|[]{}^$", *text))
            sw_buf_add(out, "\\\\");
        if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ')
            sw_buf_printf(out, "\\x%02x", (unsigned char)*text);
        else
            sw_buf_append(out, text, 1);
    }
}

const char *sw_promql_selector(struct sw_arena *arena, const char *metric, const char *matchers,
                               const sw_labels *extra)
{
    SW_AUTO_BUF struct sw_buf all = {0};

    sw_buf_add(&all, matchers);
    SW_EACH (label, *extra) {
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
        sw_buf_separate(&pattern, "|");
        add_escaped(&pattern, *value, true);
    }
    return sw_arena_printf(arena, "%s=~\"%s\"", label, sw_buf_text(&pattern));
}
