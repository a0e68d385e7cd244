#include "shared/engine/usage/ended_pods.h"

struct shared_resource {
    const char *mig_profile;
    double replicas; /* 0 if unknown */
};

/* Without a record of sliceward's, the node counts as it is now, unless its capacity has changed.
 * `name` is in kube-state-metrics' spelling. */
static struct shared_resource resource_at(const struct sw_node_usage *node, const char *name,
                                          int64_t step, struct sw_arena *scratch)
{
    struct shared_resource found = {"", 0};
    double capacity = NAN;

    SW_EACH (record, node->records) {
        if (step < record->first_step || step > record->last_step ||
            !sw_streq(
                sw_metric_spelling(sw_labels_first(&record->labels, SW_TEXTS("resource")), scratch),
                name))
            continue;
        if (record->fact == SW_FACT_REPLICAS)
            found = (struct shared_resource){
                sw_labels_first(&record->labels, SW_TEXTS("mig_profile")), record->value};
        else
            capacity = record->value;
    }
    if (found.replicas > 0 || !node->info)
        return found;
    SW_EACH (resource, node->info->resources)
        if (sw_is_surely_shared(resource->sharing) &&
            sw_streq(sw_metric_spelling(resource->name, scratch), name) &&
            (isnan(capacity) || capacity == (double)resource->count))
            found = (struct shared_resource){resource->mig_profile, (double)resource->replicas};
    return found;
}

bool sw_ended_run_shared(const struct sw_node_usage *node, const struct sw_pod_run *run,
                         struct sw_allocation_total *held)
{
    const sw_amounts *requests = run->pod ? &run->pod->gpu->demand : &run->record->requests;
    if (run->to == INT64_MAX || run->to - run->from < SW_STEP_SECONDS || requests->count != 1)
        return false;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_amount *request = &requests->items[0];
    const struct shared_resource resource = resource_at(
        node, sw_metric_spelling(request->resource, &scratch), sw_step_of(run->to) - 1, &scratch);
    if (resource.replicas <= 1)
        return false;

    double device_share = 1;
    SW_EACH (device, node->devices)
        if (sw_streq((*device)->mig_profile, resource.mig_profile))
            device_share = (*device)->gpu_share;
    *held = (struct sw_allocation_total){request->count,
                                         (double)request->count * device_share / resource.replicas,
                                         resource.mig_profile, .shares = true};
    return true;
}
