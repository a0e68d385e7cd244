#include "shared/report/output.h"

#include <ctype.h>
#include <stdio.h>
#include <yaml.h>

#include "shared/base/alloc.h"
#include "shared/json/reader.h"
#include "shared/json/scalar.h"

void sw_output_done(struct sw_output *out)
{
    json_object_put(out->json);
    sw_buf_done(&out->text);
    sw_arena_done(&out->arena);
}

struct json_object *sw_output_json(struct sw_output *out)
{
    if (!out->json)
        out->json = sw_json_new_object();
    return out->json;
}

void sw_output_line(struct sw_output *out, const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf line = {0};
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&line, format, args);
    va_end(args);
    sw_buf_add_printable(&out->text, line.data);
    sw_buf_add(&out->text, "\n");
}

void sw_output_gap(struct sw_output *out)
{
    sw_buf_separate(&out->text, "\n");
}

void sw_output_table(struct sw_output *out, const char *key, const struct sw_table *table)
{
    sw_table_encode(table, sw_json_set_array(sw_output_json(out), key));
    sw_table_write_text(table, &out->text);
}

static int on_yaml_text(void *out, unsigned char *bytes, size_t length)
{
    sw_buf_append(out, bytes, length);
    return 1;
}

/* Our trees hold only valid UTF-8, so libyaml can fail only for lack of memory. */
static int must_add(int node)
{
    sw_must_succeed(node != 0);
    return node;
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return must_add(yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style));
}

/* A key may be a name from the cluster, such as "no" or "010". */
static yaml_scalar_style_t key_style(const char *key)
{
    SW_AUTO_JSON struct json_object *scalar = sw_scalar_new(key);
    bool is_plain = isalpha((unsigned char)key[0]) &&
                    sw_has_only(key, SW_LETTERS_AND_DIGITS "._/-") &&
                    json_object_is_type(scalar, json_type_string);

    return is_plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

/* Text is never plain, so that "no" stays text. A file of ASCII lines is shown as its lines. */
static yaml_scalar_style_t text_style(const char *text)
{
    for (const char *at = text; *at != '\0'; at++)
        if (*at != '\n' && (*at < ' ' || *at > '~'))
            return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    return sw_endswith(text, "\n") && !sw_endswith(text, "\n\n") && isgraph((unsigned char)text[0])
               ? YAML_LITERAL_SCALAR_STYLE
               : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

/* Returns the new node's number. */
static int add_node(yaml_document_t *document, const struct sw_json *at)
{
    int node;

    if (sw_json_is(at, json_type_object)) {
        node = must_add(yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE));
        SW_JSON_MEMBERS (member, at) {
            int key = add_scalar(document, member.key, key_style(member.key));
            int value = add_node(document, &member);

            must_add(yaml_document_append_mapping_pair(document, node, key, value));
        }
    } else if (sw_json_is(at, json_type_array)) {
        node = must_add(yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE));
        SW_JSON_ITEMS (item, at)
            must_add(yaml_document_append_sequence_item(document, node, add_node(document, &item)));
    } else if (sw_json_is(at, json_type_string)) {
        node = add_scalar(document, sw_json_as_text(at), text_style(sw_json_as_text(at)));
    } else {
        node = add_scalar(document, sw_json_dump(at->value), YAML_PLAIN_SCALAR_STYLE);
    }
    return node;
}

void sw_buf_add_yaml(struct sw_buf *out, struct json_object *json)
{
    yaml_document_t document;
    yaml_emitter_t emitter;

    sw_must_succeed(yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1));
    add_node(&document, SW_JSON_LENIENT(json));
    sw_must_succeed(yaml_emitter_initialize(&emitter));
    yaml_emitter_set_output(&emitter, on_yaml_text, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    sw_must_succeed(yaml_emitter_dump(&emitter, &document)); /* this frees the document */
    yaml_emitter_delete(&emitter);
}

/* JSON allows DEL and the C1 controls unescaped, but a terminal may obey them, so we escape them.
 */
static void add_json(struct json_object *json, struct sw_buf *out)
{
    const int pretty =
        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = sw_must((char *)json_object_to_json_string_ext(json, pretty));

    for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++) {
        if (at[0] == 0xC2 && at[1] < 0xA0) {
            at++; /* the second byte of a C1 control is its code */
            sw_buf_printf(out, "\\u%04x", *at);
        } else if (*at == 0x7F) {
            sw_buf_add(out, "\\u007f");
        } else {
            sw_buf_add_char(out, (char)*at);
        }
    }
    sw_buf_add(out, "\n");
}

static void add_sarif(const struct sw_ci_report *report, struct sw_buf *out)
{
    SW_AUTO_JSON struct json_object *log = sw_ci_encode_sarif(report);

    add_json(log, out);
}

void sw_output_format(const struct sw_output *out, enum sw_format format, struct sw_buf *printed)
{
    if (format == SW_FORMAT_JSON)
        add_json(out->json, printed);
    else if (format == SW_FORMAT_YAML)
        sw_buf_add_yaml(printed, out->json);
    else if (format == SW_FORMAT_SARIF)
        add_sarif(&out->ci, printed);
    else if (format == SW_FORMAT_JUNIT)
        sw_ci_write_junit(&out->ci, printed);
    else if (format == SW_FORMAT_GITHUB)
        sw_ci_write_github(&out->ci, printed);
    else
        sw_buf_add(printed, sw_buf_text(&out->text));
}

void sw_print_problem(const char *message)
{
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_buf_add_printable(&line, message);
    fprintf(stderr, "sliceward: %s\n", sw_buf_text(&line));
}
