/* toml.h: reads the scalars of a TOML document, which is all that Bottlerocket's settings need. */
#pragma once

#include "shared/base/error.h"

/* `path` is the full key with "/" between its parts, such as "settings/a100.40gb". `value` is a
 * string without its quotes, with any escapes left as they are, or another scalar as it is written.
 * Both are valid only during the call. */
typedef void sw_toml_visitor(void *context, const char *path, const char *value);

/* Visits every scalar that is not inside an array. On failure, `err` names the line. */
SW_MUST_USE bool sw_toml_visit(const char *text, sw_toml_visitor *visit, void *context,
                               struct sw_error *err);
