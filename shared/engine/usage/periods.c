#include "shared/engine/usage/periods.h"

/* A step's mean is this high only if the device was full for nearly all of the step. */
#define SATURATED_PERCENT 97

/* A pod is there for only a part of its first step, and may load its model in the next. */
#define STARTING_STEPS 2

/* A pod's time on one device, or on any of several if `device` is NULL. */
struct stay {
    struct sw_pod_usage *pod;
    const struct sw_device *device;
    struct sw_steps steps;
    bool is_timed; /* its start and end are known, and not only the steps that name it */
};

typedef SW_LIST(struct stay) stay_list;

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
 * usual one. A stay that the window cuts off began or ended outside it. */
static void count_unsettled(const struct sw_history *history, const struct stay *stay,
                            struct sw_steps period, float *steps)
{
    int64_t settled =
        stay->steps.from + (stay->steps.from > history->first_step ? STARTING_STEPS : 0);

    for (int64_t step = period.from; step < settled && step <= period.to; step++)
        steps[sw_day_part_of(step)]++;
    if (stay->steps.to == period.to && period.to < history->last_step && period.to >= settled)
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

/* Adds the periods of these devices within `steps`. `stays` are those on these devices. */
static void cut(struct cutter *cutter, sw_device_list devices, const stay_list *stays,
                struct sw_steps steps)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_pod_usage **pods = SW_NEW(&scratch, struct sw_pod_usage *, stays->count);

    SW_MOVE(cutter->arena, devices);
    for (int64_t from = steps.from; from <= steps.to;) {
        struct sw_period period = {
            .steps = {from, steps.to}, .devices = devices, .pods = {pods, 0}};
        float unsettled[SW_DAY_PARTS] = {0};

        SW_EACH (stay, *stays) {
            if (stay->steps.to >= from)
                period.steps.to =
                    SW_MIN(period.steps.to,
                           stay->steps.from > from ? stay->steps.from - 1 : stay->steps.to);
        }
        SW_EACH (stay, *stays) {
            if (sw_steps_cover(stay->steps, from)) {
                pods[period.pods.count++] = stay->pod;
                count_unsettled(cutter->history, stay, period.steps, unsettled);
            }
            period.borders_gone_pod |= !stay->is_timed && (stay->steps.to == from - 1 ||
                                                           stay->steps.from == period.steps.to + 1);
        }
        from = period.steps.to + 1;
        if (period.pods.count == 0)
            continue;
        SW_MOVE(cutter->arena, period.pods);
        add_up(&period, unsettled, cutter->arena);
        *SW_PUSH(cutter->scratch, cutter->periods) = period;
    }
}

/* A pod that has ended was there for all of its run, and not only while the exporter named it. One
 * that was never named has no usage, so it gets one that only the periods list. Its kind of device
 * is known only on a node without slices. */
static void add_ended_run(struct cutter *cutter, const struct sw_node_usage *node,
                          const struct sw_pod_run *run, stay_list *stays)
{
    const struct sw_steps steps = {sw_step_of(run->from), sw_step_of(run->to)};
    bool is_named = false;

    SW_EACH (pod, node->pods)
        if ((*pod)->ended_run == run) /* The join has located it already. */
            return;
    SW_EACH (stay, *stays) {
        if (!stay->device || stay->steps.from > steps.to || stay->steps.to < steps.from ||
            stay->pod->workload != run->workload || !sw_streq(stay->pod->name, run->name))
            continue;
        stay->steps.from = SW_MIN(stay->steps.from, steps.from);
        stay->steps.to = SW_MAX(stay->steps.to, steps.to);
        stay->is_timed = true;
        is_named = true;
    }
    if (is_named || node->has_slices)
        return;

    struct sw_pod_usage *pod = SW_NEW(cutter->arena, struct sw_pod_usage, 1);
    *pod = (struct sw_pod_usage){.name = run->name, .workload = run->workload};
    *SW_PUSH(cutter->scratch, *stays) = (struct stay){pod, NULL, steps, true};
}

static int by_start(const void *left, const void *right)
{
    const struct stay *a = left, *b = right;

    if (a->steps.from != b->steps.from)
        return a->steps.from < b->steps.from ? -1 : 1;
    return strcmp(a->pod->name, b->pod->name);
}

/* Returns them in the order of their starts. */
static stay_list stays_on(struct cutter *cutter, const struct sw_node_usage *node,
                          const char *mig_profile)
{
    stay_list stays = {0};

    SW_EACH (entry, node->pods) {
        struct sw_pod_usage *pod = *entry;

        SW_EACH (allocation, pod->allocations)
            if (sw_streq(allocation->device->mig_profile, mig_profile))
                *SW_PUSH(cutter->scratch, stays) = (struct stay){
                    pod, allocation->device, allocation->steps, pod->pod || pod->ended_run};
        if (pod->possible_devices.count > 0 && sw_streq(pod->held.mig_profile, mig_profile))
            *SW_PUSH(cutter->scratch, stays) =
                (struct stay){pod, NULL, {pod->start_step, pod->steps.to}, true};
    }
    SW_EACH (run, node->runs)
        if (run->to != INT64_MAX && sw_step_of(run->to) >= cutter->history->first_step)
            add_ended_run(cutter, node, run, &stays);
    SW_SORT(stays, by_start);
    return stays;
}

/* Adds each shared device's own periods within `steps`. */
static void cut_apart(struct cutter *cutter, sw_device_list devices, const stay_list *stays,
                      struct sw_steps steps)
{
    if (steps.from > steps.to)
        return;
    SW_EACH (device, devices) {
        stay_list own = {0};

        SW_EACH (stay, *stays)
            if (stay->device == *device && stay->steps.to >= steps.from - 1 &&
                stay->steps.from <= steps.to + 1)
                *SW_PUSH(cutter->scratch, own) = *stay;
        if ((*device)->intervals.count > 0)
            cut(cutter, (sw_device_list){device, 1}, &own, steps);
    }
}

/* `devices` are all those of one MIG profile, or all the whole GPUs. */
static void cut_kind(struct cutter *cutter, const struct sw_node_usage *node,
                     const char *mig_profile, sw_device_list devices)
{
    const stay_list stays = stays_on(cutter, node, mig_profile);
    int64_t next = cutter->history->first_step, last = cutter->history->last_step;

    if (devices.count == 1) {
        cut(cutter, devices, &stays, (struct sw_steps){next, last});
        return;
    }
    SW_EACH (stay, stays) {
        const struct sw_steps together = {SW_MAX(stay->steps.from, next),
                                          SW_MIN(stay->steps.to, last)};
        if (stay->device || together.from > together.to)
            continue;

        cut_apart(cutter, devices, &stays, (struct sw_steps){next, together.from - 1});
        cut(cutter, devices, &stays, together);
        next = together.to + 1;
    }
    cut_apart(cutter, devices, &stays, (struct sw_steps){next, last});
}

sw_periods sw_periods_of(const struct sw_node_usage *node, const struct sw_history *history,
                         struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct cutter cutter = {.history = history, .arena = arena, .scratch = &scratch};
    sw_texts seen = {0};

    SW_EACH (shared, node->devices) {
        sw_device_list devices = {0};

        if ((*shared)->intervals.count == 0 || sw_texts_contain(&seen, (*shared)->mig_profile))
            continue;
        *SW_PUSH(&scratch, seen) = (*shared)->mig_profile;
        SW_EACH (device, node->devices)
            if (sw_streq((*device)->mig_profile, (*shared)->mig_profile))
                *SW_PUSH(&scratch, devices) = *device;
        cut_kind(&cutter, node, (*shared)->mig_profile, devices);
    }
    SW_MOVE(arena, cutter.periods);
    return cutter.periods;
}
