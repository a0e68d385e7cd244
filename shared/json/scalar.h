/* scalar.h: what a YAML scalar without quotes means. Kubernetes reads YAML 1.1, less base 60. */
#pragma once

#include "shared/json/json.h"

/* Returns a new boolean, number or string; NULL for null. */
struct json_object *sw_scalar_new(const char *text);

/* Remembers how a scalar was written, so that a namespace named `no` or `010` does not turn into
 * "false" or "8". */
void sw_scalar_keep_spelling(struct json_object *scalar, const char *text);

/* Returns any scalar as text: as it was spelled, if that was kept. */
const char *sw_scalar_text(struct json_object *scalar);
