/* yaml.h: YAML read into JSON trees that remember their lines. Scalars are typed as Kubernetes
 * types them; anchors and merge keys are resolved. JSON is accepted too. */
#pragma once

#include "shared/base/json.h"

/* Returns an array of the documents that are not empty, or NULL with `err` and its line set. */
SW_MUST_USE struct json_object *sw_yaml_parse(const char *text, size_t length,
                                              struct sw_error *err);

/* For a text that holds one document at most. An empty one gives an empty object. */
SW_MUST_USE struct json_object *sw_yaml_parse_one(const char *text, size_t length,
                                                  struct sw_error *err);

/* Lines count from 1; both give 0 for a value that sw_yaml_parse() did not make. A child is named
 * by `key`, or by `index` if that is NULL. */
unsigned sw_yaml_start_line(struct json_object *container);
unsigned sw_yaml_child_line(struct json_object *container, const char *key, size_t index);
