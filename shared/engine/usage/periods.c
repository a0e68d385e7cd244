#include "shared/engine/usage/periods.h"

/* A step's mean is this high only if the device was full for nearly all of the step. */
#define SATURATED_PERCENT 97

/* A pod is there for only a part of its first step, and may load its model in the next. */
#define STARTING_STEPS 2

struct cutter {
    const struct sw_history *history;
    struct sw_arena *arena, *scratch;
    sw_periods periods;
};

struct sums {
    double count, sum, squares;
};

static void add_value(struct sums *sums, double value)
{
    if (!isnan(value)) {
        sums->count++;
        sums->sum += value;
        sums->squares += value * value;
    }
}

static struct sw_moments moments_of(const struct sums *sums)
{
    if (sums->count == 0)
        return (struct sw_moments){0, NAN, 0};

    double mean = sums->sum / sums->count, squares = fmax(0, sums->squares - mean * sums->sum);
    return (struct sw_moments){(float)sums->count, (float)mean,
                               (float)(squares / fmax(1, sums->count - 1))};
}

struct sw_period_sample sw_period_sample_at(const struct sw_period *period, int64_t step)
{
    struct sw_period_sample result = {.busiest = {NAN, NAN}};
    size_t needed = SW_MIN(period->devices.count, period->pods.count), loads = 0, memories = 0;

    SW_EACH (device, period->devices) {
        const struct sw_sample sample = sw_series_list_at(&(*device)->series, step);

        if (!isnan(sample.utilization)) {
            result.sum.utilization += sample.utilization * (float)(*device)->gpu_share;
            result.busiest.utilization = sw_larger(sample.utilization, result.busiest.utilization);
            result.saturated += sample.utilization >= SATURATED_PERCENT ? 1 : 0;
            loads++;
        }
        if (!isnan(sample.memory_mib)) {
            result.sum.memory_mib += sample.memory_mib;
            result.busiest.memory_mib = sw_larger(sample.memory_mib, result.busiest.memory_mib);
            memories++;
        }
    }
    if (loads < needed)
        result.sum.utilization = NAN;
    if (memories < needed)
        result.sum.memory_mib = NAN;
    return result;
}

/* Counts in `steps` each step of the period at which the pod's use is not yet, or no longer, its
 * usual one. A span that the window cuts off began or ended outside it. */
static void count_unsettled(const struct sw_history *history, const struct sw_pod_span *span,
                            struct sw_steps period, float *steps)
{
    int64_t settled =
        span->steps.from + (span->steps.from > history->first_step ? STARTING_STEPS : 0);

    for (int64_t step = period.from; step < settled && step <= period.to; step++)
        steps[sw_day_part_of(step)]++;
    if (span->steps.to == period.to && period.to < history->last_step && period.to >= settled)
        steps[sw_day_part_of(period.to)]++;
}

static void add_up(struct sw_period *period, const float *unsettled, struct sw_arena *arena)
{
    struct sums loads[SW_DAY_PARTS] = {0}, memories[SW_DAY_PARTS] = {0};
    float saturated[SW_DAY_PARTS] = {0};

    for (int64_t step = period->steps.from; step <= period->steps.to; step++) {
        const struct sw_period_sample sample = sw_period_sample_at(period, step);
        size_t part = sw_day_part_of(step);

        add_value(&loads[part], sample.sum.utilization);
        add_value(&memories[part], sample.sum.memory_mib);
        saturated[part] += sample.saturated;
    }
    for (size_t part = 0; part < SW_DAY_PARTS; part++) {
        float steps = (float)fmax(loads[part].count, memories[part].count);
        if (steps == 0)
            continue;

        period->totals[part] = SW_NEW(arena, struct sw_period_totals, 1);
        *period->totals[part] =
            (struct sw_period_totals){moments_of(&loads[part]), moments_of(&memories[part]),
                                      saturated[part] / steps, unsettled[part] / steps};
    }
}

/* Adds the periods of these devices within `steps`. `spans` are those on these devices. */
static void cut(struct cutter *cutter, sw_device_list devices, const sw_pod_spans *spans,
                struct sw_steps steps)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_pod_usage **pods = SW_NEW(&scratch, struct sw_pod_usage *, spans->count);

    SW_MOVE(cutter->arena, devices);
    for (int64_t from = steps.from; from <= steps.to;) {
        struct sw_period period = {
            .steps = {from, steps.to}, .devices = devices, .pods = {pods, 0}};
        float unsettled[SW_DAY_PARTS] = {0};

        SW_EACH (span, *spans) {
            if (span->steps.to >= from)
                period.steps.to =
                    SW_MIN(period.steps.to,
                           span->steps.from > from ? span->steps.from - 1 : span->steps.to);
        }
        SW_EACH (span, *spans) {
            if (sw_steps_cover(span->steps, from)) {
                pods[period.pods.count++] = span->pod;
                count_unsettled(cutter->history, span, period.steps, unsettled);
            }
            period.borders_gone_pod |= !span->is_timed && (span->steps.to == from - 1 ||
                                                           span->steps.from == period.steps.to + 1);
        }
        from = period.steps.to + 1;
        if (period.pods.count == 0)
            continue;
        SW_MOVE(cutter->arena, period.pods);
        add_up(&period, unsettled, cutter->arena);
        *SW_PUSH(cutter->scratch, cutter->periods) = period;
    }
}

/* Adds each shared device's own periods within `steps`. */
static void cut_apart(struct cutter *cutter, sw_device_list devices, const sw_pod_spans *spans,
                      struct sw_steps steps)
{
    if (steps.from > steps.to)
        return;
    SW_EACH (device, devices) {
        sw_pod_spans own = {0};

        SW_EACH (span, *spans)
            if (span->device == *device && span->steps.to >= steps.from - 1 &&
                span->steps.from <= steps.to + 1)
                *SW_PUSH(cutter->scratch, own) = *span;
        if ((*device)->intervals.count > 0)
            cut(cutter, (sw_device_list){device, 1}, &own, steps);
    }
}

/* `devices` are all those of one MIG profile, or all the whole GPUs. */
static void cut_kind(struct cutter *cutter, const struct sw_node_usage *node,
                     const struct sw_span_filter *filter, sw_device_list devices)
{
    const sw_pod_spans spans = sw_pod_spans_of(node, devices.items[0]->mig_profile, filter,
                                               cutter->arena, cutter->scratch);
    int64_t next = filter->first_step, last = cutter->history->last_step;

    if (devices.count == 1) {
        cut(cutter, devices, &spans, (struct sw_steps){next, last});
        return;
    }
    SW_EACH (span, spans) {
        const struct sw_steps together = {SW_MAX(span->steps.from, next),
                                          SW_MIN(span->steps.to, last)};
        if (span->device || together.from > together.to)
            continue;

        cut_apart(cutter, devices, &spans, (struct sw_steps){next, together.from - 1});
        cut(cutter, devices, &spans, together);
        next = together.to + 1;
    }
    cut_apart(cutter, devices, &spans, (struct sw_steps){next, last});
}

sw_periods sw_periods_of(const struct sw_node_usage *node, const struct sw_history *history,
                         const struct sw_span_filter *filter, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct cutter cutter = {.history = history, .arena = arena, .scratch = &scratch};
    const sw_device_kinds kinds = sw_device_kinds_of(node, &scratch);

    SW_EACH (devices, kinds)
        if (sw_devices_were_shared(devices))
            cut_kind(&cutter, node, filter, *devices);
    SW_MOVE(arena, cutter.periods);
    return cutter.periods;
}
