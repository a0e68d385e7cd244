/* csv.h: reads a trace: plain CSV with a header and no quoting. Bad input ends the program. */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/text.h"

struct csv {
    const char *path;
    sw_texts header;
    SW_LIST(sw_texts) rows;
};

struct csv csv_read(const char *path, struct sw_arena *arena);

/* "" if there is no such column. */
const char *csv_text(const struct csv *csv, size_t row, const char *column);
double csv_number(const struct csv *csv, size_t row, const char *column);

SW_PRINTF(1, 2) _Noreturn void die(const char *format, ...);
