/* recommendation.h: how one node's GPUs should be sliced. recommend.h computes it. */
#pragma once

#include "shared/base/message.h"
#include "shared/engine/advice/mixed_layout.h"
#include "shared/engine/advice/server_memory.h"

enum sw_slicing {
    SW_SLICING_NO_ADVICE, /* `reason` says why */
    SW_SLICING_NONE,
    SW_SLICING_TIME, /* GPU replicas, which `uses_mps` may make those of MPS */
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
    bool needs_room; /* it is on the node now, or is expected back */
};

/* Why a node should change. If several apply, the last counts. */
enum sw_benefit {
    SW_BENEFIT_NONE,
    SW_BENEFIT_FREES_GPUS,
    SW_BENEFIT_ENDS_OVERLOAD,
    SW_BENEFIT_ENDS_VIOLATION,
};

struct sw_recommendation {
    enum sw_slicing mode;
    const struct sw_mig_profile *mig_profile; /* for SW_SLICING_MIG */
    int64_t slices_per_gpu, total_slices;
    int64_t whole_gpus; /* under MIG, the GPUs to leave whole for displaced workloads */
    bool uses_mps;      /* the node has MPS today, and keeps it for its replicas */
    struct sw_message reason;
    bool in_place; /* the node is set up this way already */
    enum sw_benefit benefit;
    bool is_overruled;        /* what happens to the node is decided by its pool */
    bool suits_any_layout;    /* the node is as good as empty */
    bool rests_on_even_split; /* of a shared GPU's memory, which one pod may use most of */
    double gain, confidence;
    SW_LIST(struct sw_displaced) displaced;

    /* Of the GPUs that the workloads hold today. They are 0 unless a change is advised. */
    int64_t gpus_freed;
    double monthly_savings; /* if those GPUs are given up or put to other use */
    int64_t gpus_added;     /* that the workloads would hold beyond today's */

    /* Another layout, for GPUs with MIG. It is empty if it is no better. */
    sw_gpu_layouts mixed;
    int64_t mixed_gpus_freed;
};

static inline bool sw_change_is_advised(const struct sw_recommendation *recommendation)
{
    return recommendation->benefit != SW_BENEFIT_NONE && !recommendation->is_overruled;
}

/* What a pod that is not displaced would run on. */
static inline struct sw_device_size
sw_advised_device(const struct sw_recommendation *recommendation,
                  const struct sw_hardware *hardware)
{
    return (struct sw_device_size){
        hardware->model, (double)hardware->gpu_mib, recommendation->mig_profile,
        recommendation->mig_profile ? 1 : recommendation->slices_per_gpu};
}

static inline const char *sw_replica_mechanism(const struct sw_recommendation *recommendation)
{
    return recommendation->uses_mps ? "MPS" : "time-slicing";
}

/* NULL if the workload gets one of the layout's slices or replicas. */
const struct sw_displaced *sw_find_displaced(const struct sw_recommendation *recommendation,
                                             const struct sw_workload_profile *profile);

/* "whole GPUs", or "MIG with 2 x 3g.40gb on each GPU". */
const char *sw_layout_text(const struct sw_recommendation *layout, struct sw_arena *arena);

/* A sentence, such as "This frees 2 GPUs." There must be a benefit. */
const char *sw_benefit_text(enum sw_benefit benefit, int64_t gpus_freed, struct sw_arena *arena);

/* `total_slices`, less those of the GPUs that stay whole. */
static inline int64_t sw_slices_advertised(const struct sw_recommendation *recommendation)
{
    return recommendation->total_slices -
           recommendation->whole_gpus * recommendation->slices_per_gpu;
}
