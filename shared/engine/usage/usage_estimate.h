/* usage_estimate.h: what a pod is expected to use of one GPU. */
#pragma once

#include "shared/engine/usage/hints.h"
#include "shared/engine/usage/workload_profile.h"

enum sw_estimate_source {
    SW_FROM_DEFAULT,
    SW_FROM_HINT,
    SW_FROM_HISTORY,
};

/* "default", "hint" or "history". */
extern const char *const sw_estimate_source_names[];

struct sw_usage_estimate {
    double load;       /* in per cent of a whole GPU */
    double memory_mib; /* NaN by default, which means the share of the device that the pod holds */
    enum sw_estimate_source load_from, memory_from;
    const struct sw_gpu_model *model; /* that the load was measured on; NULL if there is none */
    bool memory_is_known; /* it is a hint or the workload's own peak, and not a rough split */
};

/* Each figure comes from the workload's history, else from the pod's hints, else from the default.
 * Either argument may be NULL. */
struct sw_usage_estimate sw_estimate_usage(const struct sw_workload_profile *profile,
                                           const struct sw_pod *pod);

/* The load in per cent of one of the node's GPUs. It is not scaled unless the speeds of both models
 * are known. */
double sw_estimated_load_on(const struct sw_usage_estimate *estimate,
                            const struct sw_node_info *node);
