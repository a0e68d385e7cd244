/* track.h: rows of a few measurements each, by step or by hour, to a hundredth.
 *
 * A week of a large fleet is a hundred million values, read again in part twice a minute. So they
 * are bit-packed, in immutable blocks that one history shares with the next. A value takes the bits
 * that tell it from the others in its block: one if it is steady, and ten for a noisy utilisation.
 */
#pragma once

#include "shared/base/macros.h"

#define SW_TRACK_MAX_COLUMNS 4

/* Zero it, and set `columns`. */
struct sw_track {
    size_t columns;
    int64_t first, end; /* the first row that has a value, and the one after the last */
    const struct sw_track_block **blocks; /* from that of `first` on; NULL for an empty one */
};

void sw_track_done(struct sw_track *track);

/* Stores a row's columns in `values`, with NaN for no data. */
void sw_track_read(const struct sw_track *track, int64_t row, float *values);

struct sw_track_value {
    int32_t row; /* not negative */
    uint8_t column;
    float value; /* from 0 to 40 million */
};

/* Where there is a value already, the larger stays. */
void sw_track_add(struct sw_track *track, const struct sw_track_value *values, size_t count);

/* A new track with the rows from `first` up to `end`. */
SW_MUST_USE struct sw_track sw_track_part(const struct sw_track *track, int64_t first, int64_t end);
