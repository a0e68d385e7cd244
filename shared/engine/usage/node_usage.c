#include "shared/engine/usage/node_usage.h"

struct sw_sample sw_series_list_at(const sw_series_list *list, int64_t step)
{
    struct sw_sample merged = {NAN, NAN};

    SW_EACH (series, *list) {
        const struct sw_sample sample = sw_series_at(*series, step);

        merged.utilization = sw_larger(merged.utilization, sample.utilization);
        merged.memory_mib = sw_larger(merged.memory_mib, sample.memory_mib);
    }
    return merged;
}

int64_t sw_pod_steps_on_node(const struct sw_pod_usage *usage)
{
    int64_t count = 0;

    for (int64_t step = usage->steps.from; step <= usage->steps.to; step++) {
        if (step >= usage->start_step)
            return count + usage->steps.to - step + 1;

        bool is_there = false;
        SW_EACH (allocation, usage->allocations)
            is_there |= sw_steps_cover(allocation->steps, step);
        count += is_there;
    }
    return count;
}

/* With no series at all the exporter may be down, and a GPU that a pod holds may be busy unseen. */
double sw_unexported_free_gpus(const struct sw_node_usage *node, int64_t step, double measured_gpus)
{
    double gpus = node->info ? (double)node->info->hardware.gpus : 0, held = 0;

    if (node->exports_free_gpus || measured_gpus == 0 || measured_gpus >= gpus)
        return 0;
    SW_EACH (usage, node->pods)
        if (step >= (*usage)->start_step && step <= (*usage)->steps.to)
            held += sw_pod_physical_gpus(*usage);
    return fmax(gpus - fmax(measured_gpus, held), 0);
}

bool sw_device_is_sliced_at(const struct sw_node_usage *node, const struct sw_device *gpu,
                            int64_t step)
{
    if (!node->has_slices || sw_is_set(gpu->mig_profile))
        return false;
    SW_EACH (device, node->devices)
        if (sw_is_set((*device)->mig_profile) && sw_startswith((*device)->id, gpu->id) &&
            sw_sample_exists(sw_series_list_at(&(*device)->series, step)))
            return true;
    return false;
}
