/* output.h: prints a command's result, which is a JSON tree, in the format that was asked for. */
#pragma once

#include "shared/json/reader.h"

enum sw_format {
    SW_FORMAT_TABLE,
    SW_FORMAT_JSON,
    SW_FORMAT_YAML,
    SW_FORMAT_CSV,
    SW_FORMAT_HTML, /* page.h writes it, not sw_output_format() */
};

/* Indexed by enum sw_format, and ended by NULL. */
extern const char *const sw_format_names[];

typedef void sw_layout(const struct sw_json *result, struct sw_buf *out);

/* The formats that differ from one command to the next. */
struct sw_layouts {
    sw_layout *table;
    sw_layout *csv; /* NULL if there is none, and then it must not be asked for */
};

void sw_output_format(struct json_object *result, enum sw_format format,
                      const struct sw_layouts *layouts, struct sw_buf *out);

/* For layouts. Adds one line, with what could mislead a terminal escaped. */
SW_PRINTF(2, 3) void sw_output_line(struct sw_buf *out, const char *format, ...);
