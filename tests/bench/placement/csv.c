#include "tests/bench/placement/csv.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/buf.h"
#include "shared/os/file.h"

void die(const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf message = {0};
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&message, format, args);
    va_end(args);
    fprintf(stderr, "%s\n", message.data);
    exit(2);
}

struct csv csv_read(const char *path, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};
    struct csv csv = {.path = path};

    if (!sw_buf_read_file(&text, path, 1000 * SW_MIB, &err))
        die("%s", err.message);

    const char *whole = sw_buf_text(&text), *after_bom = sw_startswith(whole, "\xEF\xBB\xBF");
    char *rest = (char *)sw_arena_text(arena, after_bom ? after_bom : whole);
    for (char *line; *whole && (line = strsep(&rest, "\r\n"));) {
        if (!*line)
            continue;

        sw_texts *fields = csv.header.count == 0 ? &csv.header : SW_PUSH(arena, csv.rows);
        for (const char *field; (field = strsep(&line, ","));)
            *SW_PUSH(arena, *fields) = field;
    }
    if (csv.rows.count == 0)
        die("%s has no rows", path);
    return csv;
}

const char *csv_text(const struct csv *csv, size_t row, const char *column)
{
    for (size_t i = 0; i < SW_MIN(csv->header.count, csv->rows.items[row].count); i++)
        if (sw_streq(csv->header.items[i], column))
            return csv->rows.items[row].items[i];
    return "";
}

double csv_number(const struct csv *csv, size_t row, const char *column)
{
    double value;

    if (!sw_parse_double(csv_text(csv, row, column), &value) || value < 0 || value > 1e12)
        die("%s:%zu: expected a number in the column %s", csv->path, row + 2, column);
    return value;
}
