/* allocation.h: which GPUs a pod holds, or would hold, on a node, and how much of each.
 *
 * Everywhere here, `node` may be NULL for a node that is not known. */
#pragma once

#include "shared/model/node_info.h"
#include "shared/model/pod.h"

/* What a pod takes of one resource. */
struct sw_allocation {
    const struct sw_gpu_resource *resource; /* NULL if the node does not advertise it */
    int64_t units;                          /* whole GPUs, MIG slices or GPU replicas */
    double fraction; /* of each unit: below 1 under a fractional scheduler, and NaN if unknown */
};

/* The number of GPU resources that the pod takes. It is 0 for a pod that has only DRA claims. */
size_t sw_allocation_count(const struct sw_pod *pod);
struct sw_allocation sw_allocation_of(const struct sw_pod *pod, const struct sw_node_info *node,
                                      size_t index);

/* A pod's allocations, added up. */
struct sw_allocation_total {
    int64_t units;           /* as in an allocation; a fraction of a GPU counts as one */
    double physical_gpus;    /* what those amount to; NaN if unknown */
    const char *mig_profile; /* empty unless they are slices */
    bool shares;             /* other pods may use the same GPUs */
};

struct sw_allocation_total sw_allocation_total(const struct sw_pod *pod,
                                               const struct sw_node_info *node);

/* The pod's first request for what may be less than a whole GPU, or NULL. An amount of memory is
 * known to be a whole GPU only where HAMi or Volcano has registered GPUs that are no larger. */
const struct sw_fraction *sw_pod_fraction(const struct sw_pod *pod,
                                          const struct sw_node_info *node);
