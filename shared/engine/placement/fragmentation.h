/* fragmentation.h: how much of a node's free GPU the cluster's own pods cannot use. The measure is
 * that of Weng et al., "Beware of Fragmentation", USENIX ATC 2023. */
#pragma once

#include "shared/base/map.h"
#include "shared/model/capacity.h"

/* Pods that ask for the same resources, and can run on the same nodes. */
struct sw_pod_class {
    const struct sw_pod *example;
    size_t pods;
    double weight; /* the weights of all classes add up to 1 */
};

struct sw_pod_classes {
    const struct sw_cluster_state *cluster;
    int64_t now;
    SW_LIST(struct sw_pod_class) all;
    double cpu_milli_per_gpu; /* what the pods ask for together; 0 if there are none */
    struct sw_map eligible;   /* remembers sw_eligible_classes_of(), by node fingerprint */
};

/* It counts every GPU pod, whether running, pending or finished, and borrows from `cluster`. */
struct sw_pod_classes sw_pod_classes_of(const struct sw_cluster_state *cluster, int64_t now,
                                        struct sw_arena *arena);

/* The classes that can run on the capacity's node, and so on all nodes that are equivalent to it.
 */
const struct sw_eligible_classes *sw_eligible_classes_of(struct sw_pod_classes *classes,
                                                         const struct sw_node_capacity *capacity,
                                                         struct sw_arena *arena);

/* The GPU in `available` that a pod drawn at random from the classes could not use. `capacity`
 * gives the device groups, and must be of a node that `eligible` is for. */
double sw_fragmentation(const struct sw_eligible_classes *eligible,
                        const struct sw_node_capacity *capacity,
                        const struct sw_free_resources *available);
