#include "shared/json/json_events.h"

#include "shared/json/json.h"

static bool is_at_container(struct sw_scan *scan)
{
    char first = sw_scan_peek(scan);

    return first == '{' || first == '[';
}

bool sw_json_events_can_read(const struct sw_buf *text)
{
    struct sw_scan scan = sw_scan_start(sw_buf_text(text), text->length, &(struct sw_error){0});

    while (is_at_container(&scan))
        sw_scan_value(&scan);
    return !scan.failed && !scan.unsupported && scan.at == scan.end;
}

void sw_json_events_start(struct sw_json_events *events, const struct sw_buf *text,
                          struct sw_error *err)
{
    *events =
        (struct sw_json_events){sw_scan_start(sw_buf_text(text), text->length, err), .line = 1};
}

void sw_json_events_done(struct sw_json_events *events)
{
    sw_buf_done(&events->scalar);
}

/* The grammar has been checked, so commas and colons say no more than white space does. */
static char pass_separators(struct sw_json_events *events)
{
    unsigned feeds = 0, returns = 0;
    const char *at = events->scan.at;

    for (; *at == ' ' || *at == ',' || *at == ':' || *at == '\n' || *at == '\r' || *at == '\t';
         at++) {
        feeds += *at == '\n';
        returns += *at == '\r';
    }
    events->line += SW_MAX(feeds, returns);
    events->scan.at = at;
    return *at;
}

static bool read_scalar(struct sw_json_events *events, struct sw_event *event)
{
    const struct sw_span written = sw_scan_value(&events->scan);
    struct sw_buf *scalar = &events->scalar;

    if (written.length > SW_MAX_OBJECT_BYTES) {
        events->scan.err->line = events->line;
        return sw_fail(events->scan.err, "this value is longer than %zu MiB",
                       SW_MAX_OBJECT_BYTES / SW_MIB);
    }
    event->is_text = written.text[0] == '"';
    event->is_plain = !event->is_text;
    sw_buf_truncate(scalar, 0);
    if (event->is_plain) {
        sw_buf_append(scalar, written.text, written.length);
    } else if (sw_span_is_plain_string(written)) {
        sw_buf_append(scalar, written.text + 1, written.length - 2);
    } else {
        SW_AUTO_JSON struct json_object *string = sw_json_unquote(written);

        sw_buf_append(scalar, json_object_get_string(string),
                      (size_t)json_object_get_string_len(string));
    }
    event->text = scalar->data;
    event->length = scalar->length;
    return true;
}

bool sw_json_events_next(struct sw_json_events *events, struct sw_event *event)
{
    char first = pass_separators(events);

    *event = (struct sw_event){SW_EVENT_END, .line = events->line};
    switch (first) {
    case '\0':
        return true;
    case '{':
        event->type = SW_EVENT_MAPPING;
        break;
    case '[':
        event->type = SW_EVENT_LIST;
        break;
    case '}':
    case ']':
        break;
    default:
        event->type = SW_EVENT_SCALAR;
        return read_scalar(events, event);
    }
    events->scan.at++;
    return true;
}
