#include "shared/json/json.h"

#include <math.h>
#include <stdio.h>

#include "shared/base/alloc.h"
#include "shared/json/memory_budget.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

enum {
    MAX_BYTES = 1 << 30, /* json-c takes the length as an int */
    FEW_MEMBERS = 10,
    HEAVY_BYTES = 256 * 1024,
    HEAVY_CONTAINERS = 4096,
};

SW_DEFINE_CLEANUP(struct json_tokener *, json_tokener_free)

/* The scan has checked the grammar, which json-c does only loosely: it takes comments, single
 * quotes and NaN. Its strict mode is no help, because in 0.18 that rejects valid text. So only a
 * lack of memory can make this fail. */
static struct json_object *parse_valid(struct sw_span json)
{
    SW_CLEANUP(json_tokener_freep)
    struct json_tokener *tokener = sw_must(json_tokener_new_ex(SW_JSON_MAX_DEPTH));
    struct json_object *value = json_tokener_parse_ex(tokener, json.text, (int)json.length);

    sw_must_succeed(json_tokener_get_error(tokener) == json_tokener_success);
    return value;
}

struct json_object *sw_json_build(const struct sw_scan *scan, struct sw_span json, size_t values,
                                  size_t max_values)
{
    if (scan->failed)
        return NULL;
    if (scan->unsupported)
        sw_fail(scan->err, "%s", scan->unsupported);
    else if (json.length > MAX_BYTES)
        sw_fail(scan->err, "the JSON is larger than 1 GiB");
    else if (values > max_values)
        sw_fail(scan->err, "the JSON holds more than %zu values", max_values);
    else if (sw_budget_claim_tree(json.text, json.length, values, scan->err))
        return parse_valid(json);
    return NULL;
}

struct json_object *sw_json_parse(const char *text, size_t length, size_t max_values,
                                  struct sw_error *err)
{
    struct sw_scan scan = sw_scan_start(text, length, err);
    const struct sw_span json = sw_scan_value(&scan);

    sw_scan_finish(&scan);
    return sw_json_build(&scan, json, scan.values, max_values);
}

struct json_object *sw_json_unquote(struct sw_span string)
{
    if (sw_span_is_plain_string(string))
        return sw_must(json_object_new_string_len(string.text + 1, (int)string.length - 2));
    return parse_valid(string);
}

/* Counts `bracket` in the text, stopping at HEAVY_CONTAINERS. */
static size_t count_brackets(const char *text, size_t length, char bracket)
{
    const char *at = memchr(text, bracket, length);
    size_t count = 0;

    for (; at && count < HEAVY_CONTAINERS; count++)
        at = memchr(at + 1, bracket, length - (size_t)(at + 1 - text));
    return count;
}

bool sw_json_is_heavy(const char *text, size_t length)
{
    if (length <= HEAVY_CONTAINERS * strlen("{},"))
        return false;
    return length > HEAVY_BYTES ||
           count_brackets(text, length, '{') + count_brackets(text, length, '[') >=
               HEAVY_CONTAINERS;
}

void sw_buf_add_json_text(struct sw_buf *buf, const char *text)
{
    const char *plain_from = text;

    sw_buf_add_char(buf, '"');
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        size_t length = byte < 0x80 ? 1 : sw_utf8_length(text);

        if (length > 0 && byte >= ' ' && byte != '"' && byte != '\\') {
            text += length;
            continue;
        }
        sw_buf_append(buf, plain_from, (size_t)(text - plain_from));
        if (length == 0)
            sw_buf_add(buf, REPLACEMENT_CHARACTER);
        else if (byte < ' ')
            sw_buf_printf(buf, "\\u%04x", byte);
        else
            sw_buf_append(buf, (const char[]){'\\', *text}, 2);
        text++;
        plain_from = text;
    }
    sw_buf_append(buf, plain_from, (size_t)(text - plain_from));
    sw_buf_add_char(buf, '"');
}

/* Most objects have so few members that comparing their keys is quicker than hashing one. */
struct json_object *sw_json_member(const struct json_object *object, const char *key)
{
    const struct lh_table *table = json_object_get_object(object);

    if (table->count > FEW_MEMBERS)
        return json_object_object_get(object, key);
    for (const struct lh_entry *entry = table->head; entry; entry = entry->next)
        if (sw_streq(lh_entry_k(entry), key))
            return lh_entry_v(entry);
    return NULL;
}

void sw_json_replace_nuls(struct json_object *value)
{
    if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(value); i++)
            sw_json_replace_nuls(json_object_array_get_idx(value, i));
    } else if (json_object_is_type(value, json_type_object)) {
        for (const struct lh_entry *entry = json_object_get_object(value)->head; entry;
             entry = entry->next)
            sw_json_replace_nuls(lh_entry_v(entry));
    } else if (json_object_is_type(value, json_type_string)) {
        char *text = (char *)json_object_get_string(value); /* the value's own copy */

        for (int i = 0; i < json_object_get_string_len(value); i++)
            if (text[i] == '\0')
                text[i] = '?';
    }
}

const char *sw_json_dump(struct json_object *value)
{
    int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

    return sw_must((char *)json_object_to_json_string_ext(value, flags));
}

struct json_object *sw_json_new_object(void)
{
    return sw_must(json_object_new_object());
}

struct json_object *sw_json_new_array(void)
{
    return sw_must(json_object_new_array());
}

struct json_object *sw_json_new_resource(const char *api_version, const char *kind,
                                         const char *name)
{
    struct json_object *object = sw_json_new_object();

    sw_json_set_text(object, "apiVersion", api_version);
    sw_json_set_text(object, "kind", kind);
    sw_json_set_text(sw_json_set_object(object, "metadata"), "name", name);
    return object;
}

struct json_object *sw_json_new_text(const char *text)
{
    SW_AUTO_BUF struct sw_buf repaired = {0};
    const char *valid_from = text;

    while (*text) {
        size_t length = (unsigned char)*text < 0x80 ? 1 : sw_utf8_length(text);

        if (length == 0) {
            sw_buf_append(&repaired, valid_from, (size_t)(text - valid_from));
            sw_buf_add(&repaired, REPLACEMENT_CHARACTER);
            valid_from = text + 1;
        }
        text += SW_MAX(length, 1);
    }
    if (repaired.length == 0)
        return sw_must(json_object_new_string(valid_from));
    sw_buf_add(&repaired, valid_from);
    return sw_must(json_object_new_string(repaired.data));
}

struct json_object *sw_json_set(struct json_object *object, const char *key,
                                struct json_object *value)
{
    sw_must_succeed(json_object_object_add(object, key, value) == 0);
    return value;
}

struct json_object *sw_json_append(struct json_object *array, struct json_object *value)
{
    sw_must_succeed(json_object_array_add(array, value) == 0);
    return value;
}

struct json_object *sw_json_set_object(struct json_object *object, const char *key)
{
    return sw_json_set(object, key, sw_json_new_object());
}

struct json_object *sw_json_ensure_object(struct json_object *object, const char *key)
{
    struct json_object *member = json_object_object_get(object, key);

    return json_object_is_type(member, json_type_object) ? member : sw_json_set_object(object, key);
}

struct json_object *sw_json_set_array(struct json_object *object, const char *key)
{
    return sw_json_set(object, key, sw_json_new_array());
}

void sw_json_set_text(struct json_object *object, const char *key, const char *text)
{
    sw_json_set(object, key, sw_json_new_text(text));
}

void sw_json_set_texts(struct json_object *object, const char *key, sw_texts texts)
{
    struct json_object *array = sw_json_set_array(object, key);

    SW_EACH (text, texts)
        sw_json_append(array, sw_json_new_text(*text));
}

void sw_json_set_int(struct json_object *object, const char *key, int64_t value)
{
    sw_json_set(object, key, sw_must(json_object_new_int64(value)));
}

void sw_json_set_bool(struct json_object *object, const char *key, bool value)
{
    sw_json_set(object, key, sw_must(json_object_new_boolean(value)));
}

void sw_json_set_number(struct json_object *object, const char *key, double value)
{
    double rounded = round(value * 100) / 100;
    char text[32];

    if (!isfinite(rounded))
        return;
    snprintf(text, sizeof text, "%.15g", rounded);
    sw_json_set(object, key, sw_must(json_object_new_double_s(rounded, text)));
}
