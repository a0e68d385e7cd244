/* location.h: which device each pod was on, and when.
 *
 * A pod is on the GPUs that its DRA claims were given, and on the devices on which the exporter
 * names it. On a shared GPU the exporter names one pod at a time, and may never name the others. A
 * pod that it has not named since the pod started is equally likely to be on each device of the
 * kind that the pod asked for. */
#pragma once

#include "shared/engine/usage/node_usage.h"

/* Call it once all series are joined to the node. It completes each of the node's pods: what the
 * pod holds, for which steps, and its possible devices. It lists who shared each device. */
void sw_locate_pods(struct sw_node_usage *node, const struct sw_history *history,
                    struct sw_arena *arena);

/* Is the measured device with this id on the same GPU as the DRA device? */
static inline bool sw_device_id_is_of(const char *id, const struct sw_dra_device *device)
{
    const char *rest = sw_startswith(id, device->gpu_id);

    return rest && rest[0] == '/';
}

/* Is the pod known to have been on the device at that step? */
bool sw_pod_is_on(const struct sw_pod_usage *usage, const struct sw_device *device, int64_t step);

/* Might it have been on the device at any step? */
bool sw_pod_may_be_on(const struct sw_pod_usage *usage, const struct sw_device *device);

/* Does a series name the allocation's pod at that step? */
static inline bool sw_is_named_at(const struct sw_device_allocation *allocation, int64_t step)
{
    return sw_steps_cover(allocation->steps, step) &&
           sw_sample_exists(sw_series_list_at(&allocation->series, step));
}
