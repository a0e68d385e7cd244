/* fit.h: does a pod fit a node, as kube-scheduler's own filters would judge it? Our rules are a
 * separate question, which policy/verdict.h answers. */
#pragma once

#include "shared/model/capacity.h"
#include "shared/model/selection.h"

/* What keeps a pod off a node. They are checked in this order. */
enum sw_obstacle {
    SW_OBSTACLE_NONE,
    SW_OBSTACLE_NO_RESOURCE,
    SW_OBSTACLE_SELECTORS,
    SW_OBSTACLE_TAINT,
    SW_OBSTACLE_TOO_SMALL, /* even with no other pod there */
    /* The rest are temporary. */
    SW_OBSTACLE_CORDON,
    SW_OBSTACLE_TEMPORARY_TAINT,
    SW_OBSTACLE_NO_DEVICE_PLUGIN,
    SW_OBSTACLE_FULL,
};

struct sw_fit {
    enum sw_obstacle obstacle;    /* the first that was found */
    const struct sw_taint *taint; /* if that is a taint */
};

/* `capacity` is what is free on the node now. With NULL, temporary obstacles are ignored, so the
 * answer is whether the pod could ever run there; the node may then be a pool without nodes. */
struct sw_fit sw_pod_fit(const struct sw_pod *pod, const struct sw_node_info *node,
                         const struct sw_node_capacity *capacity);

/* Does the anti-affinity of each pod allow the other on its node? Both must have a GPU part. */
bool sw_pods_may_share_node(const struct sw_pod *a, const struct sw_pod *b);

/* Has the GPU pod a term of anti-affinity that selects no GPU pod? That is then meant for other
 * pods, whose labels we do not keep. */
bool sw_pod_avoids_pods_without_gpus(const struct sw_cluster_state *cluster,
                                     const struct sw_pod *pod);

/* The part of SW_OBSTACLE_TOO_SMALL that does not depend on the pod's GPU request. */
bool sw_node_has_cpu_and_memory(const struct sw_node_info *node, const struct sw_pod *pod);
