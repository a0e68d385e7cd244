#include "shared/engine/usage/location.h"

/* Counts the pods that the exporter named on a device at once, in the middle of an allocation. More
 * than one shows that the device was shared then, whatever has become of its node since. */
static double pods_named_during(const struct sw_node_usage *node,
                                const struct sw_device_allocation *allocation)
{
    const struct sw_steps steps = allocation->steps;
    int64_t middle = steps.from + (steps.to - steps.from) / 2;
    double pods = 1;

    while (middle < steps.to && !sw_is_named_at(allocation, middle))
        middle++;
    SW_EACH (usage, node->pods)
        SW_EACH (other, (*usage)->allocations)
            pods += other != allocation && other->device == allocation->device &&
                    sw_is_named_at(other, middle - 1) && sw_is_named_at(other, middle + 1);
    return pods;
}

/* For a pod that is gone, or that holds its GPUs by a DRA claim, only the series say what it holds.
 * StatefulSet pods reuse their names, so only the last devices under a name count. */
static struct sw_allocation_total held_by_series(const struct sw_pod_usage *usage)
{
    const struct sw_node_info *node = usage->node->info;
    struct sw_allocation_total held = {.mig_profile = ""};
    int64_t last_step = INT64_MIN;

    SW_EACH (allocation, usage->allocations)
        last_step = SW_MAX(last_step, allocation->steps.to);
    SW_EACH (allocation, usage->allocations) {
        const struct sw_device *device = allocation->device;
        if (!sw_steps_cover(allocation->steps, last_step))
            continue;

        double replicas = pods_named_during(usage->node, allocation);
        held.shares |= replicas > 1;
        for (size_t i = 0; node && i < node->resources.count; i++) {
            const struct sw_gpu_resource *resource = &node->resources.items[i];

            if (sw_is_surely_shared(resource->sharing) &&
                sw_streq(resource->mig_profile, device->mig_profile)) {
                held.shares = true;
                replicas = (double)SW_MAX(resource->replicas, 1);
            }
        }
        held.units++;
        held.physical_gpus += device->gpu_share / replicas;
        held.mig_profile = device->mig_profile;
    }
    return held;
}

static void locate(struct sw_pod_usage *usage, const struct sw_history *history,
                   struct sw_arena *arena)
{
    bool is_named = false;

    usage->start_step =
        usage->pod ? SW_MAX(sw_step_of(usage->pod->started), history->first_step) : INT64_MAX;
    usage->steps =
        (struct sw_steps){usage->start_step, usage->pod ? history->last_step : INT64_MIN};
    SW_EACH (allocation, usage->allocations) {
        bool is_current = allocation->steps.to >= usage->start_step;

        /* A pod keeps its shared GPU for life, although the exporter names it only at times. */
        if (is_current && usage->held.shares) {
            allocation->steps.from = SW_MIN(allocation->steps.from, usage->start_step);
            allocation->steps.to = history->last_step;
        }
        is_named |= is_current;
        usage->steps.from = SW_MIN(usage->steps.from, allocation->steps.from);
        usage->steps.to = SW_MAX(usage->steps.to, allocation->steps.to);
    }
    usage->steps.from = SW_MAX(usage->steps.from, history->first_step);

    if (!usage->pod || is_named)
        return;
    SW_EACH (device, usage->node->devices)
        if (sw_streq((*device)->mig_profile, usage->held.mig_profile))
            *SW_PUSH(arena, usage->possible_devices) = *device;
}

static void add_intervals(const struct sw_pod_usage *usage, struct sw_arena *arena)
{
    SW_EACH (allocation, usage->allocations)
        *SW_PUSH(arena, allocation->device->intervals) =
            (struct sw_pod_interval){allocation->steps, 1};
    SW_EACH (device, usage->possible_devices)
        *SW_PUSH(arena, (*device)->intervals) = (struct sw_pod_interval){
            {usage->start_step, usage->steps.to}, 1 / (float)usage->possible_devices.count};
}

void sw_locate_pods(struct sw_node_usage *node, const struct sw_history *history,
                    struct sw_arena *arena)
{
    SW_EACH (entry, node->pods) {
        struct sw_pod_usage *usage = *entry;

        if (usage->pod)
            usage->held = sw_allocation_total(usage->pod, node->info);
        if (usage->held.units == 0)
            usage->held = held_by_series(usage);
        locate(usage, history, arena);
        if (usage->held.shares)
            add_intervals(usage, arena);
    }
}

bool sw_pod_is_on(const struct sw_pod_usage *usage, const struct sw_device *device, int64_t step)
{
    SW_EACH (allocation, usage->allocations)
        if (allocation->device == device && sw_steps_cover(allocation->steps, step))
            return true;
    return false;
}

bool sw_pod_may_be_on(const struct sw_pod_usage *usage, const struct sw_device *device)
{
    SW_EACH (allocation, usage->allocations)
        if (allocation->device == device)
            return true;
    SW_EACH (possible, usage->possible_devices)
        if (*possible == device)
            return true;
    return false;
}
