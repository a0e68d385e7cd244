#include "shared/engine/usage/usage_estimate.h"

/* Two pods that nothing is known about fill a GPU. */
#define DEFAULT_LOAD 50.0

/* A pod's first minutes, while it loads its model, say little about its use. */
#define MIN_STEPS 3

const char *const sw_estimate_source_names[] = {"default", "hint", "history"};

static double or_else(double value, double fallback)
{
    return isnan(value) ? fallback : value;
}

struct sw_usage_estimate sw_estimate_usage(const struct sw_workload_profile *profile,
                                           const struct sw_pod *pod)
{
    struct sw_usage_estimate estimate = {.load = DEFAULT_LOAD, .memory_mib = NAN};
    double load = pod ? sw_hinted_load(pod) : NAN,
           memory_mib = pod ? sw_hinted_memory_mib(pod) : NAN;

    if (profile && profile->expected_load.samples >= MIN_STEPS) {
        estimate.load = or_else(profile->fitted_use.utilization, profile->expected_load.p95);
        estimate.load_from = SW_FROM_HISTORY;
        estimate.model = profile->typical_node ? profile->typical_node->hardware.model : NULL;
    } else if (!isnan(load)) {
        estimate.load = load;
        estimate.load_from = SW_FROM_HINT;
    }
    if (profile && profile->expected_memory_mib.samples >= MIN_STEPS) {
        estimate.memory_mib =
            or_else(profile->fitted_use.memory_mib, profile->expected_memory_mib.peak);
        estimate.memory_from = SW_FROM_HISTORY;
        estimate.memory_is_known = profile->own.method != SW_OWN_UNKNOWN;
    } else if (!isnan(memory_mib)) {
        estimate.memory_mib = memory_mib;
        estimate.memory_from = SW_FROM_HINT;
        estimate.memory_is_known = true;
    }
    return estimate;
}

double sw_estimated_load_on(const struct sw_usage_estimate *estimate,
                            const struct sw_node_info *node)
{
    double load = sw_load_on_model(estimate->load, estimate->model, node->hardware.model);

    return isnan(load) ? estimate->load : load;
}
