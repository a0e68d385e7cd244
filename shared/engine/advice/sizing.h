/* sizing.h: does a workload fit a device? Suggestions, recommendations and plans all ask here. */
#pragma once

#include "shared/engine/usage/workload_profile.h"

/* A whole GPU, a MIG slice, or one of the replicas of either. */
struct sw_device_size {
    const struct sw_gpu_model *model; /* NULL if it is not in the catalogue */
    double gpu_mib;
    const struct sw_mig_profile *mig_profile; /* NULL for a whole GPU */
    int64_t replicas;                         /* 1 unless it is shared */
};

/* What one unit of the node's resource is. */
struct sw_device_size sw_device_size_of(const struct sw_node_info *node,
                                        const struct sw_gpu_resource *resource);

/* What a workload's busiest pod needs. NaN stands for unknown. */
struct sw_device_need {
    const struct sw_gpu_model *model; /* on which the load was measured; may be NULL */
    double load;                      /* in per cent of a whole GPU, during its busy spells */
    double gpu_share;                 /* that it can use today: 1 unless it has a slice */
    double memory_mib;
    bool is_production;
    bool is_bound; /* it shares GPUs, and its busiest pod may need much less than this */
};

/* Where its own part of a shared GPU is not known, this is all that the GPU did. */
struct sw_device_need sw_device_need_of(const struct sw_engine_settings *settings,
                                        const struct sw_workload_profile *profile);

bool sw_fits_device(const struct sw_engine_settings *settings, const struct sw_device_need *need,
                    const struct sw_device_size *device);

/* The share of today's speed that the workload should keep at its p95 load, up to 1. docs/advice.md
 * has the formula. The device need not fit. */
double sw_speed_on_device(const struct sw_device_need *need, const struct sw_device_size *device);

/* A speed is stated in whole per cent, rounded down, and followed by these words. */
double sw_speed_percent(double speed);
#define SW_OF_ITS_SPEED " of its speed at its p95 load, and may keep less at rarer peaks"
