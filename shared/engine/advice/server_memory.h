/* server_memory.h: what a server that reserves GPU memory must be set to on another device. Its
 * setting is a fraction of the device that it sees, so one that is right today can be wrong there.
 */
#pragma once

#include "shared/engine/advice/sizing.h"

/* A GPU or a MIG slice, and how many pods share its memory. */
struct sw_device_memory {
    double mib;
    int64_t replicas;
};

static inline struct sw_device_memory sw_device_memory_of(struct sw_device_size device)
{
    return (struct sw_device_memory){device.mig_profile ? (double)device.mig_profile->memory_mib
                                                        : device.gpu_mib,
                                     device.replicas};
}

/* The fraction to set, or NaN if the workload reserves nothing or its present one will do. The
 * device must hold the workload's memory need for each replica. */
double sw_server_fraction_on(const struct sw_workload_profile *profile,
                             struct sw_device_memory device);
