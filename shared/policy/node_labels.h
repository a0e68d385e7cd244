/* node_labels.h: the steering labels that each node should have now. They tell any scheduler the
 * temporary facts that the filter knows, so it neither picks a node that the binding guard would
 * refuse, nor preempts pods there.
 *
 * An autoscaler's new node has no such label. If every node had one, the autoscaler would add nodes
 * without end for a pod that can use none of them. So a temporary label is left off an autoscaled
 * node that has room, and the pod waits by having its binding refused. */
#pragma once

#include "shared/policy/policy_input.h"

/* Node objects are watched whole, so these keep them small. A waiting pod that gets no label still
 * has its binding refused. */
#define SW_MAX_CAP_LABELS 200
#define SW_MAX_CAP_LABELS_PER_NAMESPACE 16

/* A label for the pods that a cap holds back, with one such pod. */
struct sw_cap_label {
    const char *key;
    struct sw_policy_input input;

    /* The creation time of the newest of them that fits a node which the cap allows, or 0. */
    int64_t can_run_since;
};

/* It borrows the cluster state, and lives in the arena that it was made in. */
struct sw_node_labels {
    const struct sw_cluster_state *cluster;
    int64_t now;
    SW_LIST(struct sw_cap_label) caps;
    SW_LIST(struct sw_cap_label) rooms; /* for the pods that wait for a sw_room_label_key() */
};

struct sw_node_labels sw_node_labels_new(const struct sw_cluster_state *cluster, int64_t now,
                                         struct sw_arena *arena);

/* The node's steering labels, as they should be. */
sw_labels sw_node_labels_for(const struct sw_node_labels *labels, const struct sw_node_info *node,
                             struct sw_arena *arena);
