#include "shared/telemetry/draft.h"

#include <stdlib.h>
#include <string.h>

#include "shared/base/alloc.h"

/* Room made beyond a new step, so that a series is not copied for each one. */
enum {
    SPARE_STEPS = 64
};

void sw_draft_done(struct sw_draft *draft)
{
    SW_EACH (series, draft->all)
        free((*series)->samples.items);
    sw_arena_done(&draft->arena);
}

static struct sw_series copy_identity(const struct sw_series *series, struct sw_arena *arena)
{
    return (struct sw_series){
        .key = sw_arena_text(arena, series->key),
        .device = sw_arena_text(arena, series->device),
        .mig_profile = sw_arena_text(arena, series->mig_profile),
        .hostname = sw_arena_text(arena, series->hostname),
        .node_label = sw_arena_text(arena, series->node_label),
        .exporter = sw_arena_text(arena, series->exporter),
        .namespace = sw_arena_text(arena, series->namespace),
        .pod = sw_arena_text(arena, series->pod),
        .model_name = sw_arena_text(arena, series->model_name),
        .total_mib = series->total_mib,
        .is_virtual = series->is_virtual,
        .owner_kind = sw_arena_text(arena, series->owner_kind),
        .owner_name = sw_arena_text(arena, series->owner_name),
        .owner_settled = series->owner_settled,
        .xid = series->xid,
        .xid_step = series->xid_step,
    };
}

struct sw_series *sw_draft_series(struct sw_draft *draft, const struct sw_series *identity)
{
    struct sw_series *series = sw_map_get(&draft->by_key, identity->key);

    if (!series) {
        series = SW_NEW(&draft->arena, struct sw_series, 1);
        *series = copy_identity(identity, &draft->arena);
        sw_map_set(&draft->by_key, &draft->arena, series->key, series);
        *SW_PUSH(&draft->arena, draft->all) = series;
    }
    return series;
}

static void widen(const struct sw_draft *draft, struct sw_series *series, int64_t step)
{
    int64_t count = (int64_t)series->samples.count, spare = SW_MAX(count, SPARE_STEPS);
    int64_t first = count > 0 ? series->first_step : step,
            last = count > 0 ? first + count - 1 : step;

    if (step < first)
        first = SW_MAX(step - spare, draft->first_step);
    if (step > last)
        last = SW_MIN(step + spare, draft->last_step);

    struct sw_sample *samples = sw_calloc((size_t)(last - first + 1), sizeof *samples);
    for (int64_t at = first; at <= last; at++)
        samples[at - first] = sw_series_at(series, at);
    free(series->samples.items);
    series->samples.items = samples;
    series->samples.count = (size_t)(last - first + 1);
    series->first_step = first;
}

void sw_draft_record(const struct sw_draft *draft, struct sw_series *series, int64_t step,
                     struct sw_sample sample)
{
    if (!sw_sample_exists(sample) || step < draft->first_step || step > draft->last_step)
        return;
    if (step < series->first_step || step >= series->first_step + (int64_t)series->samples.count)
        widen(draft, series, step);

    struct sw_sample *kept = &series->samples.items[step - series->first_step];
    kept->utilization = fmaxf(kept->utilization, sample.utilization);
    kept->memory_mib = fmaxf(kept->memory_mib, sample.memory_mib);
}

void sw_draft_record_hour(struct sw_draft *draft, struct sw_series *series, int64_t hour,
                          enum sw_activity activity, float mean)
{
    struct sw_hour *kept = NULL;

    for (size_t i = series->hours.count; i > 0 && !kept; i--)
        if (series->hours.items[i - 1].hour == hour)
            kept = &series->hours.items[i - 1];
    if (!kept) {
        kept = SW_PUSH(&draft->arena, series->hours);
        *kept = (struct sw_hour){hour, {NAN, NAN, NAN, NAN}};
    }
    kept->means[activity] = fmaxf(kept->means[activity], mean);
}

void sw_draft_carry_over(struct sw_draft *draft, const struct sw_history *history, int64_t end_step)
{
    SW_EACH (old, history->series) {
        struct sw_series *series = sw_draft_series(draft, old);
        int64_t end = SW_MIN(end_step, old->first_step + (int64_t)old->samples.count);

        for (int64_t step = old->first_step; step < end; step++)
            sw_draft_record(draft, series, step, sw_series_at(old, step));
        SW_EACH (hour, old->hours)
            if (hour->hour * SW_STEPS_PER_HOUR >= draft->first_step &&
                hour->hour * SW_STEPS_PER_HOUR < end_step)
                *SW_PUSH(&draft->arena, series->hours) = *hour;
    }
}

static int compare_series(const void *a, const void *b)
{
    return strcmp(((const struct sw_series *)a)->key, ((const struct sw_series *)b)->key);
}

struct sw_history *sw_draft_finish(const struct sw_draft *draft)
{
    struct sw_history *history = sw_object_new(sizeof *history, NULL);
    struct sw_arena *arena = sw_object_arena(history);

    *history = (struct sw_history){
        .first_step = draft->first_step, .last_step = draft->last_step, .problem = ""};
    SW_EACH (entry, draft->all) {
        const struct sw_sample *samples = (*entry)->samples.items;
        size_t start = 0, end = (*entry)->samples.count;

        while (start < end && !sw_sample_exists(samples[start]))
            start++;
        while (start < end && !sw_sample_exists(samples[end - 1]))
            end--;
        if (start == end && (*entry)->xid_step <= draft->last_step - SW_RECENT_XID_STEPS)
            continue;

        struct sw_series *series = SW_PUSH(arena, history->series);
        *series = copy_identity(*entry, arena);
        series->first_step = (*entry)->first_step + (int64_t)start;
        series->samples.count = end - start;
        series->samples.items = SW_NEW(arena, struct sw_sample, end - start);
        for (size_t i = start; i < end; i++)
            series->samples.items[i - start] = samples[i];
        series->hours.items = SW_NEW(arena, struct sw_hour, (*entry)->hours.count);
        SW_EACH (hour, (*entry)->hours)
            series->hours.items[series->hours.count++] = *hour;
    }
    SW_SORT(history->series, compare_series);
    return history;
}
