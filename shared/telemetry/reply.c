/* reply.c
 *
 * A week of a large cluster is gigabytes of replies. So the series are read in one pass over the
 * text, into buffers that are used again, and get no JSON tree. */
#include "shared/telemetry/reply.h"

#include <stdarg.h>

#include "shared/base/alloc.h"
#include "shared/json/json.h"
#include "shared/model/history.h"

#define LATEST_TIME 1e11

enum {
    EXACT_DIGITS = 15, /* a double holds any whole number that has no more */
};

struct buffers {
    struct sw_point points[SW_MAX_SERIES_POINTS];
    struct sw_label labels[SW_MAX_SERIES_LABELS];
    char label_texts[SW_MAX_SERIES_LABEL_BYTES];
};

struct reader {
    struct sw_scan scan;
    size_t index; /* of the series */

    /* These are in the buffers. */
    sw_points points;
    sw_labels labels;
    char *label_texts;
    size_t label_bytes;
};

const char *sw_series_label(const sw_labels *labels, const char *name)
{
    const char *value = sw_labels_get(labels, name);

    return value ? value : "";
}

/* Ends the scan, and keeps an earlier error. */
SW_PRINTF(3, 4) static void refuse(struct reader *r, const char *member, const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf message = {0};
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&message, format, args);
    va_end(args);
    if (!r->scan.failed)
        sw_fail(r->scan.err, "data.result[%zu]%s: %s", r->index, member, message.data);
    r->scan.failed = true;
    r->scan.at = r->scan.end;
}

/* Returns true at a value that starts with `opening`. It passes a null, and refuses any other. */
static bool is_at(struct reader *r, char opening, const char *member)
{
    char first = sw_scan_peek(&r->scan);

    if (first == opening)
        return true;
    if (first == 'n' || first == '\0')
        sw_scan_value(&r->scan);
    else
        refuse(r, member, "expected %s", opening == '{' ? "an object" : "a list");
    return false;
}

static bool is_key(struct sw_span key, const char *quoted)
{
    return key.length == strlen(quoted) && memcmp(key.text, quoted, key.length) == 0;
}

/* strtod() would be a quarter of a long read's time. For a short decimal without a sign, dividing
 * two exact doubles rounds as it does. Returns NULL unless there is such a decimal at `at`. */
static inline const char *read_short_decimal(const char *at, const char *end, double *value)
{
    const char *start = at;
    int64_t digits = 0, divisor = 1;

    end = SW_MIN(end - at, EXACT_DIGITS) + at;
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        digits = digits * 10 + (*at - '0');
    if (at == start || (*start == '0' && at > start + 1))
        return NULL;
    if (end - at >= 2 && at[0] == '.' && at[1] >= '0' && at[1] <= '9')
        for (at++; at < end && *at >= '0' && *at <= '9'; at++, divisor *= 10)
            digits = digits * 10 + (*at - '0');
    *value = (double)digits / (double)divisor;
    return at;
}

static double number_in(struct sw_span span)
{
    size_t quotes = span.length >= 2 && span.text[0] == '"' ? 1 : 0;
    size_t length = span.length - 2 * quotes;
    char text[64];
    double value;

    if (length >= sizeof text)
        return NAN;
    memcpy(text, span.text + quotes, length);
    text[length] = '\0';
    return sw_parse_double(text, &value) ? value : NAN;
}

/* Passes the next point only if it is written as most are: [1767225600,"12.5"]. */
static inline bool read_usual_point(struct sw_scan *scan, double *time, double *value)
{
    const char *at = scan->at, *end = scan->end;

    at = at < end && *at == '[' ? read_short_decimal(at + 1, end, time) : NULL;
    if (!at || end - at < 2 || memcmp(at, ",\"", 2) != 0)
        return false;
    at = read_short_decimal(at + 2, end, value);
    if (!at || end - at < 2 || memcmp(at, "\"]", 2) != 0)
        return false;
    scan->at = at + 2;
    return true;
}

static bool read_any_point(struct sw_scan *scan, double *time, double *value)
{
    if (sw_scan_peek(scan) != '[' || !sw_scan_next(scan, 0, ']'))
        return false;
    *time = number_in(sw_scan_value(scan));
    if (!sw_scan_next(scan, 1, ']'))
        return false;
    *value = number_in(sw_scan_value(scan));
    return !sw_scan_next(scan, 2, ']');
}

static void read_points(struct reader *r)
{
    if (!is_at(r, '[', ".values"))
        return;
    for (size_t i = 0; sw_scan_next(&r->scan, i, ']'); i++) {
        double time, value;
        bool is_pair =
            read_usual_point(&r->scan, &time, &value) || read_any_point(&r->scan, &time, &value);

        if (!is_pair || !(time >= 0 && time <= LATEST_TIME))
            refuse(r, ".values", "expected a time and a value");
        else if (r->points.count == SW_MAX_SERIES_POINTS)
            refuse(r, ".values", "a series may have at most %d points", SW_MAX_SERIES_POINTS);
        else
            r->points.items[r->points.count++] =
                (struct sw_point){((int64_t)time + SW_STEP_SECONDS / 2) / SW_STEP_SECONDS, value};
    }
}

/* Returns "" after a failure. */
static const char *label_text(struct reader *r, struct sw_span string)
{
    if (!r->scan.failed && string.text[0] != '"')
        refuse(r, ".metric", "expected text");
    if (string.length > SW_MAX_SERIES_LABEL_BYTES - r->label_bytes)
        refuse(r, ".metric", "a series' labels may have at most %d bytes",
               SW_MAX_SERIES_LABEL_BYTES);
    if (r->scan.failed)
        return "";

    struct sw_span text = {string.text + 1, string.length - 2};
    SW_AUTO_JSON struct json_object *unescaped =
        sw_span_is_plain_string(string) ? NULL : sw_json_unquote(string);
    if (unescaped)
        text = (struct sw_span){json_object_get_string(unescaped),
                                (size_t)json_object_get_string_len(unescaped)};
    if (unescaped && strlen(text.text) != text.length)
        refuse(r, ".metric", "the text holds a NUL");

    /* An escape is longer than what it stands for. */
    char *copy = memcpy(r->label_texts + r->label_bytes, text.text, text.length);
    copy[text.length] = '\0';
    r->label_bytes += string.length;
    return copy;
}

/* Prometheus sorts a series' labels, so each is usually the last so far. */
static void insert_label(sw_labels *labels, struct sw_label label)
{
    size_t at = labels->count++;

    for (; at > 0 && strcmp(labels->items[at - 1].key, label.key) > 0; at--)
        labels->items[at] = labels->items[at - 1];
    labels->items[at] = label;
}

static void read_labels(struct reader *r)
{
    if (!is_at(r, '{', ".metric"))
        return;
    for (size_t i = 0; sw_scan_next(&r->scan, i, '}'); i++) {
        const char *name = label_text(r, sw_scan_key(&r->scan));
        const char *value = label_text(r, sw_scan_value(&r->scan));

        if (r->labels.count == SW_MAX_SERIES_LABELS)
            refuse(r, ".metric", "a series may have at most %d labels", SW_MAX_SERIES_LABELS);
        else
            insert_label(&r->labels, (struct sw_label){name, value});
    }
}

static void read_series(struct reader *r)
{
    r->points.count = 0;
    r->labels.count = 0;
    r->label_bytes = 0;
    if (!is_at(r, '{', ""))
        return;
    for (size_t i = 0; sw_scan_next(&r->scan, i, '}'); i++) {
        const struct sw_span key = sw_scan_key(&r->scan);

        if (is_key(key, "\"metric\""))
            read_labels(r);
        else if (is_key(key, "\"values\""))
            read_points(r);
        else
            sw_scan_value(&r->scan);
    }
}

/* Moves to the value of a member of the object that the scan is at, if it has that member. */
static bool enter(struct sw_scan *scan, const char *quoted_key)
{
    if (sw_scan_peek(scan) != '{')
        return false;
    for (size_t i = 0; sw_scan_next(scan, i, '}'); i++) {
        if (is_key(sw_scan_key(scan), quoted_key))
            return true;
        sw_scan_value(scan);
    }
    return false;
}

bool sw_reply_read_series(struct sw_span reply, sw_series_visitor *visit, void *context,
                          struct sw_buf *rest, struct sw_error *err)
{
    SW_AUTO_FREE struct buffers *buffers = sw_must(malloc(sizeof *buffers));
    struct reader r = {.scan = sw_scan_start(reply.text, reply.length, err),
                       .points.items = buffers->points,
                       .labels.items = buffers->labels,
                       .label_texts = buffers->label_texts};

    if (!enter(&r.scan, "\"data\"") || !enter(&r.scan, "\"result\"") ||
        sw_scan_peek(&r.scan) != '[') {
        if (!r.scan.failed)
            sw_buf_append(rest, reply.text, reply.length);
        return !r.scan.failed;
    }
    sw_buf_append(rest, reply.text, (size_t)(r.scan.at - reply.text));
    for (; sw_scan_next(&r.scan, r.index, ']'); r.index++) {
        if (r.index == SW_MAX_REPLY_SERIES)
            return sw_fail(err, "a reply may have at most %d series", SW_MAX_REPLY_SERIES);
        read_series(&r);
        if (!r.scan.failed)
            visit(context, &r.labels, &r.points);
    }
    sw_buf_add(rest, "[]");
    sw_buf_append(rest, r.scan.at, (size_t)(r.scan.end - r.scan.at));
    return !r.scan.failed;
}
