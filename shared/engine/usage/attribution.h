/* attribution.h: each pod's part of what DCGM measured. DCGM measures devices and not pods, so a
 * shared device's figures are split evenly among the pods that were on it. */
#pragma once

#include "shared/engine/usage/node_usage.h"

/* One pod at one step. NaN stands for no data. */
struct sw_pod_sample {
    bool is_upper_bound;            /* `measured` includes other pods */
    struct sw_sample measured;      /* on a shared device, the whole device's figures */
    struct sw_sample own;           /* the pod's part; utilisation is in per cent of a whole GPU */
    const struct sw_device *device; /* one that was measured, if there is a utilisation */
};

struct sw_pod_sample sw_pod_sample_at(const struct sw_pod_usage *usage, int64_t step);
