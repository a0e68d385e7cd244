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
    uint8_t *columns; /* as in the history */
    struct sw_history_batch *batch;
};

void sw_history_builder_done(struct sw_history_builder *builder);

/* Returns the series with the key of `identity`. It copies the texts that it needs. */
struct sw_series *sw_history_builder_series(struct sw_history_builder *builder,
                                            const struct sw_series *identity);

/* Of two values for one step, as from duplicate scrapes, the larger is kept. NaN is ignored. It
 * is fastest to record one series' values together. */
void sw_history_builder_record(const struct sw_history_builder *builder, struct sw_series *series,
                               int64_t step, struct sw_sample sample);

void sw_history_builder_record_hour(const struct sw_history_builder *builder,
                                    struct sw_series *series, int64_t hour,
                                    enum sw_activity activity, float mean);

/* Call it first, if at all. Takes over what `history` holds for the builder's steps before
 * `end_step`. */
void sw_history_builder_carry_over(struct sw_history_builder *builder,
                                   const struct sw_history *history, int64_t end_step);

/* Until this is called, a series' `steps` and `hours` may lack what was recorded last. */
void sw_history_builder_flush(struct sw_history_builder *builder);

/* Returns a new history of the series that have samples or a recent Xid, with no `read_at` or
 * `problem` yet. */
struct sw_history *sw_history_builder_finish(struct sw_history_builder *builder);
