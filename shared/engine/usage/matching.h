/* matching.h: finds the likeliest device of each pod that the exporter does not name.
 *
 * A device's load and memory are the sums of its pods'. So the pods are moved among the devices
 * until what they are expected to use matches the last hour's measurements best. Pods start and end
 * at different steps, which tells apart those that use much the same. The result is a guess, and
 * only scores rest on it. */
#pragma once

#include "shared/engine/usage/node_usage.h"

#define SW_MATCHED_STEPS SW_STEPS_PER_HOUR

struct sw_matched_pod {
    struct sw_steps steps;
    struct sw_sample use; /* in per cent of the device, and in MiB; NaN if unknown */
    bool is_located;      /* so `device` is given, and stays */
    size_t device;        /* an index */
};

/* Sets the `device` of each pod that is not located. `pods` are in the order of their starts, and
 * `devices` are all of one kind. */
void sw_match_pods(struct sw_matched_pod *pods, size_t count, const sw_device_list *devices,
                   int64_t last_step);
