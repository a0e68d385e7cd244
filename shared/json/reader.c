#include "shared/json/reader.h"

#include "shared/base/text.h"
#include "shared/base/time_text.h"
#include "shared/json/lines.h"
#include "shared/json/scalar.h"

#define DECIMAL_POINT "a number with a decimal point, not a comma"

struct sw_json sw_json_root(struct json_object *value, struct sw_error *err)
{
    return (struct sw_json){.value = value, .err = err};
}

bool sw_json_is(const struct sw_json *at, enum json_type type)
{
    return json_object_is_type(at->value, type);
}

void sw_json_add_path(struct sw_buf *out, const struct sw_json *at)
{
    if (!at->parent)
        return;
    sw_json_add_path(out, at->parent);
    if (at->key)
        sw_buf_printf(out, "%s%.100s", at->parent->parent ? "." : "", at->key);
    else
        sw_buf_printf(out, "[%zu]", at->index);
}

unsigned sw_json_line(const struct sw_json *at)
{
    if (!at->parent)
        return sw_line_of(at->value);

    unsigned line = at->member ? sw_line_of_member(at->parent->value, at->key, at->index)
                               : sw_line_of_child(at->parent->value, at->key, at->index);
    return line > 0 ? line : sw_json_line(at->parent);
}

void sw_json_fail(const struct sw_json *at, const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf message = {0};
    va_list args;

    if (sw_failed(at->err))
        return;
    sw_json_add_path(&message, at);
    sw_buf_separate(&message, ": ");
    va_start(args, format);
    sw_buf_vprintf(&message, format, args);
    va_end(args);
    if (sw_json_is(at, json_type_string) && at->parent && sw_lines_known(at->parent->value) &&
        strstr(json_object_get_string(at->value), "{{"))
        sw_buf_add(&message, SW_YAML_TEMPLATE_HINT);
    sw_fail(at->err, "%s", message.data);
    at->err->line = sw_json_line(at);
}

static void fail_type(const struct sw_json *at, const char *expected)
{
    if (sw_json_is(at, json_type_object))
        sw_json_fail(at, "expected %s, found a mapping", expected);
    else if (sw_json_is(at, json_type_array))
        sw_json_fail(at, "expected %s, found a list", expected);
    else
        sw_json_fail(at, "expected %s, found %.80s", expected, sw_json_dump(at->value));
}

/* Returns whether there is a value of this type. A value of another type is an error. */
static inline bool expect(const struct sw_json *at, enum json_type type, const char *expected)
{
    if (!at->value)
        return false;
    if (sw_json_is(at, type))
        return true;
    fail_type(at, expected);
    return false;
}

struct sw_json sw_json_get(const struct sw_json *object, const char *key)
{
    struct sw_json member = {.parent = object, .key = key, .err = object->err};

    if (expect(object, json_type_object, "a mapping"))
        member.value = sw_json_member(object->value, key);
    return member;
}

bool sw_json_next_item(struct sw_json *item)
{
    const struct sw_json *array = item->parent;
    size_t index = item->index + 1; /* 0 at the start */

    if (!expect(array, json_type_array, "a list") ||
        index >= json_object_array_length(array->value))
        return false;
    *item = (struct sw_json){
        .value = json_object_array_get_idx(array->value, index),
        .parent = array,
        .index = index,
        .err = array->err,
    };
    return true;
}

bool sw_json_next_member(struct sw_json *member)
{
    const struct sw_json *object = member->parent;
    if (!expect(object, json_type_object, "a mapping"))
        return false;

    const struct lh_entry *entry =
        member->member ? member->member->next : json_object_get_object(object->value)->head;
    if (!entry)
        return false;
    *member = (struct sw_json){
        .value = lh_entry_v(entry),
        .parent = object,
        .key = lh_entry_k(entry),
        .index = member->member ? member->index + 1 : 0,
        .member = entry,
        .err = object->err,
    };
    return true;
}

static bool is_yaml_scalar(const struct sw_json *at)
{
    return at->value && !sw_json_is(at, json_type_object) && !sw_json_is(at, json_type_array) &&
           at->parent && sw_lines_known(at->parent->value);
}

const char *sw_json_as_text(const struct sw_json *at)
{
    if (!at->value)
        return "";
    if (!sw_json_is(at, json_type_string)) {
        if (is_yaml_scalar(at))
            return sw_scalar_text(at->value);
        fail_type(at, "text");
        return "";
    }

    const char *text = json_object_get_string(at->value);
    if (strlen(text) == (size_t)json_object_get_string_len(at->value))
        return text;
    sw_json_fail(at, "the text holds a NUL");
    return "";
}

double sw_json_as_number(const struct sw_json *at, double min, double max)
{
    double value = 0;

    if (sw_json_is(at, json_type_int) || sw_json_is(at, json_type_double)) {
        value = json_object_get_double(at->value);
    } else if (!is_yaml_scalar(at) || !sw_parse_double(sw_json_as_text(at), &value)) {
        if (at->value)
            fail_type(at, is_yaml_scalar(at) && strchr(sw_json_as_text(at), ',') ? DECIMAL_POINT
                                                                                 : "a number");
        return 0;
    }
    if (value >= min && value <= max)
        return value;
    sw_json_fail(at, "%g is not between %.10g and %.10g", value, min, max);
    return 0;
}

int64_t sw_json_as_int(const struct sw_json *at, int64_t min, int64_t max)
{
    double value = sw_json_as_number(at, (double)min, (double)max);

    if (value != (double)(int64_t)value)
        fail_type(at, "a whole number");
    return (int64_t)value;
}

bool sw_json_as_bool(const struct sw_json *at)
{
    if (is_yaml_scalar(at) && sw_is_one_of(sw_json_as_text(at), SW_TEXTS("true", "false")))
        return sw_streq(sw_json_as_text(at), "true");
    return expect(at, json_type_boolean, "true or false") && json_object_get_boolean(at->value);
}

static void fail_unknown(const struct sw_json *at, const char *what, const char *text,
                         const char *const *choices)
{
    SW_AUTO_BUF struct sw_buf list = {0};
    const char *meant = sw_closest(text, choices);

    for (; *choices; choices++) {
        sw_buf_separate(&list, ", ");
        sw_buf_add(&list, *choices);
    }
    if (meant)
        sw_json_fail(at, "unknown %s \"%.80s\"; did you mean \"%s\"?", what, text, meant);
    else
        sw_json_fail(at, "unknown %s \"%.80s\"; expected one of: %s", what, text,
                     sw_buf_text(&list));
}

size_t sw_json_as_choice(const struct sw_json *at, const char *const *choices)
{
    const char *text = sw_json_as_text(at);

    for (size_t i = 0; choices[i]; i++)
        if (sw_streq(text, choices[i]))
            return i;
    fail_unknown(at, "value", text, choices);
    return 0;
}

/* In `{onDemand: 0,805}` the comma ends the price, and what follows it is a key with no value. */
static bool follows_decimal_comma(const struct sw_json *previous, const struct sw_json *member)
{
    return sw_json_is(previous, json_type_int) && !member->value && sw_is_set(member->key) &&
           sw_has_only(member->key, "0123456789.");
}

void sw_json_allow_keys(const struct sw_json *object, const char *const *keys)
{
    struct sw_json previous = {0};

    SW_JSON_MEMBERS (member, object) {
        if (sw_failed(object->err))
            return;
        if (follows_decimal_comma(&previous, &member)) {
            sw_json_fail(&previous, "expected " DECIMAL_POINT ", found %.40s,%.40s",
                         sw_json_dump(previous.value), member.key);
        } else if (!sw_is_one_of(member.key, keys)) {
            fail_unknown(object, "key", member.key, keys);
            object->err->line = sw_json_line(&member);
        }
        previous = member;
    }
}

const char *sw_json_text(const struct sw_json *object, const char *key)
{
    return sw_json_as_text(SW_JSON_AT(object, key));
}

const char *sw_json_required_text(const struct sw_json *object, const char *key)
{
    const char *text = sw_json_text(object, key);

    if (!sw_is_set(text))
        sw_json_fail(object, "\"%s\" is missing", key);
    return text;
}

bool sw_json_bool(const struct sw_json *object, const char *key)
{
    return sw_json_as_bool(SW_JSON_AT(object, key));
}

int64_t sw_json_count_or(const struct sw_json *object, const char *key, int64_t fallback)
{
    const struct sw_json member = sw_json_get(object, key);

    return member.value ? sw_json_as_int(&member, 0, INT32_MAX) : fallback;
}

int64_t sw_json_time(const struct sw_json *object, const char *key)
{
    const struct sw_json member = sw_json_get(object, key);
    int64_t seconds = 0;

    if (member.value && !sw_time_parse(sw_json_as_text(&member), &seconds))
        fail_type(&member, "a date such as 2027-01-31, or a time such as 2027-01-31T18:00:00Z");
    return seconds;
}
