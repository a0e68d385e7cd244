#include "shared/telemetry/history_builder.h"

#include <string.h>

#include "shared/base/text.h"

enum {
    BATCH_VALUES = 1024,
    STEP_BLOCK_BITS = 8,
    HOUR_BLOCK_BITS = 6,
};

/* Each addition to a packed series packs a block again. So the values wait here until one comes for
 * another series. */
struct sw_history_batch {
    struct sw_packed_series *packed;
    struct sw_packed_value values[BATCH_VALUES];
    size_t count;
};

struct entry {
    struct sw_series series; /* first, so that a series leads to its entry */
    const void *first_names; /* which hold its key in `by_key` */
};

static void series_done(struct sw_series *series)
{
    sw_unref(series->names);
    sw_packed_series_done(&series->steps);
    sw_packed_series_done(&series->hours);
}

void sw_history_builder_done(struct sw_history_builder *builder)
{
    SW_EACH (series, builder->all) {
        sw_unref(((struct entry *)*series)->first_names);
        series_done(*series);
    }
    sw_arena_done(&builder->arena);
}

/* Copies the series' names into one object, which every later history shares. */
static void copy_names(struct sw_series *series)
{
    const char **const names[] = {&series->key,       &series->device,     &series->mig_profile,
                                  &series->hostname,  &series->node_label, &series->exporter,
                                  &series->namespace, &series->pod,        &series->model_name};
    size_t size = 0;

    for (size_t i = 0; i < SW_COUNT(names); i++)
        size += strlen(*names[i]) + 1;

    char *next = sw_refcount_new(size, NULL);
    series->names = next;
    for (size_t i = 0; i < SW_COUNT(names); i++) {
        size = strlen(*names[i]) + 1;
        *names[i] = memcpy(next, *names[i], size);
        next += size;
    }
}

/* Copies all of a series but its measurements. */
static struct sw_series copy_identity(const struct sw_series *series, struct sw_arena *arena)
{
    struct sw_series copy = *series;

    if (series->names)
        sw_ref(series->names);
    else
        copy_names(&copy);
    copy.owner_kind = sw_arena_text(arena, series->owner_kind);
    copy.owner_name = sw_arena_text(arena, series->owner_name);
    copy.steps =
        (struct sw_packed_series){.columns = SW_STEP_COLUMNS, .block_bits = STEP_BLOCK_BITS};
    copy.hours =
        (struct sw_packed_series){.columns = SW_ACTIVITY_COUNT, .block_bits = HOUR_BLOCK_BITS};
    return copy;
}

/* Of two jobs that scrape one exporter, either may have the labels that tell its node. */
static void complete_names(struct sw_series *series, const struct sw_series *copy)
{
    bool gains_node = !sw_is_set(series->node_label) && sw_is_set(copy->node_label);
    bool gains_exporter = !sw_is_set(series->exporter) && sw_is_set(copy->exporter);
    if (!gains_node && !gains_exporter)
        return;

    const void *old_names = series->names;
    series->node_label = gains_node ? copy->node_label : series->node_label;
    series->exporter = gains_exporter ? copy->exporter : series->exporter;
    copy_names(series);
    sw_unref(old_names);
}

static size_t step_count(const struct sw_history_builder *builder)
{
    return (size_t)(builder->last_step - builder->first_step + 1);
}

struct sw_series *sw_history_builder_series(struct sw_history_builder *builder,
                                            const struct sw_series *identity)
{
    struct sw_series *series = sw_map_get(&builder->by_key, identity->key);

    if (!builder->columns) {
        builder->columns = SW_NEW(&builder->arena, uint8_t, step_count(builder));
        builder->batch = SW_NEW(&builder->arena, struct sw_history_batch, 1);
    }
    if (series) {
        complete_names(series, identity);
    } else {
        series = &SW_NEW(&builder->arena, struct entry, 1)->series;
        *series = copy_identity(identity, &builder->arena);
        ((struct entry *)series)->first_names = sw_ref(series->names);
        sw_map_set(&builder->by_key, &builder->arena, series->key, series);
        *SW_PUSH(&builder->arena, builder->all) = series;
    }
    return series;
}

static void flush(struct sw_history_batch *batch)
{
    if (batch->count > 0)
        sw_packed_series_add(batch->packed, batch->values, batch->count);
    batch->count = 0;
}

static void add(struct sw_history_batch *batch, struct sw_packed_series *packed, int64_t row,
                int column, float value)
{
    if (!(value >= 0))
        return;
    if (batch->packed != packed || batch->count == BATCH_VALUES)
        flush(batch);
    batch->packed = packed;
    batch->values[batch->count++] = (struct sw_packed_value){(int32_t)row, (uint8_t)column, value};
}

void sw_history_builder_record(const struct sw_history_builder *builder, struct sw_series *series,
                               int64_t step, struct sw_sample sample)
{
    if (step < SW_MAX(builder->first_step, 0) || step > builder->last_step)
        return;
    series->has_utilization |= sample.utilization >= 0;
    series->has_worked |= sample.utilization > 0;
    series->has_memory |= sample.memory_mib >= 0;
    series->has_used_memory |= sample.memory_mib > 0;
    builder->columns[step - builder->first_step] |=
        (uint8_t)((sample.utilization >= 0) << SW_STEP_UTILIZATION | (sample.memory_mib >= 0)
                                                                         << SW_STEP_MEMORY);
    add(builder->batch, &series->steps, step, SW_STEP_UTILIZATION, sample.utilization);
    add(builder->batch, &series->steps, step, SW_STEP_MEMORY, sample.memory_mib);
}

void sw_history_builder_record_hour(const struct sw_history_builder *builder,
                                    struct sw_series *series, int64_t hour,
                                    enum sw_activity activity, float mean)
{
    if (hour >= sw_hour_of(SW_MAX(builder->first_step, 0)) &&
        hour <= sw_hour_of(builder->last_step))
        add(builder->batch, &series->hours, hour, (int)activity, mean);
}

void sw_history_builder_carry_over(struct sw_history_builder *builder,
                                   const struct sw_history *history, int64_t end_step)
{
    end_step = SW_MIN(end_step, builder->last_step + SW_STEPS_PER_HOUR);
    SW_EACH (old, history->series) {
        struct sw_series *series = sw_history_builder_series(builder, old);

        series->steps = sw_packed_series_part(&old->steps, builder->first_step,
                                              SW_MIN(end_step, builder->last_step + 1));
        series->hours = sw_packed_series_part(&old->hours, sw_hour_of(builder->first_step),
                                              sw_hour_of(end_step));
    }

    int64_t last = SW_MIN(SW_MIN(history->last_step, builder->last_step), end_step - 1);
    if (history->series.count > 0)
        for (int64_t step = SW_MAX(history->first_step, builder->first_step); step <= last; step++)
            builder->columns[step - builder->first_step] =
                history->columns[step - history->first_step];
}

void sw_history_builder_flush(struct sw_history_builder *builder)
{
    if (builder->batch)
        flush(builder->batch);
}

static void history_done(void *object)
{
    sw_unref(((struct sw_history *)object)->records);
    SW_EACH (series, ((struct sw_history *)object)->series)
        series_done(series);
}

struct sw_history *sw_history_builder_finish(struct sw_history_builder *builder)
{
    struct sw_history *history = sw_refcount_new(sizeof *history, history_done);
    struct sw_arena *arena = sw_refcount_arena(history);

    *history = (struct sw_history){.first_step = builder->first_step,
                                   .last_step = builder->last_step,
                                   .problem = "",
                                   .cluster = ""};
    if (builder->columns)
        history->columns = sw_arena_copy(arena, builder->columns, step_count(builder), 1);
    history->series.items = SW_NEW(arena, struct sw_series, builder->all.count);
    sw_history_builder_flush(builder);
    SW_EACH (entry, builder->all) {
        const struct sw_series *building = *entry;
        bool has_samples = building->steps.first < building->steps.end;
        if (!has_samples &&
            building->xid_step <= SW_MAX(builder->last_step - SW_RECENT_XID_STEPS, 0))
            continue;

        struct sw_series *series = &history->series.items[history->series.count++];
        *series = copy_identity(building, arena);
        series->steps = sw_packed_series_part(&building->steps, 0, INT64_MAX);
        series->hours = sw_packed_series_part(&building->hours, 0, INT64_MAX);
        if (!has_samples) {
            series->steps.first = SW_MAX(series->xid_step, builder->first_step);
            series->steps.end = series->steps.first;
        }
    }
    SW_SORT(history->series, sw_by_first_text);
    return history;
}
