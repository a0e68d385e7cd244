/* selection.h: which nodes a pod's nodeSelector, node affinity and tolerations accept. The pod must
 * have a GPU part. */
#pragma once

#include "shared/model/node_info.h"
#include "shared/model/pod.h"

/* Do the pod's nodeSelector and required affinity accept the node? */
bool sw_pod_selects(const struct sw_pod *pod, const struct sw_node_info *node);

/* Do all of the term's requirements hold on the node? An empty term matches no node. */
bool sw_term_selects(const sw_selector_term *term, const struct sw_node_info *node);

/* Do they test the node's name, or a label that differs between otherwise equivalent nodes? */
bool sw_pod_selects_by_per_node_label(const struct sw_pod *pod, const struct sw_node_info *node);

/* Does its preferred node affinity? */
bool sw_pod_prefers_by_per_node_label(const struct sw_pod *pod, const struct sw_node_info *node);

/* The one node that every term of its required affinity names, as in a DaemonSet's pod, or NULL. */
const char *sw_pod_only_node(const struct sw_pod *pod);

/* The share of the pod's preferred node affinity, by weight, that the node meets; 1 if the pod has
 * none. */
double sw_pod_preference(const struct sw_pod *pod, const struct sw_node_info *node);

bool sw_pod_tolerates(const struct sw_pod *pod, const struct sw_taint *taint);

/* The sharing that the pod insists on for a resource, by that resource's name or by selectors. */
enum sw_sharing sw_pod_asks_sharing(const struct sw_pod *pod, const char *resource);

/* Do the pod's selectors accept only nodes with this label? */
bool sw_pod_requires_label(const struct sw_pod *pod, const char *key, const char *value);

/* Does its required affinity rule out every node that has this label, whatever the value? */
bool sw_pod_avoids_label(const struct sw_pod *pod, const char *key);

/* Does the pod choose nodes by nothing but zone, OS and architecture? */
bool sw_pod_is_unselective(const struct sw_pod *pod);

/* Is this the key of a zone, region, OS or architecture label? */
bool sw_label_is_generic(const char *key);
