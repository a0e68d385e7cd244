/* output.h: prints a command's result, which is a JSON tree, in the format that was asked for. */
#pragma once

#include "shared/base/reader.h"

enum sw_format {
    SW_FORMAT_TABLE,
    SW_FORMAT_JSON,
    SW_FORMAT_YAML,
};

/* Indexed by enum sw_format, and ended by NULL. */
extern const char *const sw_format_names[];

/* Lays a result out for people. */
typedef void sw_layout(const struct sw_json *result, struct sw_buf *out);

void sw_output_format(struct json_object *result, enum sw_format format, sw_layout *layout,
                      struct sw_buf *out);

/* For layouts. Adds one line, with what could mislead a terminal escaped. */
SW_PRINTF(2, 3) void sw_output_line(struct sw_buf *out, const char *format, ...);

struct sw_column {
    const char *title, *key;
};

/* For layouts. Adds a row for each item of `items`, with the columns aligned. */
void sw_output_table(struct sw_buf *out, const struct sw_json *items,
                     const struct sw_column *columns, size_t count);
