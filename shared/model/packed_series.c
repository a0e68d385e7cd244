#include "shared/model/packed_series.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "shared/base/alloc.h"
#include "shared/base/refcount.h"

enum {
    BLOCK_ROWS = 256
};

/* A value is held in hundredths, plus one, so that 0 can stand for no data. */
typedef uint32_t cells[SW_PACKED_MAX_COLUMNS][BLOCK_ROWS];

/* A code of `bits` bits for each row: 0 for no data, else the cell is least + (code - 1) * unit. */
struct column {
    uint32_t least, unit;
    uint16_t offset; /* of its codes, from the start of the block */
    uint8_t bits;
};

struct sw_packed_block {
    uint16_t first, end;     /* the rows that it holds */
    struct column columns[]; /* and then the codes */
};

static size_t block_count(const struct sw_packed_series *packed)
{
    return packed->end > packed->first
               ? (size_t)((packed->end - 1) / BLOCK_ROWS - packed->first / BLOCK_ROWS + 1)
               : 0;
}

static const struct sw_packed_block **block_at(const struct sw_packed_series *packed, int64_t row)
{
    return &packed->blocks[row / BLOCK_ROWS - packed->first / BLOCK_ROWS];
}

void sw_packed_series_done(struct sw_packed_series *packed)
{
    for (size_t i = 0; i < block_count(packed); i++)
        sw_unref(packed->blocks[i]);
    free(packed->blocks);
}

static uint32_t cell_of(const struct sw_packed_block *block, size_t index, size_t row)
{
    const struct column *column = &block->columns[index];
    size_t bit = (row - block->first) * column->bits;
    uint64_t word;

    memcpy(&word, (const char *)block + column->offset + bit / 8, sizeof word);

    uint32_t code = (uint32_t)(le64toh(word) >> bit % 8 & ((UINT64_C(1) << column->bits) - 1));
    return code > 0 ? column->least + (code - 1) * column->unit : 0;
}

/* Returns NULL if no block holds the row. */
static const struct sw_packed_block *block_holding(const struct sw_packed_series *packed,
                                                   int64_t row)
{
    const struct sw_packed_block *block =
        row >= packed->first && row < packed->end ? *block_at(packed, row) : NULL;

    return block && row % BLOCK_ROWS >= block->first && row % BLOCK_ROWS < block->end ? block
                                                                                      : NULL;
}

void sw_packed_series_read(const struct sw_packed_series *packed, int64_t row, float *values)
{
    const struct sw_packed_block *block = block_holding(packed, row);

    for (size_t column = 0; column < packed->columns; column++) {
        uint32_t cell = block ? cell_of(block, column, (size_t)row % BLOCK_ROWS) : 0;

        values[column] = cell > 0 ? (float)((cell - 1) / 100.0) : NAN;
    }
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Chooses the smallest code for a column. The unit is the greatest common divisor of the values'
 * differences, since memory comes in whole MiB, and a mean of ten whole percentages in tenths. */
static struct column plan_column(const uint32_t *column, size_t first, size_t end)
{
    uint32_t least = UINT32_MAX, most = 0, unit = 0;

    for (size_t row = first; row < end; row++) {
        least = column[row] > 0 ? SW_MIN(least, column[row]) : least;
        most = SW_MAX(most, column[row]);
    }
    if (most == 0)
        return (struct column){0};
    for (size_t row = first; row < end && unit != 1; row++)
        if (column[row] > 0)
            unit = common_divisor(column[row] - least, unit);
    unit = SW_MAX(unit, 1);
    return (struct column){least, unit, 0,
                           (uint8_t)(32 - __builtin_clz((most - least) / unit + 1))};
}

static void write_codes(struct sw_packed_block *block, const struct column *plan,
                        const uint32_t *column)
{
    unsigned char *out = (unsigned char *)block + plan->offset;
    uint64_t waiting = 0;
    unsigned bits = 0;

    for (size_t row = block->first; row < block->end; row++) {
        if (column[row] > 0)
            waiting |= (uint64_t)((column[row] - plan->least) / plan->unit + 1) << bits;
        for (bits += plan->bits; bits >= 8; bits -= 8, waiting >>= 8)
            *out++ = (unsigned char)waiting;
    }
    *out = (unsigned char)waiting;
}

static bool is_blank(cells values, size_t columns, size_t row)
{
    for (size_t column = 0; column < columns; column++)
        if (values[column][row] > 0)
            return false;
    return true;
}

/* Returns NULL if there are no values. */
static const struct sw_packed_block *pack(cells values, size_t columns)
{
    struct column plans[SW_PACKED_MAX_COLUMNS];
    size_t first = 0;
    size_t end = BLOCK_ROWS;
    size_t size = sizeof(struct sw_packed_block) + columns * sizeof *plans;

    while (first < end && is_blank(values, columns, first))
        first++;
    while (first < end && is_blank(values, columns, end - 1))
        end--;
    if (first == end)
        return NULL;
    for (size_t i = 0; i < columns; i++) {
        plans[i] = plan_column(values[i], first, end);
        plans[i].offset = (uint16_t)size;
        size += (end - first) * plans[i].bits / 8 + 1;
    }

    /* cell_of() reads a whole word. */
    struct sw_packed_block *block = sw_refcount_new(size + sizeof(uint64_t), NULL);
    *block = (struct sw_packed_block){(uint16_t)first, (uint16_t)end};
    for (size_t i = 0; i < columns; i++) {
        block->columns[i] = plans[i];
        write_codes(block, &plans[i], values[i]);
    }
    return block;
}

static const struct sw_packed_block *repack(const struct sw_packed_series *packed, int64_t start,
                                            const struct sw_packed_value *values, size_t count)
{
    cells merged = {{0}};

    for (size_t row = 0; row < BLOCK_ROWS; row++) {
        const struct sw_packed_block *old = block_holding(packed, start + (int64_t)row);

        for (size_t column = 0; old && column < packed->columns; column++)
            merged[column][row] = cell_of(old, column, row);
    }
    for (const struct sw_packed_value *added = values; added < values + count; added++) {
        if (added->row < start || added->row >= start + BLOCK_ROWS)
            continue;

        uint32_t *cell = &merged[added->column][added->row - start];
        uint32_t rounded = (uint32_t)(added->value * 100.0 + 1.5);
        *cell = SW_MAX(*cell, rounded);
    }
    return pack(merged, packed->columns);
}

/* Returns a series of these rows, which shares the blocks of `packed` that they fall in. */
static struct sw_packed_series resized(const struct sw_packed_series *packed, int64_t first,
                                       int64_t end)
{
    struct sw_packed_series copy = {packed->columns, first, end, NULL};

    if (first < end)
        copy.blocks = sw_calloc(block_count(&copy), sizeof *copy.blocks);
    for (int64_t row = SW_MAX(first, packed->first); row < SW_MIN(end, packed->end);
         row += BLOCK_ROWS - row % BLOCK_ROWS)
        *block_at(&copy, row) = sw_ref(*block_at(packed, row));
    return copy;
}

void sw_packed_series_add(struct sw_packed_series *packed, const struct sw_packed_value *values,
                          size_t count)
{
    int64_t first = INT64_MAX, end = 0;

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        first = SW_MIN(first, values[i].row);
        end = SW_MAX(end, (int64_t)values[i].row + 1);
    }

    bool was_empty = packed->first >= packed->end;
    struct sw_packed_series grown =
        resized(packed, was_empty ? first : SW_MIN(first, packed->first),
                was_empty ? end : SW_MAX(end, packed->end));

    /* A block at the old edge may still hold rows that sw_packed_series_part() cut off. */
    first = was_empty ? first : SW_MIN(first, packed->end);
    end = was_empty ? end : SW_MAX(end, packed->first);
    for (int64_t start = first - first % BLOCK_ROWS; start < end; start += BLOCK_ROWS) {
        const struct sw_packed_block **place = block_at(&grown, start);

        sw_unref(*place);
        *place = repack(packed, start, values, count);
    }
    sw_packed_series_done(packed);
    *packed = grown;
}

static bool has_row(const struct sw_packed_series *packed, int64_t row)
{
    const struct sw_packed_block *block = block_holding(packed, row);

    for (size_t column = 0; block && column < packed->columns; column++)
        if (cell_of(block, column, (size_t)row % BLOCK_ROWS) > 0)
            return true;
    return false;
}

struct sw_packed_series sw_packed_series_part(const struct sw_packed_series *packed, int64_t first,
                                              int64_t end)
{
    first = SW_MAX(first, packed->first);
    end = SW_MIN(end, packed->end);
    while (first < end && !has_row(packed, first))
        first++;
    while (first < end && !has_row(packed, end - 1))
        end--;
    return resized(packed, first, SW_MAX(first, end));
}
