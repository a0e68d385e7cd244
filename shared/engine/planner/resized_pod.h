/* resized_pod.h: a pod as it would be after its workload has been moved to another device. */
#pragma once

#include "shared/engine/planner/pools.h"

struct sw_resized_pod {
    const struct sw_pod *pod;
    bool changes_affinity;
};

/* The pod asks for one unit of `resource`, selects `pool` and tolerates its GPU taints. It no
 * longer selects `home` or other hardware. What else it selects stays, and so does all that it
 * rules out. The result lives in `arena`, and borrows from `pod` and `pool`. */
struct sw_resized_pod sw_resize_pod(const struct sw_pod *pod, const struct sw_fleet_pool *home,
                                    const struct sw_fleet_pool *pool, const char *resource,
                                    struct sw_arena *arena);
