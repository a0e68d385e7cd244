#include "shared/engine/advice/server_memory.h"

/* The rest of a pod's share is left for its CUDA context, which the fraction does not cover. */
#define USABLE_PART 0.9

#define SIZE_TOLERANCE 0.03

double sw_server_fraction_on(const struct sw_workload_profile *profile,
                             struct sw_device_memory device)
{
    if (!profile->reserved_memory)
        return NAN;

    /* Without a hint it should keep what it reserves today. DCGM and the catalogue differ a little
     * over a device's size, which must not look like a loss. */
    double present = profile->reserved_memory->fraction;
    double today_mib = fmin(profile->expected_memory_mib.peak,
                            present * profile->memory_total_mib * (1 - SIZE_TOLERANCE));
    double needed_mib = isnan(profile->hinted_memory_mib) ? today_mib : profile->hinted_memory_mib;
    double least = needed_mib / device.mib, most = 1 / (double)device.replicas;

    if (present >= least && present <= most)
        return NAN;

    /* Two decimals are easier to read, where they stay within both bounds. */
    double rounded = floor(most * USABLE_PART * 100 + 1e-9) / 100;
    return rounded >= least ? rounded : floor(most * 1000) / 1000;
}
