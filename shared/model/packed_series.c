#include "shared/model/packed_series.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/model/packed_column.h"

/* A cell is a value in hundredths, plus one, so that 0 can stand for no data. Blocks are small and
 * many, so they do without the larger header of refcount.h. */
struct sw_packed_block {
    atomic_uint references;
    struct sw_packed_column columns[]; /* and then each one's bytes in turn */
};

static struct sw_packed_block *share(struct sw_packed_block *block)
{
    if (block)
        atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    return block;
}

static void release(struct sw_packed_block *block)
{
    if (block && atomic_fetch_sub_explicit(&block->references, 1, memory_order_acq_rel) == 1)
        free(block);
}

static int64_t block_rows(const struct sw_packed_series *packed)
{
    return INT64_C(1) << packed->block_bits;
}

/* The first row of the block that `row` falls in. */
static int64_t start_of(const struct sw_packed_series *packed, int64_t row)
{
    return row >> packed->block_bits << packed->block_bits;
}

static size_t index_of(const struct sw_packed_series *packed, int64_t row)
{
    return (size_t)((row >> packed->block_bits) - (packed->first >> packed->block_bits));
}

static size_t block_count(const struct sw_packed_series *packed)
{
    return packed->end > packed->first ? index_of(packed, packed->end - 1) + 1 : 0;
}

static const unsigned char *bytes_of(const struct sw_packed_block *block, size_t columns)
{
    return (const unsigned char *)&block->columns[columns];
}

void sw_packed_series_done(struct sw_packed_series *packed)
{
    for (size_t i = 0; i < block_count(packed); i++)
        release(packed->blocks[i]);
    free(packed->blocks);
}

void sw_packed_series_read(const struct sw_packed_series *packed, int64_t row, float *values)
{
    const struct sw_packed_block *block =
        row >= packed->first && row < packed->end ? packed->blocks[index_of(packed, row)] : NULL;

    if (!block) {
        for (size_t i = 0; i < packed->columns; i++)
            values[i] = NAN;
        return;
    }

    const unsigned char *bytes = bytes_of(block, packed->columns);
    size_t row_in_block = (size_t)(row - start_of(packed, row));
    for (size_t i = 0; i < packed->columns; i++) {
        uint32_t cell = sw_column_cell(&block->columns[i], bytes, row_in_block);

        values[i] = cell > 0 ? (float)((cell - 1) / 100.0) : NAN;
        bytes += block->columns[i].size;
    }
}

/* One block while values are added to it. */
struct repacking {
    int64_t start, end;           /* the block's rows */
    int64_t kept_first, kept_end; /* the series' old rows; sw_packed_series_part() cut off others */
    const struct sw_packed_value *values;
    size_t count;
};

/* Writes the bytes of one column, with the new values in it, to `out`. */
static struct sw_packed_column repack_column(const struct repacking *block, size_t index,
                                             struct sw_packed_column old,
                                             const unsigned char *old_bytes, unsigned char *out)
{
    uint32_t cells[SW_COLUMN_ROWS] = {0};
    int64_t old_first = block->start + old.first, old_end = old_first + old.rows;
    int64_t kept_first = SW_MAX(old_first, block->kept_first);
    int64_t kept_end = SW_MIN(old_end, block->kept_end);
    bool has_changed = old.rows > 0 && kept_end - kept_first != old.rows;

    for (size_t i = 0; i < block->count; i++) {
        const struct sw_packed_value *added = &block->values[i];
        if (added->column != index || added->row < block->start || added->row >= block->end)
            continue;

        uint32_t *cell = &cells[added->row - block->start];
        *cell = SW_MAX(*cell, (uint32_t)(added->value * 100.0 + 1.5));
        has_changed = true;
    }
    if (!has_changed) {
        if (old.size > 0)
            memcpy(out, old_bytes, old.size);
        return old;
    }
    for (int64_t row = kept_first - block->start; row < kept_end - block->start; row++) {
        uint32_t kept = sw_column_cell(&old, old_bytes, (size_t)row);

        cells[row] = SW_MAX(cells[row], kept);
    }
    return sw_column_pack(cells, (size_t)(block->end - block->start), out);
}

/* Returns NULL if there are no values. `old` may be NULL. */
static struct sw_packed_block *repack(const struct repacking *repacking,
                                      const struct sw_packed_block *old, size_t count)
{
    struct sw_packed_column columns[SW_PACKED_MAX_COLUMNS];
    unsigned char bytes[SW_PACKED_MAX_COLUMNS * SW_COLUMN_MAX_BYTES + SW_COLUMN_SLACK];
    size_t size = 0, old_size = 0;

    for (size_t i = 0; i < count; i++) {
        const struct sw_packed_column was = old ? old->columns[i] : (struct sw_packed_column){0};

        columns[i] = repack_column(repacking, i, was, old ? bytes_of(old, count) + old_size : NULL,
                                   bytes + size);
        size += columns[i].size;
        old_size += was.size;
    }
    if (size == 0)
        return NULL;

    struct sw_packed_block *block =
        sw_calloc(1, sizeof *block + count * sizeof *columns + size + SW_COLUMN_SLACK);
    atomic_init(&block->references, 1);
    memcpy(block->columns, columns, count * sizeof *columns);
    memcpy(&block->columns[count], bytes, size);
    return block;
}

/* Returns a series of these rows, which shares the blocks of `packed` that they fall in. */
static struct sw_packed_series resized(const struct sw_packed_series *packed, int64_t first,
                                       int64_t end)
{
    struct sw_packed_series copy = {packed->columns, packed->block_bits, first, end, NULL};

    if (first >= end)
        return copy;
    copy.blocks = sw_calloc(block_count(&copy), sizeof(struct sw_packed_block *));
    for (int64_t row = SW_MAX(first, packed->first); row < SW_MIN(end, packed->end);
         row = start_of(packed, row) + block_rows(packed))
        copy.blocks[index_of(&copy, row)] = share(packed->blocks[index_of(packed, row)]);
    return copy;
}

/* The rows must include the series' present ones. */
static void grow(struct sw_packed_series *packed, int64_t first, int64_t end)
{
    struct sw_packed_series grown = {packed->columns, packed->block_bits, first, end,
                                     packed->blocks};

    if (block_count(&grown) > block_count(packed)) {
        grown = resized(packed, first, end);
        sw_packed_series_done(packed);
    }
    *packed = grown;
}

void sw_packed_series_add(struct sw_packed_series *packed, const struct sw_packed_value *values,
                          size_t count)
{
    struct repacking repacking = {
        .kept_first = packed->first, .kept_end = packed->end, .values = values, .count = count};
    int64_t first = INT64_MAX, end = 0;

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        first = SW_MIN(first, values[i].row);
        end = SW_MAX(end, (int64_t)values[i].row + 1);
    }
    if (packed->first >= packed->end) {
        grow(packed, first, end);
    } else {
        grow(packed, SW_MIN(first, packed->first), SW_MAX(end, packed->end));

        /* A block at the old edge may still hold rows that were cut off. */
        first = SW_MIN(first, repacking.kept_end);
        end = SW_MAX(end, repacking.kept_first);
    }
    for (int64_t start = start_of(packed, first); start < end; start += block_rows(packed)) {
        struct sw_packed_block **place = &packed->blocks[index_of(packed, start)], *old = *place;

        repacking.start = start;
        repacking.end = start + block_rows(packed);
        *place = repack(&repacking, old, packed->columns);
        release(old);
    }
}

static bool has_row(const struct sw_packed_series *packed, int64_t row)
{
    float values[SW_PACKED_MAX_COLUMNS];

    sw_packed_series_read(packed, row, values);
    for (size_t column = 0; column < packed->columns; column++)
        if (!isnan(values[column]))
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
