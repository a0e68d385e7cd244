#include "shared/engine/usage/usage_estimate.h"

#include <stdio.h>

#include "shared/base/buf.h"
#include "shared/engine/advice/advice.h"
#include "shared/engine/usage/join.h"
#include "shared/model/quantity.h"

/* Two unknown pods fill a card. */
#define DEFAULT_LOAD 50.0

/* A pod's first minutes, while it loads its model, say little. */
enum {
    LEAST_STEPS = 3
};

const char *sw_evidence_name(enum sw_evidence evidence)
{
    static const char *const names[] = {"default", "hint", "history"};

    return names[evidence];
}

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

struct sw_usage_estimate sw_estimate_workload(const struct sw_workload_profile *profile)
{
    struct sw_usage_estimate estimate = {DEFAULT_LOAD, NAN, SW_FROM_DEFAULT, SW_FROM_DEFAULT};

    if (profile && profile->best_load.samples >= LEAST_STEPS) {
        estimate.load = profile->best_load.p95;
        estimate.load_from = SW_FROM_HISTORY;
    }
    if (profile && profile->best_memory_mib.samples >= LEAST_STEPS) {
        estimate.memory_mib = profile->best_memory_mib.peak;
        estimate.memory_from = SW_FROM_HISTORY;
    }
    return estimate;
}

struct sw_usage_estimate sw_estimate_pod(const struct sw_advice *advice, const struct sw_pod *pod)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_usage_estimate estimate = sw_estimate_workload(
        advice ? sw_map_get(&advice->profiles_by_key,
                            sw_workload_key(&scratch, pod->meta.namespace, pod->gpu->workload))
               : NULL);
    double load = hinted_load(pod), memory_mib = hinted_memory_mib(pod);

    if (estimate.load_from == SW_FROM_DEFAULT && !isnan(load)) {
        estimate.load = load;
        estimate.load_from = SW_FROM_HINT;
    }
    if (estimate.memory_from == SW_FROM_DEFAULT && !isnan(memory_mib)) {
        estimate.memory_mib = memory_mib;
        estimate.memory_from = SW_FROM_HINT;
    }
    return estimate;
}
