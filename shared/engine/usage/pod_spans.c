#include "shared/engine/usage/pod_spans.h"

struct collector {
    const struct sw_node_usage *node;
    const struct sw_span_filter *filter;
    struct sw_arena *arena, *scratch;
    sw_pod_spans spans;
};

/* A pod that has ended was there for all of its run, and not only while the exporter named it. The
 * kind of device of one that was never named is known only on a node without slices. */
static void add_ended_run(struct collector *collector, const struct sw_pod_run *run)
{
    if (run->to == INT64_MAX || sw_step_of(run->to) < collector->filter->first_step)
        return;

    const struct sw_steps steps = {sw_step_of(run->from), sw_step_of(run->to)};
    bool is_named = false;

    SW_EACH (pod, collector->node->pods)
        if ((*pod)->ended_run == run) /* The join has located it already. */
            return;
    SW_EACH (span, collector->spans) {
        if (!span->device || span->steps.from > steps.to || span->steps.to < steps.from ||
            span->pod->workload != run->workload || !sw_streq(span->pod->name, run->name))
            continue;
        span->steps.from = SW_MIN(span->steps.from, steps.from);
        span->steps.to = SW_MAX(span->steps.to, steps.to);
        span->is_timed = true;
        is_named = true;
    }
    if (is_named || collector->node->has_slices)
        return;

    struct sw_pod_usage *pod = SW_NEW(collector->arena, struct sw_pod_usage, 1);
    *pod = (struct sw_pod_usage){.name = run->name, .workload = run->workload};
    *SW_PUSH(collector->scratch, collector->spans) = (struct sw_pod_span){pod, NULL, steps, true};
}

static int by_start(const void *left, const void *right)
{
    const struct sw_pod_span *a = left, *b = right;

    if (a->steps.from != b->steps.from)
        return a->steps.from < b->steps.from ? -1 : 1;
    return strcmp(a->pod->name, b->pod->name);
}

sw_pod_spans sw_pod_spans_of(const struct sw_node_usage *node, const char *mig_profile,
                             const struct sw_span_filter *filter, struct sw_arena *arena,
                             struct sw_arena *scratch)
{
    struct collector collector = {node, filter, arena, scratch, {0}};

    SW_EACH (entry, node->pods) {
        struct sw_pod_usage *pod = *entry;

        SW_EACH (allocation, pod->allocations)
            if (sw_streq(allocation->device->mig_profile, mig_profile))
                *SW_PUSH(scratch, collector.spans) = (struct sw_pod_span){
                    pod, allocation->device, allocation->steps, pod->pod || pod->ended_run};
        if (pod->possible_devices.count > 0 && sw_streq(pod->held.mig_profile, mig_profile))
            *SW_PUSH(scratch, collector.spans) =
                (struct sw_pod_span){pod, NULL, {pod->start_step, pod->steps.to}, true};
    }
    SW_EACH (run, node->runs)
        add_ended_run(&collector, run);
    for (size_t i = 0; filter->with_deleted_runs && i < node->deleted_runs.count; i++)
        add_ended_run(&collector, &node->deleted_runs.items[i]);
    SW_SORT(collector.spans, by_start);
    return collector.spans;
}

sw_device_kinds sw_device_kinds_of(const struct sw_node_usage *node, struct sw_arena *arena)
{
    sw_device_kinds kinds = {0};

    SW_EACH (device, node->devices) {
        sw_device_list *same = NULL;

        SW_EACH (kind, kinds)
            if (sw_streq(kind->items[0]->mig_profile, (*device)->mig_profile))
                same = kind;
        if (!same)
            same = SW_PUSH(arena, kinds);
        *SW_PUSH(arena, *same) = *device;
    }
    return kinds;
}

bool sw_devices_were_shared(const sw_device_list *devices)
{
    SW_EACH (device, *devices)
        if ((*device)->intervals.count > 0)
            return true;
    return false;
}
