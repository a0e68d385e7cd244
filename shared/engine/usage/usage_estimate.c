#include "shared/engine/usage/usage_estimate.h"

#include <stdio.h>

#include "shared/base/buf.h"
#include "shared/model/quantity.h"

/* Two pods that nothing is known about fill a GPU. */
#define DEFAULT_LOAD 50.0

/* A pod's first minutes, while it loads its model, say little about its use. */
#define MIN_STEPS 3

const char *const sw_estimate_source_names[] = {"default", "hint", "history"};

/* Both give NaN for a hint that is absent or cannot be read. */
static double hinted_load(const struct sw_pod *pod)
{
    const char *text = sw_labels_get(&pod->gpu->annotations, SW_HINT_UTILIZATION);
    char number[32];
    double load;

    if (!text || strlen(text) >= sizeof number)
        return NAN;
    snprintf(number, sizeof number, "%.*s", (int)strlen(text) - sw_endswith(text, "%"), text);
    return sw_parse_double(number, &load) && load >= 0 && load <= 100 ? load : NAN;
}

/* A bare "8000" is 8 kB, which nobody means. */
static double hinted_memory_mib(const struct sw_pod *pod)
{
    const char *text = sw_labels_get(&pod->gpu->annotations, SW_HINT_MEMORY);
    struct sw_error ignored;
    int64_t bytes;

    return text && sw_quantity_parse(text, 1, &bytes, &ignored) && bytes >= (int64_t)SW_MIB
               ? (double)bytes / (double)SW_MIB
               : NAN;
}

const char *sw_unreadable_hint(const struct sw_pod *pod)
{
    if (sw_labels_get(&pod->gpu->annotations, SW_HINT_UTILIZATION) && isnan(hinted_load(pod)))
        return SW_HINT_UTILIZATION;
    if (sw_labels_get(&pod->gpu->annotations, SW_HINT_MEMORY) && isnan(hinted_memory_mib(pod)))
        return SW_HINT_MEMORY;
    return NULL;
}

struct sw_usage_estimate sw_estimate_usage(const struct sw_workload_profile *profile,
                                           const struct sw_pod *pod)
{
    struct sw_usage_estimate estimate = {DEFAULT_LOAD, NAN, SW_FROM_DEFAULT, SW_FROM_DEFAULT};
    double load = pod ? hinted_load(pod) : NAN, memory_mib = pod ? hinted_memory_mib(pod) : NAN;

    if (profile && profile->expected_load.samples >= MIN_STEPS) {
        estimate.load = profile->expected_load.p95;
        estimate.load_from = SW_FROM_HISTORY;
    } else if (!isnan(load)) {
        estimate.load = load;
        estimate.load_from = SW_FROM_HINT;
    }
    if (profile && profile->expected_memory_mib.samples >= MIN_STEPS) {
        estimate.memory_mib = profile->expected_memory_mib.peak;
        estimate.memory_from = SW_FROM_HISTORY;
    } else if (!isnan(memory_mib)) {
        estimate.memory_mib = memory_mib;
        estimate.memory_from = SW_FROM_HINT;
    }
    return estimate;
}
