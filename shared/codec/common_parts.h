/* common_parts.h: the parts of a GPU pod that are the same in all of a workload's pods, and often
 * in many workloads. They are a third of such a pod, so the cache keeps each once (intern.h). */
#pragma once

#include "shared/model/pod.h"

/* Call it once the pod is decoded. Returns true if the tolerations, the node selector and all that
 * sw_containers_decode() has set no longer point into the arena that they were decoded in. */
bool sw_intern_common_parts(struct sw_gpu_spec *gpu);
