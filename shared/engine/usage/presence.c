#include "shared/engine/usage/presence.h"

#include "shared/base/map.h"
#include "shared/engine/usage/location.h"

/* On a shared GPU the exporter names one pod at a time, so a pod can go unnamed while it runs. */
enum {
    MAX_UNNAMED_STEPS = 6 * SW_STEPS_PER_HOUR, /* in which its device reports */
    MAX_SILENT_STEPS = 24 * SW_STEPS_PER_HOUR, /* in which it does not */
};

typedef SW_LIST(const struct sw_pod_run *) run_list;

static bool covers(const struct sw_pod_run *run, struct sw_steps steps)
{
    return sw_step_of(run->from) <= steps.from && (steps.to - 1) * SW_STEP_SECONDS < run->to;
}

static bool has_completed_by(const run_list *runs, int64_t step)
{
    const struct sw_pod_run *latest = NULL;

    SW_EACH (run, *runs)
        if (sw_step_of((*run)->from) <= step && (!latest || (*run)->from > latest->from))
            latest = *run;
    return latest && latest->known_until == INT64_MAX &&
           !covers(latest, (struct sw_steps){step, step});
}

/* Does the device report, at this step, in a way that rules the pod out? */
static bool shows_absence(const struct sw_device_allocation *allocation, int64_t step)
{
    bool names_a_pod = false;

    SW_EACH (series, allocation->device->series)
        names_a_pod = names_a_pod || (sw_sample_exists(sw_series_at(*series, step)) &&
                                      sw_series_names_pod(*series));

    const struct sw_sample sample = sw_series_list_at(&allocation->device->series, step);
    bool is_unused = !(sample.utilization > 0) && !(sample.memory_mib >= SW_IN_USE_FROM_MIB);
    return allocation->series.items[0]->is_virtual || (!names_a_pod && is_unused);
}

/* `gap` has the steps between two in which the pod is named. Kubernetes' own times come first. */
static bool was_absent(const struct sw_device_allocation *allocation, const run_list *runs,
                       struct sw_steps gap)
{
    bool has_ended_or_begun = false;
    int64_t reported = 0;

    SW_EACH (run, *runs) {
        if (covers(*run, (struct sw_steps){gap.from - 1, gap.to + 1}))
            return false;
        has_ended_or_begun |= covers(*run, (struct sw_steps){gap.from - 1, gap.from - 1}) ||
                              covers(*run, (struct sw_steps){gap.to + 1, gap.to + 1});
    }
    if (has_ended_or_begun || gap.to - gap.from >= MAX_SILENT_STEPS)
        return true;
    for (int64_t step = gap.from; step <= gap.to; step++) {
        if (!sw_sample_exists(sw_series_list_at(&allocation->device->series, step)))
            continue;
        if (++reported > MAX_UNNAMED_STEPS || shows_absence(allocation, step))
            return true;
    }
    return false;
}

static void divide(struct sw_pod_usage *usage, const run_list *runs, struct sw_arena *arena)
{
    const __typeof__(usage->allocations) named = usage->allocations;
    int64_t start_step = usage->pod ? sw_step_of(usage->pod->started) : INT64_MAX;
    bool has_earlier_steps = false;

    SW_EACH (allocation, named)
        has_earlier_steps |= allocation->steps.from < start_step;
    if (!has_earlier_steps)
        return;

    usage->allocations = (__typeof__(named)){0};
    SW_EACH (allocation, named) {
        struct sw_device_allocation *interval = NULL;

        for (int64_t step = allocation->steps.from; step <= allocation->steps.to; step++) {
            if (!sw_is_named_at(allocation, step) ||
                (step < start_step && has_completed_by(runs, step)))
                continue;

            const struct sw_steps gap = {interval ? interval->steps.to + 1 : step, step - 1};
            if (!interval || (gap.from <= gap.to && was_absent(allocation, runs, gap))) {
                interval = SW_PUSH(arena, usage->allocations);
                *interval = *allocation;
                interval->steps.from = step;
            }
            interval->steps.to = step < start_step ? step : allocation->steps.to;
            step = interval->steps.to;
        }
    }
}

static void remove_from_workload(const struct sw_pod_usage *usage)
{
    struct sw_workload_usage *workload = usage->workload;
    size_t kept = 0;

    SW_EACH (other, workload->pod_usages)
        if (*other != usage)
            workload->pod_usages.items[kept++] = *other;
    workload->pod_usages.count = kept;
}

void sw_trim_to_presence(struct sw_node_usage *node, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map runs_by_pod = {0};
    size_t kept = 0;

    SW_EACH (run, node->runs) {
        const char *key = sw_arena_printf(&scratch, "%s/%s", run->workload->key, run->name);
        run_list *runs = sw_map_get(&runs_by_pod, key);

        if (!runs) {
            runs = SW_NEW(&scratch, run_list, 1);
            sw_map_set(&runs_by_pod, &scratch, key, runs);
        }
        *SW_PUSH(&scratch, *runs) = run;
    }
    SW_EACH (entry, node->pods) {
        struct sw_pod_usage *usage = *entry;
        const run_list *runs = sw_map_get(
            &runs_by_pod, sw_arena_printf(&scratch, "%s/%s", usage->workload->key, usage->name));

        divide(usage, runs ? runs : &(run_list){0}, arena);
        if (usage->pod || usage->allocations.count > 0)
            node->pods.items[kept++] = usage;
        else
            remove_from_workload(usage);
    }
    node->pods.count = kept;
}
