/* reader.h: typed reading of a JSON tree, whether it came from JSON or from YAML.
 *
 * A `struct sw_json` is a place in the tree. It points at its parent, which must outlive it, so
 * that an error can name the path and the line. Absent and null values read as empty. A value of
 * the wrong type reads as empty too, and records the first error: decode straight through, then
 * test sw_failed() once, before using the result. Text is borrowed from the tree. */
#pragma once

#include "shared/json/json.h"

struct sw_json {
    struct json_object *value; /* NULL if absent or null */
    const struct sw_json *parent;
    const char *key; /* NULL in an array */
    size_t index;
    const struct lh_entry *member; /* while iterating over an object */
    struct sw_error *err;
};

struct sw_json sw_json_root(struct json_object *value, struct sw_error *err);
struct sw_json sw_json_get(const struct sw_json *object, const char *key);

/* The same as a pointer, which is valid until the end of the enclosing block. Use it for a member
 * that is only passed on: sw_json_text(SW_JSON_AT(pod, "metadata"), "name"). */
#define SW_JSON_AT(object, key) ((const struct sw_json[]){sw_json_get(object, key)})

/* A root with the same lifetime, whose errors are dropped. */
#define SW_JSON_LENIENT(tree) \
    (&(const struct sw_json){.value = (tree), .err = &(struct sw_error){.line = 0}})

#define SW_JSON_ITEMS(item, array) \
    for (struct sw_json item = {.parent = (array), .index = SIZE_MAX}; sw_json_next_item(&(item));)
#define SW_JSON_MEMBERS(member, object) \
    for (struct sw_json member = {.parent = (object)}; sw_json_next_member(&(member));)
bool sw_json_next_item(struct sw_json *item);
bool sw_json_next_member(struct sw_json *member);

bool sw_json_is(const struct sw_json *at, enum json_type type);

/* The text is never NULL. In YAML, where quotes are easily forgotten, any scalar reads as text. */
const char *sw_json_as_text(const struct sw_json *at);
int64_t sw_json_as_int(const struct sw_json *at, int64_t min, int64_t max);
double sw_json_as_number(const struct sw_json *at, double min, double max);
bool sw_json_as_bool(const struct sw_json *at);

/* Returns the index of the text among `choices`, which end with NULL. */
size_t sw_json_as_choice(const struct sw_json *at, const char *const *choices);

/* The same, for a member of `object`. */
const char *sw_json_text(const struct sw_json *object, const char *key);
const char *sw_json_required_text(const struct sw_json *object, const char *key);
bool sw_json_bool(const struct sw_json *object, const char *key);
int64_t sw_json_time(const struct sw_json *object, const char *key);

/* Reads a member that is from 0 to INT32_MAX, or gives `fallback` if it is absent. */
int64_t sw_json_count_or(const struct sw_json *object, const char *key, int64_t fallback);

/* Fails on a member that is not among `keys`, suggesting the one that was meant. */
void sw_json_allow_keys(const struct sw_json *object, const char *const *keys);

/* Records an error at this place, unless there is one already. */
SW_PRINTF(2, 3) void sw_json_fail(const struct sw_json *at, const char *format, ...);

/* Adds the path from the root, such as "spec.containers[0]". */
void sw_json_add_path(struct sw_buf *out, const struct sw_json *at);

/* Returns the line of this place, or of the nearest one above it; 0 unless the tree came from a
 * file. */
unsigned sw_json_line(const struct sw_json *at);
