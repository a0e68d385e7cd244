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
