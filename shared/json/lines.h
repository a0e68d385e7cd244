/* lines.h: JSON trees whose mappings and lists remember the lines of the file that they came from.
 * Lines count from 1. */
#pragma once

#include "shared/json/json.h"

#define SW_YAML_TEMPLATE_HINT \
    " (this looks like an unrendered template: use the output of `helm template`)"

/* Makes an empty mapping or list remember lines, and returns it. */
struct json_object *sw_lines_start(struct json_object *container, unsigned line);

/* Takes over `value`. `key` is NULL for a list. A key that the mapping has already gets the new
 * value and line. */
void sw_lines_add(struct json_object *container, const char *key, struct json_object *value,
                  unsigned line);

/* What happens to a key that the mapping has already. */
enum sw_merge_rule {
    SW_MERGE_KEEP,
    SW_MERGE_REPLACE,
};

/* Adds the members of `source` to `mapping`, with their lines. */
void sw_lines_merge(struct json_object *mapping, struct json_object *source,
                    enum sw_merge_rule rule);

/* Is this a mapping or list from a file? */
bool sw_lines_known(struct json_object *container);

/* Counts the line breaks, whether they are LF, CRLF or CR. */
unsigned sw_count_line_breaks(const char *from, const char *to);

/* Both give 0 where the line is not known. A child is named by `key`, or by `index` if that is
 * NULL. */
unsigned sw_line_of(struct json_object *container);
unsigned sw_line_of_child(struct json_object *container, const char *key, size_t index);

/* The same without a search, for a mapping's member whose position is known. */
unsigned sw_line_of_member(struct json_object *mapping, const char *key, size_t index);
