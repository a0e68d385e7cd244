/* hints.h: the annotations in which a pod's author says what it is expected to use. */
#pragma once

#include "shared/model/pod.h"

#define SW_HINT_UTILIZATION SW_PREFIX "expected-gpu-utilization"
#define SW_HINT_MEMORY SW_PREFIX "expected-gpu-memory"

/* Both give NaN for a hint that is absent or cannot be read. The pod must have a GPU part. */
double sw_hinted_load(const struct sw_pod *pod);
double sw_hinted_memory_mib(const struct sw_pod *pod);

/* The key of a hint that the pod has and that cannot be read, or NULL. */
const char *sw_unreadable_hint(const struct sw_pod *pod);
