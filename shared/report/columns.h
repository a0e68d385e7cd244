/* columns.h: a list of JSON objects as aligned columns, or as CSV. */
#pragma once

#include "shared/json/reader.h"

struct sw_column {
    const char *title;
    const char *pointer; /* into an item, such as "/gpu/status" */
};

void sw_columns_add_text(struct sw_buf *out, const struct sw_json *items,
                         const struct sw_column *columns, size_t count);

/* RFC 4180. A text that a spreadsheet would run as a formula gets an apostrophe before it. */
void sw_columns_add_csv(struct sw_buf *out, const struct sw_json *items,
                        const struct sw_column *columns, size_t count);
