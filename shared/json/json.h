/* json.h: parsing JSON with json-c, and building it. reader.h takes values out of a tree.
 * A tree belongs to one thread. */
#pragma once

#include <json.h>

#include "shared/base/buf.h"
#include "shared/base/text.h"
#include "shared/json/scan.h"

SW_DEFINE_CLEANUP(struct json_object *, json_object_put)
#define SW_AUTO_JSON SW_CLEANUP(json_object_putp)

/* Parses one object or array. json-c spends up to 800 bytes on a value, so `max_values` is what
 * bounds memory. Returns NULL with `err` set. */
SW_MUST_USE struct json_object *sw_json_parse(const char *text, size_t length, size_t max_values,
                                              struct sw_error *err);

/* Has json-c build the tree of `json`, which is made of `values` values that `scan` has passed. A
 * bare number or word needs a NUL after it, within the span. Returns NULL for null, and with the
 * scan's error set if the scan failed or the tree would pass a limit. */
struct json_object *sw_json_build(const struct sw_scan *scan, struct sw_span json, size_t values,
                                  size_t max_values);

/* Makes a new string from one in quotes that a scan has passed. */
struct json_object *sw_json_unquote(struct sw_span string);

/* Estimates quickly whether building this text's tree would be slow enough to delay others. */
bool sw_json_is_heavy(const char *text, size_t length);

/* Adds `text` as a JSON string, repaired as by sw_json_new_text(). Large replies are written with
 * this, so that they need no tree. */
void sw_buf_add_json_text(struct sw_buf *buf, const char *text);

/* Returns an object's member, borrowed, or NULL if it is absent or null. */
struct json_object *sw_json_member(const struct json_object *object, const char *key);

/* Turns each NUL into '?', in every string that `value` holds. Accepts NULL. */
void sw_json_replace_nuls(struct json_object *value);

/* Returns compact text, which is valid until `value` changes or is freed. */
const char *sw_json_dump(struct json_object *value);

struct json_object *sw_json_new_object(void);
struct json_object *sw_json_new_array(void);

/* Returns a Kubernetes object that has only its type and its name. */
struct json_object *sw_json_new_resource(const char *api_version, const char *kind,
                                         const char *name);

/* Bytes that are not UTF-8 become U+FFFD, since json-c would pass them on. */
struct json_object *sw_json_new_text(const char *text);

/* Both take over `value`, and return it borrowed. */
struct json_object *sw_json_set(struct json_object *object, const char *key,
                                struct json_object *value);
struct json_object *sw_json_append(struct json_object *array, struct json_object *value);

/* Returns the member `key`, borrowed. If there is none, it adds an empty object. */
struct json_object *sw_json_ensure_object(struct json_object *object, const char *key);

/* These add a member; the first two return it borrowed. */
struct json_object *sw_json_set_object(struct json_object *object, const char *key);
struct json_object *sw_json_set_array(struct json_object *object, const char *key);
void sw_json_set_text(struct json_object *object, const char *key, const char *text);
void sw_json_set_texts(struct json_object *object, const char *key, sw_texts texts);
void sw_json_set_int(struct json_object *object, const char *key, int64_t value);
void sw_json_set_bool(struct json_object *object, const char *key, bool value);

/* The value is rounded to two decimals. NaN, which means unknown, adds nothing. */
void sw_json_set_number(struct json_object *object, const char *key, double value);
