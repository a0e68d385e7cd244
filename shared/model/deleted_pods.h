/* deleted_pods.h: the pods that shared a GPU and were deleted in the last few hours, as the watch
 * saw them. dcgm-exporter names only one pod on a GPU, so without kube-state-metrics nothing else
 * tells that the others were there.
 *
 * Only a process that watches the cluster has any, and a restart loses them. So they serve scores
 * alone, and never advice or costs. */
#pragma once

#include "shared/base/cow_map.h"
#include "shared/base/time_text.h"
#include "shared/model/pod.h"

#define SW_DELETED_PODS_SECONDS (6 * SW_HOUR)

/* Reference-counted (refcount.h). */
struct sw_deleted_pod {
    const char *node, *namespace, *name;
    struct sw_workload workload;
    int64_t started, ended;
};

/* A zeroed one is empty. */
struct sw_deleted_pods {
    struct sw_cow_map *by_node; /* a reference */
    int64_t since;              /* the first that we saw, or the last that we forgot; else 0 */
};

/* Adds a GPU pod that ran on a node, and forgets old ones. */
void sw_deleted_pods_add(struct sw_deleted_pods *deleted, const struct sw_pod *pod, int64_t now);

/* A node that is gone is not scored. */
void sw_deleted_pods_forget_node(struct sw_deleted_pods *deleted, const char *node);

/* The time from which none of the node's is missing, or INT64_MAX if there is no such time. */
int64_t sw_deleted_pods_complete_since(const struct sw_deleted_pods *deleted, const char *node);
