/* packed_series.h: rows of a few measurements each, by step or by hour, to a hundredth.
 *
 * A week of a large cluster is a hundred million values, read again in part twice a minute. So they
 * are bit-packed, in immutable blocks that one history shares with the next. A value takes the bits
 * that tell it from the others in its block: one if it is steady, two for memory that has had three
 * sizes, and ten for a noisy utilisation. */
#pragma once

#include "shared/base/macros.h"

#define SW_PACKED_MAX_COLUMNS 4

/* Zero it, and set the first two. Each refresh makes its own copy of the newest block, so a series
 * of few rows should have short blocks. */
struct sw_packed_series {
    uint8_t columns;
    uint8_t block_bits; /* a block has 2 to this power of rows; at most 8 */
    int64_t first, end; /* the first row that has a value, and the one after the last */
    struct sw_packed_block **blocks; /* starting with that of `first`; NULL if empty */
};

void sw_packed_series_done(struct sw_packed_series *packed);

/* Stores a row's columns in `values`, with NaN for no data. */
void sw_packed_series_read(const struct sw_packed_series *packed, int64_t row, float *values);

struct sw_packed_value {
    int32_t row; /* not negative */
    uint8_t column;
    float value; /* from 0 to 40 million */
};

/* Where there is a value already, the larger stays. Each call packs whole columns of blocks again,
 * so add many values at once. */
void sw_packed_series_add(struct sw_packed_series *packed, const struct sw_packed_value *values,
                          size_t count);

/* Returns a new series with the rows from `first` up to `end`. */
SW_MUST_USE struct sw_packed_series sw_packed_series_part(const struct sw_packed_series *packed,
                                                          int64_t first, int64_t end);
