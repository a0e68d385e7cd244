#include "shared/engine/usage/hints.h"

#include <math.h>
#include <stdio.h>

#include "shared/base/buf.h"
#include "shared/model/quantity.h"

double sw_hinted_load(const struct sw_pod *pod)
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
double sw_hinted_memory_mib(const struct sw_pod *pod)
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
    if (sw_labels_get(&pod->gpu->annotations, SW_HINT_UTILIZATION) && isnan(sw_hinted_load(pod)))
        return SW_HINT_UTILIZATION;
    if (sw_labels_get(&pod->gpu->annotations, SW_HINT_MEMORY) && isnan(sw_hinted_memory_mib(pod)))
        return SW_HINT_MEMORY;
    return NULL;
}
