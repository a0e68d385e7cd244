/* usage_estimate.h: what a pod is expected to use of one GPU. */
#pragma once

#include "shared/model/pod.h"

#define SW_HINT_UTILIZATION SW_PREFIX "expected-gpu-utilization"
#define SW_HINT_MEMORY SW_PREFIX "expected-gpu-memory"

enum sw_evidence {
    SW_FROM_DEFAULT,
    SW_FROM_HINT,
    SW_FROM_HISTORY,
};

struct sw_usage_estimate {
    double load;       /* in per cent of a whole card */
    double memory_mib; /* NaN by default, which stands for the share of the device that it holds */
    enum sw_evidence load_from, memory_from;
};

struct sw_advice;
struct sw_workload_profile;

/* From its workload's history, else its hints, else the default. `advice` may be NULL. */
struct sw_usage_estimate sw_estimate_pod(const struct sw_advice *advice, const struct sw_pod *pod);

/* The same for a pod that is gone, and so has no hints. */
struct sw_usage_estimate sw_estimate_workload(const struct sw_workload_profile *profile);

/* The key of a hint that the pod has and that cannot be read, or NULL. */
const char *sw_unreadable_hint(const struct sw_pod *pod);

/* "default", "hint" or "history". */
const char *sw_evidence_name(enum sw_evidence evidence);
