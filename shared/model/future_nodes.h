/* future_nodes.h: what is known of the nodes that an autoscaler would add to a discovered pool. */
#pragma once

#include "shared/model/inventory.h"

struct sw_future_nodes {
    const void *owner; /* the reference-counted object that keeps the pool alive */
    size_t index;      /* tells it from the owner's other pools */

    sw_labels labels;                  /* those that every such node has */
    sw_selector_term requirements;     /* on those that may have one of several values */
    const char *const *cloud_prefixes; /* of those that the cloud adds, with any value */
    struct sw_inventory inventory;
};

/* Would the autoscaler add a node for a pod with this requirement, whose key is not in `labels`? It
 * knows nothing of the labels that a node gets after it has joined, such as NVIDIA's. */
bool sw_future_nodes_may_meet(const struct sw_future_nodes *future,
                              const struct sw_requirement *wanted);
