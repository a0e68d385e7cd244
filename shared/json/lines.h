/* lines.h: JSON trees whose mappings and lists remember the lines of the file that they came from.
 * Lines count from 1. */
#pragma once

#include "shared/json/json.h"

/* Makes an empty mapping or list remember lines, and returns it. */
struct json_object *sw_lines_start(struct json_object *container, unsigned line);

/* Takes over `value`. `key` must be new to the container, or NULL for a list. */
void sw_lines_add(struct json_object *container, const char *key, struct json_object *value,
                  unsigned line);

/* Adds the members of `source` that `mapping` lacks, with their lines. */
void sw_lines_merge(struct json_object *mapping, struct json_object *source);

/* As sw_json_parse(), but with no word of why it fails. It also refuses a key that is
 * given twice. */
SW_MUST_USE struct json_object *sw_lines_parse_json(const char *text, size_t length,
                                                    size_t max_values);

/* Is this a mapping or list from a file? */
bool sw_lines_known(struct json_object *container);

/* Both give 0 where the line is not known. A child is named by `key`, or by `index` if that is
 * NULL. */
unsigned sw_line_of(struct json_object *container);
unsigned sw_line_of_child(struct json_object *container, const char *key, size_t index);
