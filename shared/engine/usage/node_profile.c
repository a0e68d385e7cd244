#include "shared/engine/usage/node_profile.h"

#include "shared/base/time_text.h"
#include "shared/engine/usage/location.h"

struct profiler {
    const struct sw_join *join;
    const struct sw_node_usage *node;
    const struct sw_workload_profile *profiles;
    struct sw_node_profile *result;
};

/* Finds the physical GPU of a device among the result's, and adds it if it is new. */
static size_t gpu_index(struct sw_node_profile *result, const struct sw_device *device,
                        struct sw_arena *arena)
{
    size_t length = strcspn(device->id, "/");

    for (size_t i = 0; i < result->gpus.count; i++)
        if (strlen(result->gpus.items[i].id) == length &&
            sw_startswith(device->id, result->gpus.items[i].id))
            return i;
    SW_PUSH(arena, result->gpus)->id = sw_arena_slice(arena, device->id, length);
    return result->gpus.count - 1;
}

static bool has_pod(const struct sw_node_usage *node, const struct sw_device *device)
{
    SW_EACH (usage, node->pods)
        if (sw_pod_may_be_on(*usage, device))
            return true;
    return false;
}

static void measure(const struct profiler *p, struct sw_arena *arena)
{
    struct sw_node_profile *result = p->result;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t steps = p->node->devices.count > 0 ? p->join->step_count : 0;
    struct sw_mean *by_gpu = SW_NEW(&scratch, struct sw_mean, p->node->devices.count);
    struct sw_mean *by_step = SW_NEW(&scratch, struct sw_mean, steps);
    float *values = SW_NEW(&scratch, float, steps);
    double idle_below = p->join->cluster->settings->engine.idle_below, unexplained = 0;

    SW_EACH (entry, p->node->devices) {
        const struct sw_device *device = *entry;
        size_t gpu = gpu_index(result, device, arena);
        double busy_steps = 0;

        for (size_t i = 0; i < steps; i++) {
            int64_t step = p->join->history->first_step + (int64_t)i;
            const struct sw_sample sample = sw_series_list_at(&device->series, step);

            result->has_memory |= !isnan(sample.memory_mib);
            if (!sw_device_is_sliced_at(p->node, device, step)) {
                sw_mean_add(&by_gpu[gpu], sample.utilization, device->gpu_share);
                sw_mean_add(&by_step[i], sample.utilization, device->gpu_share);
                busy_steps += sample.utilization >= idle_below;
            }
        }
        result->gpus.items[gpu].utilization = sw_mean_of(&by_gpu[gpu]);
        unexplained += has_pod(p->node, device) ? 0 : busy_steps * device->gpu_share;
    }
    for (size_t i = 0; i < steps; i++) {
        int64_t step = p->join->history->first_step + (int64_t)i;

        sw_mean_add(&by_step[i], 0, sw_unexported_free_gpus(p->node, step, by_step[i].weight));
        values[i] = (float)sw_mean_of(&by_step[i]);
    }
    result->utilization = sw_summarize(values, steps);
    result->unexplained_gpus = unexplained / fmax(1, (double)result->utilization.samples);
}

static int recent_xid_of(const struct sw_node_usage *node, int64_t now)
{
    int xid = 0;

    SW_EACH (device, node->devices)
        SW_EACH (series, (*device)->series)
            if ((*series)->xid_step > sw_step_of(now) - SW_RECENT_XID_STEPS)
                xid = (*series)->xid;
    return xid;
}

static void judge_telemetry(const struct profiler *p)
{
    const struct sw_history *history = p->join->history;
    struct sw_node_profile *result = p->result;

    if (history->read_at == 0) {
        result->telemetry = SW_TELEMETRY_UNAVAILABLE;
        result->telemetry_message = history->problem;
    } else if (result->utilization.samples == 0) {
        result->telemetry = SW_TELEMETRY_NO_SERIES;
        result->telemetry_message = "Prometheus has no DCGM utilisation for this node; check that "
                                    "dcgm-exporter runs on it and is scraped";
    } else if (sw_is_set(history->problem)) {
        result->telemetry = SW_TELEMETRY_STALE;
        result->telemetry_message = history->problem;
    } else if (result->recent.count == 0) {
        result->telemetry = SW_TELEMETRY_STALE;
        result->telemetry_message = "no DCGM data has arrived from this node for 15 minutes";
    } else {
        result->telemetry = SW_TELEMETRY_FRESH;
        result->telemetry_message = "DCGM data is current";
    }
    if (history->is_partial && !sw_is_set(history->problem))
        result->telemetry_message = SW_PARTIAL_NOTICE;

    SW_EACH (usage, p->node->pods) {
        const struct sw_pod *pod = (*usage)->pod;
        bool is_named = (*usage)->allocations.count > 0;

        result->names_pods |= is_named;
        result->omits_pods |=
            !is_named && pod && (*usage)->held.shares && pod->started < p->join->now - SW_HOUR;
    }
}

/* Is `other` there with `usage` now, or was it there when `usage` left? A successor that starts in
 * the step where `usage` ends was not. */
static bool overlaps_end_of(const struct sw_pod_usage *other, const struct sw_pod_usage *usage)
{
    if (usage->pod)
        return other->pod != NULL;
    return other->steps.from < usage->steps.to && other->steps.to >= usage->steps.to;
}

/* A workload's pods add up only if they were there together, not one after another. */
static void add_pod(struct sw_node_workload *workload, const struct sw_pod_usage *usage)
{
    double physical_gpus = 0;
    int64_t units = 0;

    SW_EACH (other, usage->node->pods) {
        if (*other == usage ||
            ((*other)->workload == usage->workload && overlaps_end_of(*other, usage))) {
            units += (*other)->held.units;
            physical_gpus += sw_pod_physical_gpus(*other);
        }
    }
    workload->units = SW_MAX(workload->units, units);
    workload->physical_gpus = fmax(workload->physical_gpus, physical_gpus);
    workload->is_there_now |= usage->pod != NULL;
    workload->is_expected_back |=
        workload->profile->returns && usage->steps.to >= workload->profile->last_run_step;
    /* This sums device-steps until collect_workloads() turns it into a share. */
    workload->presence += (double)sw_pod_steps_on_node(usage) * (double)usage->held.units;
}

static int compare_workloads(const void *left, const void *right)
{
    const struct sw_node_workload *a = left, *b = right;

    return strcmp(a->profile->key, b->profile->key);
}

/* It runs up to now, since an exporter may have no series for a GPU that is free. */
static double history_steps(const struct profiler *p)
{
    int64_t last = p->join->history->last_step, first = last;

    SW_EACH (device, p->node->devices)
        SW_EACH (series, (*device)->series)
            first = SW_MIN(first, (*series)->steps.first);
    return (double)(last - SW_MAX(first, p->join->history->first_step) + 1);
}

static void collect_workloads(const struct profiler *p, struct sw_arena *arena)
{
    struct sw_node_profile *result = p->result;
    double steps = history_steps(p);

    SW_EACH (usage, p->node->pods) {
        const struct sw_workload_profile *profile = &p->profiles[(*usage)->workload->index];
        struct sw_node_workload *workload = NULL;

        if (profile->status == SW_STATUS_NO_DATA && !(*usage)->pod)
            continue;
        SW_EACH (existing, result->workloads)
            if (existing->profile == profile)
                workload = existing;
        if (!workload) {
            workload = SW_PUSH(arena, result->workloads);
            workload->profile = profile;
            result->workloads_with_data += profile->status != SW_STATUS_NO_DATA;
        }
        add_pod(workload, *usage);
    }
    SW_EACH (workload, result->workloads) {
        double device_steps = (double)workload->units * steps;

        workload->presence =
            workload->is_there_now ? 1 : fmin(1, workload->presence / fmax(1, device_steps));
    }
    SW_SORT(result->workloads, compare_workloads);
}

struct sw_node_profile sw_node_profile_of(const struct sw_join *join,
                                          const struct sw_node_usage *node,
                                          const struct sw_workload_profile *profiles,
                                          struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_node_profile result = {.info = node->info};
    const struct profiler p = {join, node, profiles, &result};

    measure(&p, arena);
    result.recent = sw_recent_uses_of(join, node, profiles, arena);
    result.recent_xid = recent_xid_of(node, join->now);
    judge_telemetry(&p);
    collect_workloads(&p, &scratch);

    /* The list grew in the scratch arena, so that its earlier, smaller copies are not kept. */
    SW_MOVE(arena, result.workloads);
    return result;
}
