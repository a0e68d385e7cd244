/* history_builder.h: a history while it is being put together. */
#pragma once

#include "shared/base/map.h"
#include "shared/model/history.h"

/* Zero it, then set the steps. */
struct sw_history_builder {
    int64_t first_step, last_step;
    struct sw_arena arena;
    SW_LIST(struct sw_series *) all;
    struct sw_map by_key;
};

void sw_history_builder_done(struct sw_history_builder *builder);

/* The series with the key of `identity`. If it is new, the texts of `identity` are copied. */
struct sw_series *sw_history_builder_series(struct sw_history_builder *builder,
                                            const struct sw_series *identity);

/* Keeps the larger value, since two for one step are copies. NaN changes nothing. */
void sw_history_builder_record(const struct sw_history_builder *builder, struct sw_series *series,
                               int64_t step, struct sw_sample sample);

void sw_history_builder_record_hour(const struct sw_history_builder *builder,
                                    struct sw_series *series, int64_t hour,
                                    enum sw_activity activity, float mean);

/* Call it first, if at all. Takes over what `history` holds for the steps of the draft before
 * `end_step`. */
void sw_history_builder_carry_over(struct sw_history_builder *builder,
                                   const struct sw_history *history, int64_t end_step);

/* Until this is called, a series' tracks may lack what was recorded last. */
void sw_history_builder_flush(struct sw_history_builder *builder);

/* Returns a new history of the series that have samples or a recent Xid, with no `read_at` or
 * `problem` yet. */
struct sw_history *sw_history_builder_finish(struct sw_history_builder *builder);
