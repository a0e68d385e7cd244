#include "shared/report/output.h"

#include <yaml.h>

#include "shared/base/alloc.h"

const char *const sw_format_names[] = {"table", "json", "yaml", "csv", "html", NULL};

static int on_yaml_text(void *out, unsigned char *bytes, size_t length)
{
    sw_buf_append(out, bytes, length);
    return 1;
}

/* Our trees hold only valid UTF-8, so libyaml can fail only for want of memory. */
static void emit(yaml_emitter_t *emitter, yaml_event_t *event, int initialized)
{
    sw_must(initialized && yaml_emitter_emit(emitter, event) ? emitter : NULL);
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;

    emit(emitter, &event,
         yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                      style));
}

static void emit_value(yaml_emitter_t *emitter, const struct sw_json *at)
{
    yaml_event_t event;

    if (sw_json_is(at, json_type_object)) {
        emit(emitter, &event,
             yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
        SW_JSON_MEMBERS (member, at) {
            emit_scalar(emitter, member.key, YAML_PLAIN_SCALAR_STYLE);
            emit_value(emitter, &member);
        }
        emit(emitter, &event, yaml_mapping_end_event_initialize(&event));
    } else if (sw_json_is(at, json_type_array)) {
        emit(
            emitter, &event,
            yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE));
        SW_JSON_ITEMS (item, at)
            emit_value(emitter, &item);
        emit(emitter, &event, yaml_sequence_end_event_initialize(&event));
    } else if (sw_json_is(at, json_type_string)) { /* always quoted, so that "no" stays text */
        emit_scalar(emitter, sw_json_as_text(at), YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    } else {
        emit_scalar(emitter, sw_json_dump(at->value), YAML_PLAIN_SCALAR_STYLE);
    }
}

static void add_yaml(const struct sw_json *root, struct sw_buf *out)
{
    yaml_emitter_t emitter;
    yaml_event_t event;

    sw_must(yaml_emitter_initialize(&emitter) ? &emitter : NULL);
    yaml_emitter_set_output(&emitter, on_yaml_text, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    emit(&emitter, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    emit(&emitter, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
    emit_value(&emitter, root);
    emit(&emitter, &event, yaml_document_end_event_initialize(&event, 1));
    emit(&emitter, &event, yaml_stream_end_event_initialize(&event));
    yaml_emitter_delete(&emitter);
}

/* JSON lets DEL and the C1 controls stand as they are, and a terminal may obey them. */
static void add_json(struct json_object *result, struct sw_buf *out)
{
    const int pretty =
        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = sw_must((char *)json_object_to_json_string_ext(result, pretty));

    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (at[0] == 0xC2 && at[1] < 0xA0)
            sw_buf_printf(out, "\\u%04x", *++at);
        else if (*at == 0x7F)
            sw_buf_add(out, "\\u007f");
        else
            sw_buf_add_char(out, (char)*at);
    }
    sw_buf_add(out, "\n");
}

void sw_output_format(struct json_object *result, enum sw_format format,
                      const struct sw_layouts *layouts, struct sw_buf *out)
{
    struct sw_error unused = {0};
    const struct sw_json root = sw_json_root(result, &unused);

    switch (format) {
    case SW_FORMAT_TABLE:
        layouts->table(&root, out);
        break;
    case SW_FORMAT_CSV:
        layouts->csv(&root, out);
        break;
    case SW_FORMAT_JSON:
        add_json(result, out);
        break;
    case SW_FORMAT_YAML:
        add_yaml(&root, out);
        break;
    case SW_FORMAT_HTML:
        break;
    }
}

void sw_output_line(struct sw_buf *out, const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf line = {0};
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&line, format, args);
    va_end(args);
    sw_buf_add_printable(out, line.data);
    sw_buf_add(out, "\n");
}
