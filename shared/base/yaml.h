/* yaml.h: YAML read into JSON trees that remember their lines. Scalars are typed as Kubernetes
 * types them; anchors and merge keys are resolved. JSON is accepted too. */
#pragma once

#include "shared/base/json.h"

#define SW_YAML_TEMPLATE_HINT \
    " (this looks like an unrendered template: use the output of `helm template`)"

/* Both return an array of the documents that are not empty, or NULL with `err` and its line set.
 * The second takes a whole cluster, and reads JSON without its lines, which is faster. */
SW_MUST_USE struct json_object *sw_yaml_parse(const char *text, size_t length,
                                              struct sw_error *err);
SW_MUST_USE struct json_object *sw_yaml_parse_large(const char *text, size_t length,
                                                    struct sw_error *err);

/* For a file of settings, which holds one document at most. An empty one gives an empty object. */
SW_MUST_USE struct json_object *sw_yaml_parse_one(const char *text, size_t length,
                                                  struct sw_error *err);

/* Did one of the functions above make this mapping or list? */
bool sw_yaml_made(struct json_object *container);

/* Any scalar as text. In settings that is how it was spelled, so that a namespace named `no` or
 * `010` does not turn into "false" or "8". */
const char *sw_yaml_scalar_text(struct json_object *scalar);

/* Lines count from 1; both give 0 where the line is not known. A child is named
 * by `key`, or by `index` if that is NULL. */
unsigned sw_yaml_start_line(struct json_object *container);
unsigned sw_yaml_child_line(struct json_object *container, const char *key, size_t index);
