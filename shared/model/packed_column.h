/* packed_column.h: up to 256 whole numbers, bit-packed without loss. 0 stands for no data. */
#pragma once

#include <endian.h>
#include <string.h>

#include "shared/base/macros.h"

enum {
    SW_COLUMN_ROWS = 256,
    SW_COLUMN_MAX_BYTES = SW_COLUMN_ROWS * sizeof(uint32_t),
    SW_COLUMN_SLACK = 8, /* codes are read and written as words, so this much must follow them */
};

/* How to read a column's bytes. They hold a code of `bits` bits for each row, which is 0 for no
 * data, and else stands for least + (code - 1) * unit. With `table_bits` they go on with a table of
 * such codes, and a row holds only the number of its entry, from 1. */
struct sw_packed_column {
    uint32_t least, unit;
    uint16_t size; /* in bytes; 0 if it has no data */
    uint16_t rows;
    uint8_t first; /* of its rows */
    uint8_t bits, table_bits;
};

/* Packs the cells, and overwrites them. `bytes` must have room
 * for SW_COLUMN_MAX_BYTES and the slack. */
struct sw_packed_column sw_column_pack(uint32_t *cells, size_t count, unsigned char *bytes);

static inline uint32_t sw_code_at(const unsigned char *bytes, size_t bit, unsigned bits)
{
    uint64_t word;

    memcpy(&word, bytes + bit / 8, sizeof word);
    return (uint32_t)(le64toh(word) >> bit % 8 & ((UINT64_C(1) << bits) - 1));
}

/* The engine reads every value of the history several times, so this is inline. */
static inline uint32_t sw_column_cell(const struct sw_packed_column *column,
                                      const unsigned char *bytes, size_t row)
{
    if (row - column->first >= column->rows)
        return 0;

    uint32_t code = sw_code_at(bytes, (row - column->first) * column->bits, column->bits);
    if (code > 0 && column->table_bits > 0) {
        size_t table = (size_t)column->rows * column->bits, entry = code - 1;

        code = sw_code_at(bytes, table + entry * column->table_bits, column->table_bits);
    }
    return code > 0 ? column->least + (code - 1) * column->unit : 0;
}
