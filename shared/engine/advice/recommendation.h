/* recommendation.h: how one node's GPUs should be sliced. recommend.h computes it. */
#pragma once

#include "shared/base/message.h"
#include "shared/engine/advice/mixed_layout.h"
#include "shared/engine/advice/server_memory.h"

enum sw_slicing {
    SW_SLICING_NO_ADVICE, /* `reason` says why */
    SW_SLICING_NONE,
    SW_SLICING_TIME,
    SW_SLICING_MIG,
};

/* The words of the API, such as "time-slicing". */
extern const char *const sw_slicing_names[];

/* A workload that would not get one of the layout's slices or replicas. */
struct sw_displaced {
    const struct sw_workload_profile *profile;
    const char *reason; /* to follow "it" */
    enum sw_displacement {
        SW_KEEPS_WHOLE_GPUS, /* on this node */
        SW_NEEDS_WHOLE_GPUS, /* on another node */
        SW_FINDS_NO_SLICE,   /* it would fit one, but there are too few */
    } displacement;
};

struct sw_recommendation {
    enum sw_slicing mode;
    const struct sw_mig_profile *mig_profile; /* for SW_SLICING_MIG */
    int64_t slices_per_gpu, total_slices;
    int64_t whole_gpus; /* under MIG, the GPUs to leave whole for displaced workloads */
    struct sw_message reason;
    bool in_place; /* the node is set up this way already */
    double gain, confidence;
    SW_LIST(struct sw_displaced) displaced;
    int64_t gpus_freed;     /* of those that the workloads hold today */
    double monthly_savings; /* if those GPUs are given up or put to other use */

    /* Another layout, for GPUs with MIG. It is empty if it is no better. */
    sw_gpu_layouts mixed;
    int64_t mixed_gpus_freed;
};

/* What a pod that is not displaced would run on. */
static inline struct sw_device_memory
sw_advised_device(const struct sw_recommendation *recommendation,
                  const struct sw_hardware *hardware)
{
    if (recommendation->mig_profile)
        return (struct sw_device_memory){(double)recommendation->mig_profile->memory_mib, 1};
    return (struct sw_device_memory){(double)hardware->gpu_mib, recommendation->slices_per_gpu};
}

/* `total_slices`, less those of the GPUs that stay whole. */
static inline int64_t sw_slices_advertised(const struct sw_recommendation *recommendation)
{
    return recommendation->total_slices -
           recommendation->whole_gpus * recommendation->slices_per_gpu;
}
