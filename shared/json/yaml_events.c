#include "shared/json/yaml_events.h"

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "shared/json/lines.h"

/* libyaml holds a whole scalar before it reports it, so only its input can bound that. */
static bool is_overlong(const struct sw_yaml_events *events)
{
    return events->given - events->given_at_event > SW_MAX_OBJECT_BYTES;
}

static int give_input(void *context, unsigned char *buffer, size_t size, size_t *length)
{
    struct sw_yaml_events *events = context;

    *length = SW_MIN(size, events->text->length - events->given);
    memcpy(buffer, sw_buf_text(events->text) + events->given, *length);
    events->given += *length;
    return !is_overlong(events);
}

void sw_yaml_events_start(struct sw_yaml_events *events, const struct sw_buf *text,
                          struct sw_error *err)
{
    *events = (struct sw_yaml_events){.text = text, .err = err};
    sw_must_succeed(yaml_parser_initialize(&events->parser));
    yaml_parser_set_input(&events->parser, give_input, events);
}

void sw_yaml_events_done(struct sw_yaml_events *events)
{
    yaml_event_delete(&events->event);
    yaml_parser_delete(&events->parser);
}

const char *sw_yaml_hint(const struct sw_buf *text, unsigned line)
{
    const char *start = sw_buf_text(text);

    for (; line > 1 && strchr(start, '\n'); line--)
        start = strchr(start, '\n') + 1;

    size_t length = strcspn(start, "\r\n");
    if (memmem(start, length, "{{", 2))
        return SW_YAML_TEMPLATE_HINT;
    return memchr(start, '\t', length) ? " (YAML must be indented with spaces, not tabs)" : "";
}

/* libyaml ends its buffer with a NUL, and refuses one anywhere else. */
static bool has_failed_at_end(const yaml_parser_t *parser)
{
    return parser->eof && parser->unread > 0 && *parser->buffer.pointer == '\0' &&
           parser->problem_mark.index == parser->mark.index;
}

static bool fail_as_parser(const struct sw_yaml_events *events, unsigned last_line)
{
    const yaml_parser_t *parser = &events->parser;
    const char *text = sw_buf_text(events->text);
    struct sw_error *err = events->err;

    sw_must_succeed(parser->error != YAML_MEMORY_ERROR);
    if (is_overlong(events)) {
        err->line = SW_MAX(last_line, 1);
        return sw_fail(err, "the next value or comment is longer than %zu MiB",
                       SW_MAX_OBJECT_BYTES / SW_MIB);
    }
    if (parser->error == YAML_READER_ERROR) { /* libyaml gives such an error no line */
        err->line = 1 + sw_count_line_breaks(text, text + parser->problem_offset);
        return sw_fail(err, "not valid YAML: %s (save the file as UTF-8 text)", parser->problem);
    }
    err->line = (unsigned)parser->problem_mark.line + 1;

    /* Some faults, such as a key with no colon, show only on a later line. */
    unsigned context_line = parser->context ? (unsigned)parser->context_mark.line + 1 : err->line;
    const char *hint = parser->encoding == YAML_UTF8_ENCODING
                           ? sw_yaml_hint(events->text, err->line)
                           : " (the file is UTF-16; try saving it as UTF-8)";
    if (!sw_is_set(hint))
        hint = sw_yaml_hint(events->text, context_line);
    if (!sw_is_set(hint) && has_failed_at_end(parser))
        hint = " (the file may be cut off)";
    if (context_line == err->line)
        return sw_fail(err, "not valid YAML: %s%s", parser->problem, hint);
    return sw_fail(err, "not valid YAML: %s, %s on line %u%s", parser->problem, parser->context,
                   context_line, hint);
}

static void translate_scalar(const yaml_event_t *from, struct sw_event *event)
{
    const char *tag = (const char *)from->data.scalar.tag;

    event->type = SW_EVENT_SCALAR;
    event->anchor = (const char *)from->data.scalar.anchor;
    event->text = (const char *)from->data.scalar.value;
    event->length = from->data.scalar.length;
    event->is_plain = from->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    event->is_text = !event->is_plain || (tag && sw_streq(tag, YAML_STR_TAG));
}

/* Returns false for an event that only frames the documents. */
static bool translate(const yaml_event_t *from, struct sw_event *event)
{
    *event = (struct sw_event){SW_EVENT_END, .line = (unsigned)from->start_mark.line + 1};
    switch (from->type) {
    case YAML_SCALAR_EVENT:
        translate_scalar(from, event);
        return true;
    case YAML_ALIAS_EVENT:
        event->type = SW_EVENT_ALIAS;
        event->anchor = (const char *)from->data.alias.anchor;
        return true;
    case YAML_SEQUENCE_START_EVENT:
        event->type = SW_EVENT_LIST;
        event->anchor = (const char *)from->data.sequence_start.anchor;
        return true;
    case YAML_MAPPING_START_EVENT:
        event->type = SW_EVENT_MAPPING;
        event->anchor = (const char *)from->data.mapping_start.anchor;
        return true;
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_START_EVENT:
    case YAML_DOCUMENT_END_EVENT:
        return false;
    default:
        return true;
    }
}

bool sw_yaml_events_next(struct sw_yaml_events *events, struct sw_event *event)
{
    do {
        yaml_event_delete(&events->event);
        events->given_at_event = events->given;
        if (!yaml_parser_parse(&events->parser, &events->event))
            return fail_as_parser(events, event->line);
    } while (!translate(&events->event, event));
    return true;
}
