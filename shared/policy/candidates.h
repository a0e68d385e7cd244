/* candidates.h: the hosts where a pod could ever land. */
#pragma once

#include "shared/model/cluster_state.h"

/* `count` hosts that no rule can tell apart, from `hosts[0]` on. */
struct sw_candidate {
    const struct sw_node_info *const *nodes;
    size_t count;
};
typedef SW_LIST(struct sw_candidate) sw_candidates;

/* The hosts that offer the pod's GPU resources and that its selectors and tolerations allow,
 * without those too small to hold it, unless that leaves none. With nodeName set, that node. */
sw_candidates sw_candidates_find(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                 struct sw_arena *arena);

/* The same, whatever their taints and their size. */
sw_candidates sw_candidates_selected(const struct sw_cluster_state *cluster,
                                     const struct sw_pod *pod, struct sw_arena *arena);

/* Do the pod's nodeSelector and required affinity accept the host? */
bool sw_pod_selects(const struct sw_pod *pod, const struct sw_node_info *node);

/* Do they test a name or a label that each host of this one's pool has its own of? */
bool sw_pod_selects_by_own_label(const struct sw_pod *pod, const struct sw_node_info *node);

/* The part of its preferred node affinity, by weight, that the host meets; 1 if it has none. */
double sw_pod_preference(const struct sw_pod *pod, const struct sw_node_info *node);
bool sw_pod_tolerates(const struct sw_pod *pod, const struct sw_taint *taint);
bool sw_pod_tolerates_all(const struct sw_pod *pod, const struct sw_node_info *node);
bool sw_node_has_room(const struct sw_node_info *node, const struct sw_pod *pod);

/* Why the scheduler's own filters would keep a pod off a node now, however much room it has. */
struct sw_obstacle {
    enum sw_obstacle_kind {
        SW_OBSTACLE_NONE,
        SW_OBSTACLE_SELECTORS,
        SW_OBSTACLE_TAINT,
        SW_OBSTACLE_CORDON,
        SW_OBSTACLE_TEMPORARY_TAINT,
        SW_OBSTACLE_NO_DEVICE_PLUGIN,
    } kind;
    const struct sw_taint *taint;
};

/* The host must have a node. */
struct sw_obstacle sw_pod_obstacle(const struct sw_pod *pod, const struct sw_node_info *node);

/* The sharing that the pod's own request or selectors insist on for a resource. */
enum sw_sharing sw_pod_asks_sharing(const struct sw_pod *pod, const char *resource);

/* Do its selectors accept only nodes with this label? */
bool sw_pod_requires_label(const struct sw_pod *pod, const char *key, const char *value);

/* Does it choose nodes by nothing but zone, OS and architecture? */
bool sw_pod_is_unselective(const struct sw_pod *pod);

/* Is this the key of a zone, region, OS or architecture label? */
bool sw_label_is_generic(const char *key);
