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

/* For a pod that is gone, or whose claim's devices we do not know, only the series say what it
 * holds. StatefulSet pods reuse their names, so only the last devices under a name count. */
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

/* A DRA device that a pod holds, and the part of it that the claim takes. */
struct held_device {
    const struct sw_pod_usage *usage;
    const struct sw_claim *claim;
    const struct sw_node_device *device;
    double part; /* 0 if nothing limits it */
};

typedef SW_LIST(struct held_device) held_devices;

static void add_held_devices(const struct sw_pod_usage *usage, held_devices *held,
                             struct sw_arena *arena)
{
    const struct sw_node_info *node = usage->node->info;

    for (size_t i = 0; i < sw_allocation_count(usage->pod); i++) {
        const struct sw_allocation allocation = sw_allocation_of(usage->pod, node, i);
        if (!allocation.allocated)
            continue;

        SW_EACH (result, allocation.allocated->claim->results) {
            const struct sw_node_device *device = sw_dra_device_of(&node->dra, result);

            if (device && sw_allocation_covers(&allocation, result))
                *SW_PUSH(arena, *held) = (struct held_device){
                    usage, allocation.allocated->claim, device,
                    sw_device_part_taken(device->published, &result->consumed)};
        }
    }
}

/* The pods of one claim divide its part evenly. So do the claims that nothing limits, with what the
 * others leave. */
static double physical_gpus_of(const struct held_device *own, const held_devices *all)
{
    double limited = 0, unlimited = 0, own_pods = 0;

    SW_EACH (other, *all) {
        if (other->device != own->device)
            continue;

        double pods = 0;
        SW_EACH (same, *all)
            pods += same->device == other->device && same->claim == other->claim;
        limited += other->part / pods;
        unlimited += other->part == 0 ? 1 / pods : 0;
        if (other == own)
            own_pods = pods;
    }

    double part = own->part > 0 ? own->part : fmax(1 - limited, 0) / unlimited;
    return part / own_pods *
           sw_mig_profile_share(own->usage->node->info->hardware.model,
                                own->device->published->mig_profile);
}

/* A series tells a slice only by its GPU and its profile, so among equal slices of one GPU the pod
 * is found only if the exporter names it. */
static struct sw_device *measured_device(const struct sw_node_usage *node,
                                         const struct sw_dra_device *published, int64_t since)
{
    struct sw_device *found = NULL;

    SW_EACH (device, node->devices) {
        bool is_current = false;

        SW_EACH (series, (*device)->series)
            is_current |= (*series)->steps.end > since;
        if (!is_current || !sw_device_id_is_of((*device)->id, published) ||
            !sw_streq((*device)->mig_profile, published->mig_profile))
            continue;
        if (found)
            return NULL;
        found = *device;
    }
    return found;
}

/* The exporter's series for single pods are not the device's, so they are left out. */
static void add_claimed_device(struct sw_pod_usage *usage, struct sw_device *device,
                               struct sw_steps steps, struct sw_arena *arena)
{
    struct sw_device_allocation allocation = {.device = device, .steps = steps};

    SW_EACH (named, usage->allocations)
        if (named->device == device && named->steps.to >= steps.from)
            return;
    SW_EACH (series, device->series)
        if (!(*series)->is_virtual)
            *SW_PUSH(arena, allocation.series) = *series;
    if (allocation.series.count > 0)
        *SW_PUSH(arena, usage->allocations) = allocation;
}

/* A pod's first step may still hold the last minutes of the device's previous pod. */
static void locate_by_claims(struct sw_pod_usage *usage, const held_devices *all,
                             const struct sw_history *history, struct sw_arena *arena)
{
    const struct sw_steps steps = {SW_MAX(sw_step_of(usage->pod->started) + 1, history->first_step),
                                   history->last_step};
    double physical_gpus = 0;
    int64_t units = 0;

    SW_EACH (held, *all) {
        if (held->usage != usage)
            continue;

        struct sw_device *device =
            measured_device(usage->node, held->device->published, steps.from);
        if (device && steps.from <= steps.to)
            add_claimed_device(usage, device, steps, arena);
        physical_gpus += physical_gpus_of(held, all);
        units++;
        SW_EACH (other, *all)
            usage->held.shares |= other->device == held->device && other->usage != usage;
    }
    if (units == usage->held.units)
        usage->held.physical_gpus = physical_gpus;
}

static void locate(struct sw_pod_usage *usage, const struct sw_history *history,
                   struct sw_arena *arena)
{
    const struct sw_pod_run *ended = usage->ended_run;
    struct sw_steps life = {INT64_MAX, INT64_MIN};
    bool is_named = false;

    if (usage->pod)
        life = (struct sw_steps){sw_step_of(usage->pod->started), history->last_step};
    else if (ended)
        life = (struct sw_steps){sw_step_of(ended->from),
                                 SW_MIN(sw_step_of(ended->to), history->last_step)};
    usage->start_step = SW_MAX(life.from, history->first_step);
    usage->steps = (struct sw_steps){usage->start_step, life.to};
    SW_EACH (allocation, usage->allocations) {
        bool is_current = allocation->steps.to >= usage->start_step;

        /* A pod keeps its shared GPU for life, although the exporter names it only at times. */
        if (is_current && usage->held.shares) {
            allocation->steps.from = SW_MIN(allocation->steps.from, usage->start_step);
            allocation->steps.to = life.to;
        }
        is_named |= is_current;
        usage->steps.from = SW_MIN(usage->steps.from, allocation->steps.from);
        usage->steps.to = SW_MAX(usage->steps.to, allocation->steps.to);
    }
    usage->steps.from = SW_MAX(usage->steps.from, history->first_step);

    if ((!usage->pod && !ended) || is_named)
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
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    bool has_dra_devices = node->info && node->info->dra.devices.count > 0;
    held_devices held = {0};

    SW_EACH (usage, node->pods)
        if ((*usage)->pod && has_dra_devices)
            add_held_devices(*usage, &held, &scratch);
    SW_EACH (entry, node->pods) {
        struct sw_pod_usage *usage = *entry;

        if (usage->pod && (has_dra_devices || usage->pod->gpu->claimed.count == 0))
            usage->held = sw_allocation_total(usage->pod, node->info);
        if (usage->held.units == 0)
            usage->held = held_by_series(usage);
        else if (held.count > 0)
            locate_by_claims(usage, &held, history, arena);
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
