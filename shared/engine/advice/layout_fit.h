/* layout_fit.h: how a node's layout applies sizing.h. The layout goes by intensity, so it holds
 * most workloads only to their memory, and says how much they would slow. */
#pragma once

#include "shared/engine/advice/sizing.h"

/* Such a workload must pass the whole of sw_fits_device(). One that has a slice today has been
 * sized by its owner already. */
static inline bool sw_must_not_slow(const struct sw_workload_profile *profile)
{
    return profile->is_production || sw_is_set(profile->mig_profile);
}

/* For a workload that may slow, this can come from an even split of a shared GPU. */
double sw_layout_memory_need(const struct sw_engine_settings *settings,
                             const struct sw_workload_profile *profile);

bool sw_layout_holds(const struct sw_engine_settings *settings,
                     const struct sw_workload_profile *profile,
                     const struct sw_device_size *device);

/* The two halves of sw_fits_device(), each by itself. */
bool sw_memory_fits(const struct sw_engine_settings *settings, double memory_mib,
                    const struct sw_device_size *device);
bool sw_load_fits(const struct sw_engine_settings *settings,
                  const struct sw_workload_profile *profile, const struct sw_device_size *device);

static inline struct sw_device_size sw_slice_size(const struct sw_gpu_model *model,
                                                  const struct sw_mig_profile *slice)
{
    return (struct sw_device_size){model, (double)model->memory_mib, slice, 1};
}
