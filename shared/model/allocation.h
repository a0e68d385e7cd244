/* allocation.h: which GPUs a pod holds, or would hold, on a node, and how much of each.
 *
 * Everywhere here, `node` may be NULL for a node that is not known. */
#pragma once

#include "shared/model/node_info.h"
#include "shared/model/pod.h"

/* What a pod takes of one resource. */
struct sw_allocation {
    const struct sw_gpu_resource *resource; /* among the node's; NULL if it has none that serves */
    int64_t units;                          /* whole GPUs, MIG slices or GPU replicas */
    double fraction; /* of each unit: not 1 if the pod asks for part of a device; NaN if unknown */

    /* These are for DRA devices, and are zero for others. */
    const struct sw_node_device *device;    /* the first that the pod holds, or could get */
    struct sw_device_query query;           /* what that meets */
    const struct sw_claim_use *allocated;   /* the claim that holds the devices, if one does yet */
    const struct sw_claim_request *request; /* its request for them; NULL for all of its requests */
};

/* The number of GPU resources that the pod takes, and of its claims' requests for GPUs. */
size_t sw_allocation_count(const struct sw_pod *pod);
struct sw_allocation sw_allocation_of(const struct sw_pod *pod, const struct sw_node_info *node,
                                      size_t index);

/* Is this one of the allocated claim's results that the allocation stands for? */
static inline bool sw_allocation_covers(const struct sw_allocation *allocation,
                                        const struct sw_claim_result *result)
{
    return !allocation->request || result->request == allocation->request;
}

/* Could other pods be given the same devices? Pods that name one claim are not considered. */
bool sw_allocation_shares(const struct sw_allocation *allocation);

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
