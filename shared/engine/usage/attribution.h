/* attribution.h: each pod's part of what DCGM measured. DCGM measures devices and not pods, so a
 * shared device's figures are split by the fit (fit.h), or evenly where that tells nothing. */
#pragma once

#include "shared/engine/usage/node_usage.h"

/* How a pod's own part is known. */
enum sw_own_method {
    SW_OWN_UNKNOWN, /* it is an even split */
    SW_OWN_DEDICATED,
    SW_OWN_PER_POD,
    SW_OWN_FIT,
    SW_OWN_METHOD_COUNT,
};

/* The words of the API, such as "per-pod". */
extern const char *const sw_own_method_names[SW_OWN_METHOD_COUNT];

/* One pod at one step. NaN stands for no data. */
struct sw_pod_sample {
    bool is_upper_bound;            /* `measured` includes other pods */
    struct sw_sample measured;      /* on a shared device, the whole device's figures */
    struct sw_sample own;           /* the pod's part; utilisation is in per cent of a whole GPU */
    const struct sw_device *device; /* one that was measured, if there is a utilisation */
    struct sw_sample at_most;       /* `own` with room for the fit's error, to size the pod by */
    enum sw_own_method method;
};

struct sw_pod_sample sw_pod_sample_at(const struct sw_pod_usage *usage, int64_t step);
