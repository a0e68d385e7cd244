/* fragmentation.h: how much of a node's free GPU the cluster's own pods cannot use. The measure is
 * that of Weng et al., "Beware of Fragmentation", USENIX ATC 2023. */
#pragma once

#include "shared/base/map.h"
#include "shared/model/capacity.h"

/* Pods that ask for the same resources, and can run on the same nodes. */
struct sw_pod_class {
    const struct sw_pod *example;
    size_t pods;
    double usable_gpu; /* how much of the cluster's free GPU they can use */
    double weight;     /* the weights of all classes add up to 1 */
};

struct sw_pod_classes {
    const struct sw_cluster_state *cluster;
    int64_t now;
    SW_LIST(struct sw_pod_class) all;
    double cpu_milli_per_gpu; /* what the pods ask for together; 0 if there are none */
    double free_gpu;          /* on all nodes */
    struct sw_map eligible;   /* remembers sw_pod_classes_add_node(), by node fingerprint */
};

/* It counts every GPU pod, whether running, pending or finished, and borrows from `cluster`. */
struct sw_pod_classes sw_pod_classes_of(const struct sw_cluster_state *cluster, int64_t now,
                                        struct sw_arena *arena);

/* Counts what each class can use of a node. Returns the classes that can run on it, and so on all
 * nodes that are equivalent to it. */
const struct sw_eligible_classes *sw_pod_classes_add_node(struct sw_pod_classes *classes,
                                                          const struct sw_node_capacity *capacity,
                                                          struct sw_arena *arena);

/* Call it after the last node, and before sw_fragmentation(). A class weighs more the more pods it
 * has, and the less of the cluster's free GPU it can use. That puts a price on whatever is scarce:
 * a GPU model that some pods name, an empty node, or a GPU with much CPU beside it. */
void sw_pod_classes_weigh(struct sw_pod_classes *classes);

/* The GPU in `available` that the classes could not use, as a mean by their weights. `capacity`
 * gives the device groups, and must be of a node that `eligible` is for. */
double sw_fragmentation(const struct sw_eligible_classes *eligible,
                        const struct sw_node_capacity *capacity,
                        const struct sw_free_resources *available);
