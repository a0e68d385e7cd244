/* yaml.h: reads a whole file of YAML or JSON into trees, as loader.h describes. object_file.h reads
 * a large one in parts. */
#pragma once

#include "shared/json/file_text.h"
#include "shared/json/json.h"

/* Returns an array of the documents that are not empty, or NULL with `err` and its line set. All
 * together, they have the limits of one object. */
SW_MUST_USE struct json_object *sw_yaml_parse(const char *text, size_t length,
                                              enum sw_file_role role, struct sw_error *err);

/* Reads a file of settings, which holds one document at most. An empty one gives an empty object.
 * Scalars keep their spelling. */
SW_MUST_USE struct json_object *sw_yaml_parse_one(const char *text, size_t length,
                                                  struct sw_error *err);
