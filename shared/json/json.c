#include "shared/json/json.h"

#include <math.h>
#include <stdio.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "shared/json/memory_budget.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

enum {
    HEAVY_BYTES = 256 * 1024,
    HEAVY_CONTAINERS = 4096,
};

SW_DEFINE_CLEANUP(struct json_tokener *, json_tokener_free)

/* Returns the offset of the quote that closes the string opened at `at`, or `length`. */
static size_t string_end(const char *text, size_t length, size_t at, bool *has_nul)
{
    *has_nul = false;
    for (at++; at < length && text[at] != '"'; at++) {
        if (text[at] == '\\') {
            *has_nul |= length - at > 5 && memcmp(text + at, "\\u0000", 6) == 0;
            at++;
        }
    }
    return SW_MIN(at, length);
}

/* Refuses what json-c would let through or mishandle: comments, single quotes, NaN, a key that it
 * would cut at a NUL, and more values than we have memory for. Its strict mode cannot be used,
 * because in 0.18 that rejects valid text. */
static bool screen(const char *text, size_t length, size_t max_values, struct sw_error *err)
{
    size_t values = 0;
    bool has_nul = false;

    for (size_t at = 0; at < length; at++) {
        switch (text[at]) {
        case '"':
            at = string_end(text, length, at, &has_nul);
            break;
        case ':':
            if (has_nul)
                return sw_fail(err, "a key before byte %zu holds a NUL", at);
            break;
        case '{':
        case '[':
        case ',':
            if (++values > max_values)
                return sw_fail(err, "the JSON holds more than %zu values", max_values);
            break;
        default:
            if (!text[at] || !strchr("}] \n\r\t0123456789+-.Etruefalsn", text[at]))
                return sw_fail(err, "not JSON: unexpected character at byte %zu", at);
        }
    }
    return true;
}

struct json_object *sw_json_parse(const char *text, size_t length, size_t max_values,
                                  struct sw_error *err)
{
    if (length > SW_JSON_MAX_BYTES) {
        sw_fail(err, "the JSON is larger than 1 GiB");
        return NULL;
    }
    if (!screen(text, length, max_values, err) || !sw_budget_claim_tree(text, length, err))
        return NULL;

    SW_CLEANUP(json_tokener_freep)
    struct json_tokener *tokener = sw_must(json_tokener_new_ex(SW_JSON_MAX_DEPTH));
    SW_AUTO_JSON struct json_object *value = json_tokener_parse_ex(tokener, text, (int)length);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);

    if (error == json_tokener_continue)
        sw_fail(err, "not JSON: it ends too soon, after %zu bytes", length);
    else if (error != json_tokener_success)
        sw_fail(err, "not JSON: %s at byte %zu", json_tokener_error_desc(error), end);
    else if (end != length)
        sw_fail(err, "not JSON: more text follows the value, at byte %zu", end);
    else if (!json_object_is_type(value, json_type_object) &&
             !json_object_is_type(value, json_type_array))
        sw_fail(err, "expected a JSON object or array");
    else
        return SW_TAKE(value);
    return NULL;
}

/* The text is valid, so only a lack of memory can make this fail. */
struct json_object *sw_json_parse_checked(const char *text, size_t length)
{
    SW_CLEANUP(json_tokener_freep)
    struct json_tokener *tokener = sw_must(json_tokener_new_ex(SW_JSON_MAX_DEPTH));
    struct json_object *value = json_tokener_parse_ex(tokener, text, (int)length);

    sw_must(json_tokener_get_error(tokener) == json_tokener_success ? tokener : NULL);
    return value;
}

static size_t count_up_to(const char *text, size_t length, char byte, size_t most)
{
    size_t count = 0;

    for (const char *at = text;
         count < most && (at = memchr(at, byte, length - (size_t)(at - text))); at++)
        count++;
    return count;
}

bool sw_json_is_heavy(const char *text, size_t length)
{
    return length > HEAVY_BYTES || (length > 3 * (size_t)HEAVY_CONTAINERS &&
                                    count_up_to(text, length, '{', HEAVY_CONTAINERS) +
                                            count_up_to(text, length, '[', HEAVY_CONTAINERS) >=
                                        HEAVY_CONTAINERS);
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
        plain_from = ++text;
    }
    sw_buf_append(buf, plain_from, (size_t)(text - plain_from));
    sw_buf_add_char(buf, '"');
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
    sw_must(json_object_object_add(object, key, value) == 0 ? object : NULL);
    return value;
}

struct json_object *sw_json_append(struct json_object *array, struct json_object *value)
{
    sw_must(json_object_array_add(array, value) == 0 ? array : NULL);
    return value;
}

struct json_object *sw_json_set_object(struct json_object *object, const char *key)
{
    return sw_json_set(object, key, sw_json_new_object());
}

struct json_object *sw_json_set_array(struct json_object *object, const char *key)
{
    return sw_json_set(object, key, sw_json_new_array());
}

void sw_json_set_text(struct json_object *object, const char *key, const char *text)
{
    sw_json_set(object, key, sw_json_new_text(text));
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

void sw_json_count(struct json_object *object, const char *key)
{
    sw_json_set_int(object, key, json_object_get_int64(json_object_object_get(object, key)) + 1);
}
