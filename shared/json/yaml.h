/* yaml.h: reads a file of YAML or JSON into trees that remember their lines (lines.h).
 *
 * Scalars are typed as Kubernetes types them (scalar.h), and anchors and merge keys are resolved. A
 * key that is given twice has its last value, as in kubectl, but in settings it is an error. The
 * text is UTF-8, or UTF-16 with a byte order mark. In a manifest, bytes that are not UTF-8 become
 * U+FFFD, as they do in kubectl. */
#pragma once

#include "shared/json/json.h"

#define SW_YAML_TEMPLATE_HINT \
    " (this looks like an unrendered template: use the output of `helm template`)"

/* These count an alias as a copy. A value costs up to 850 bytes, and most cost about 150. */
enum sw_yaml_limit {
    SW_MAX_SETTINGS_VALUES = 200000,
    SW_MAX_MANIFEST_VALUES = 2000000,
    SW_MAX_SNAPSHOT_VALUES = 100000000,
};

/* Returns an array of the documents that are not empty, or NULL with `err` and its line set. */
SW_MUST_USE struct json_object *sw_yaml_parse(const char *text, size_t length,
                                              enum sw_yaml_limit max_values, struct sw_error *err);

/* Reads a file of settings, which holds one document at most. An empty one gives an empty object.
 * Scalars keep their spelling. */
SW_MUST_USE struct json_object *sw_yaml_parse_one(const char *text, size_t length,
                                                  struct sw_error *err);
