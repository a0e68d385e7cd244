/* prune.h: the reference for the JSON pre-pass. */
#pragma once

#include "shared/json/field_mask.h"

/* Parses with json-c and no code of ours. Returns NULL unless it reads all of the text. */
struct json_object *parse_with_json_c(const char *text, size_t length);

/* Does to a whole tree, in place, what the pre-pass does to text. Returns `value`. */
struct json_object *prune(struct json_object *value, const struct sw_field_mask *mask);
