#include "shared/engine/usage/recent_use.h"

#include "shared/engine/usage/matching.h"
#include "shared/engine/usage/pod_spans.h"
#include "shared/engine/usage/usage_estimate.h"

enum {
    LOAD_STEPS = 2, /* recent load is the mean of two, as the newest may hold only one sample */
};

/* The devices of one kind on a node, and the pods that were on them in the last hour. */
struct residents {
    const struct sw_join *join;
    const sw_device_list *devices;
    SW_LIST(const struct sw_pod_span *) spans;
    SW_LIST(struct sw_matched_pod) pods; /* one for each span */
};

static size_t index_of(const sw_device_list *devices, const struct sw_device *device)
{
    size_t index = 0;

    while (devices->items[index] != device)
        index++;
    return index;
}

/* A figure is NaN unless the workload's history gives it. */
static struct sw_sample usual_use(const struct sw_pod_usage *usage,
                                  const struct sw_workload_profile *profiles,
                                  const struct sw_node_info *node, double gpu_share)
{
    if (usage->workload->index == SW_UNLISTED_WORKLOAD)
        return (struct sw_sample){NAN, NAN};

    const struct sw_workload_profile *profile = &profiles[usage->workload->index];
    struct sw_usage_estimate estimate = sw_estimate_usage(profile, NULL);

    /* The estimate is the busiest pod's, and taking that away could hide the others' load. */
    if (usage->workload->pod_usages.count > 1 && isnan(profile->fitted_use.utilization))
        estimate.load = fmin(estimate.load, profile->mean_load.p95);
    return (struct sw_sample){estimate.load_from == SW_FROM_HISTORY
                                  ? (float)(sw_estimated_load_on(&estimate, node) / gpu_share)
                                  : NAN,
                              (float)estimate.memory_mib};
}

static struct residents residents_of(const struct sw_join *join, const struct sw_node_usage *node,
                                     const sw_device_list *devices,
                                     const struct sw_workload_profile *profiles,
                                     struct sw_arena *arena)
{
    const struct sw_device *first = devices->items[0];
    const int64_t last_step = join->history->last_step;
    const struct sw_span_filter filter = {last_step - SW_MATCHED_STEPS + 1, true};
    const sw_pod_spans spans = sw_pod_spans_of(node, first->mig_profile, &filter, arena, arena);
    struct residents residents = {.join = join, .devices = devices};
    bool are_shared = sw_devices_were_shared(devices);

    SW_EACH (span, spans) {
        if (span->steps.to < filter.first_step || span->steps.from > last_step ||
            !(span->device || are_shared))
            continue;
        *SW_PUSH(arena, residents.spans) = span;
        *SW_PUSH(arena, residents.pods) = (struct sw_matched_pod){
            .steps = span->steps,
            .use = usual_use(span->pod, profiles, node->info, first->gpu_share),
            .is_located = span->device != NULL,
            .device = span->device ? index_of(devices, span->device) : 0,
        };
    }
    sw_match_pods(residents.pods.items, residents.pods.count, devices, last_step);
    return residents;
}

/* `last_step` is the last for which the pod's device has data. */
static bool has_left(const struct sw_pod_span *span, int64_t last_step)
{
    const struct sw_pod_usage *usage = span->pod;

    /* If we know no pod of its workload and its series goes on, we may just have missed it. */
    return !usage->pod &&
           (span->is_timed || usage->workload->pods.count > 0 || span->steps.to < last_step);
}

/* Adds the amount if it is known, and never goes below 0. A figure with no data stays so. */
static float corrected(float figure, float amount)
{
    return isnan(figure + amount) ? figure : fmaxf(0, figure + amount);
}

/* A device's sample as it would have been with the pods that are there now. */
static struct sw_sample sample_as_now(const struct residents *residents, size_t index, int64_t step)
{
    const struct sw_device *device = residents->devices->items[index];
    struct sw_sample sample = sw_series_list_at(&device->series, step);
    int64_t last_step = 0;

    SW_EACH (series, device->series)
        last_step = SW_MAX(last_step, (*series)->steps.end - 1);
    for (size_t i = 0; i < residents->pods.count; i++) {
        const struct sw_pod_span *span = residents->spans.items[i];
        const struct sw_matched_pod *pod = &residents->pods.items[i];
        bool has_come = span->pod->pod && span->steps.from > step;

        if (pod->device != index ||
            !(has_come || (has_left(span, last_step) && sw_steps_cover(span->steps, step))))
            continue;

        float sign = has_come ? 1 : -1;
        sample = (struct sw_sample){corrected(sample.utilization, sign * pod->use.utilization),
                                    corrected(sample.memory_mib, sign * pod->use.memory_mib)};
    }
    return sample;
}

static void add_pods(const struct residents *residents, size_t index, struct sw_recent_use *use,
                     struct sw_arena *arena)
{
    for (size_t i = 0; i < residents->pods.count; i++) {
        const struct sw_pod_usage *usage = residents->spans.items[i]->pod;
        const struct sw_matched_pod *pod = &residents->pods.items[i];
        sw_texts *keys = pod->is_located ? &use->pods : &use->likely_pods;

        if (pod->device == index && usage->pod && usage->held.shares &&
            pod->steps.to >= residents->join->history->last_step &&
            (pod->is_located || !isnan(pod->use.utilization)))
            *SW_PUSH(arena, *keys) = usage->pod->meta.key;
    }
}

static void add_recent_use(const struct residents *residents, size_t index, sw_recent_uses *uses,
                           struct sw_arena *arena)
{
    const struct sw_device *device = residents->devices->items[index];
    struct sw_mean load = {0}, memory = {0};
    int64_t newest = sw_step_of(residents->join->now);

    for (int64_t step = newest; step >= newest - SW_RECENT_STEPS && load.weight < LOAD_STEPS;
         step--) {
        const struct sw_sample sample = sample_as_now(residents, index, step);

        sw_mean_add(&load, sample.utilization, 1);
        sw_mean_add(&memory, sample.memory_mib, 1);
    }
    if (load.weight == 0)
        return;

    struct sw_recent_use *use = SW_PUSH(arena, *uses);
    *use = (struct sw_recent_use){.device = device->id,
                                  .mig_profile = device->mig_profile,
                                  .load = sw_mean_of(&load),
                                  .memory_mib = sw_mean_of(&memory),
                                  .total_mib = device->total_mib};
    add_pods(residents, index, use, arena);
}

sw_recent_uses sw_recent_uses_of(const struct sw_join *join, const struct sw_node_usage *node,
                                 const struct sw_workload_profile *profiles, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_device_kinds kinds = sw_device_kinds_of(node, &scratch);
    sw_recent_uses uses = {0};

    SW_EACH (devices, kinds) {
        const struct residents residents = residents_of(join, node, devices, profiles, &scratch);

        for (size_t i = 0; i < devices->count; i++)
            add_recent_use(&residents, i, &uses, &scratch);
    }
    SW_MOVE(arena, uses);
    SW_EACH (use, uses) {
        SW_MOVE(arena, use->pods);
        SW_MOVE(arena, use->likely_pods);
    }
    return uses;
}
