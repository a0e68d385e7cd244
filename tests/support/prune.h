/* prune.h: the reference for the JSON pre-pass. */
#pragma once

#include "shared/json/field_mask.h"

/* Does to a whole tree, in place, what the pre-pass does to text. Returns `value`. */
struct json_object *prune(struct json_object *value, const struct sw_field_mask *mask);
