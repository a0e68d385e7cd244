#include "shared/engine/usage/recurrence.h"

#include <inttypes.h>

#include "shared/base/map.h"
#include "shared/model/workload.h"

/* A shorter break between two pods is a restart or a rollout. */
#define MIN_STEPS_BETWEEN_RUNS SW_STEPS_PER_HOUR

/* The pods of the workloads that have one namespace, stem and number of GPUs for each pod. */
typedef SW_LIST(const struct sw_pod_usage *) similar_pods;

static int compare_starts(const void *left, const void *right)
{
    const struct sw_pod_usage *const *a = left, *const *b = right;

    return ((*a)->steps.from > (*b)->steps.from) - ((*a)->steps.from < (*b)->steps.from);
}

static void mark_latest_of_several_runs(similar_pods *pods, struct sw_workload_profile *profiles)
{
    SW_SORT(*pods, compare_starts);

    const struct sw_pod_usage *latest = pods->items[0];
    bool has_break = false;

    SW_EACH (usage, *pods) {
        if ((*usage)->pod)
            return;
        has_break |= (*usage)->steps.from - latest->steps.to > (int64_t)MIN_STEPS_BETWEEN_RUNS;
        /* A pod's name can come back too. */
        has_break |= (*usage)->steps.to - (*usage)->steps.from - sw_pod_steps_on_node(*usage) >=
                     (int64_t)MIN_STEPS_BETWEEN_RUNS;
        if ((*usage)->steps.to > latest->steps.to)
            latest = *usage;
    }
    /* The pods of one run can be separate workloads, if they have no owner that we know of. */
    SW_EACH (usage, *pods)
        if (has_break && (*usage)->steps.to > latest->steps.from)
            profiles[(*usage)->workload->index].returns = true;
    profiles[latest->workload->index].returns |= has_break;
}

static void describe_last_run(const struct sw_workload_usage *workload,
                              struct sw_workload_profile *profile)
{
    const struct sw_pod_usage *latest = NULL;

    SW_EACH (usage, workload->pod_usages)
        if (!latest || (*usage)->steps.to > latest->steps.to)
            latest = *usage;
    if (latest)
        profile->last_run_step = SW_MIN(latest->steps.from + 1, latest->steps.to);

    profile->returns = sw_streq(workload->workload.kind, "CronJob");
    SW_EACH (pod, workload->pods)
        profile->returns |= profile->placed.count == 0 && sw_pod_is_pending(*pod);
}

void sw_find_recurring(const struct sw_join *join, struct sw_workload_profile *profiles)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(similar_pods *) groups = {0};
    struct sw_map by_key = {0};

    SW_EACH (entry, join->workloads) {
        const struct sw_workload_usage *workload = *entry;
        struct sw_workload_profile *profile = &profiles[workload->index];

        describe_last_run(workload, profile);
        if (workload->pod_usages.count == 0)
            continue;

        const char *name = workload->workload.name;
        const char *key =
            sw_arena_printf(&scratch, "%s/%.*s/%" PRId64, workload->namespace,
                            (int)sw_workload_stem_length(name), name, profile->units_per_pod);
        similar_pods *pods = sw_map_get(&by_key, key);

        if (!pods) {
            pods = SW_NEW(&scratch, similar_pods, 1);
            sw_map_set(&by_key, &scratch, key, pods);
            *SW_PUSH(&scratch, groups) = pods;
        }
        SW_EACH (usage, workload->pod_usages)
            *SW_PUSH(&scratch, *pods) = *usage;
    }
    SW_EACH (pods, groups)
        mark_latest_of_several_runs(*pods, profiles);
}
