/* manifest_pod.h: judges a pod or a template as its author wrote it, before the API server and the
 * controllers have added to it. `check` and the review of a workload share this. */
#pragma once

#include "shared/policy/verdict.h"

/* Returns a new pod with what the cluster will add: its RuntimeClass's node selector and
 * tolerations, a toleration for each GPU resource, Kueue's gate, and a DaemonSet's number of pods.
 * It is tied to its claims. `pod` must have a GPU part. */
SW_MUST_USE const struct sw_pod *sw_pod_as_created(const struct sw_cluster_state *cluster,
                                                   const struct sw_pod *pod, int64_t now);

/* Returns a new pod that stands for this many pods like it. They count against their namespace's
 * cap although they have no node. */
SW_MUST_USE const struct sw_pod *sw_pod_planned(const struct sw_pod *pod,
                                                struct sw_pod_count count);

/* The same as sw_verdict_admit(), but what the manifest leaves open gives a warning: a rolling
 * update that would break a rule, a toleration that the cluster may not add, and a cap that is full
 * only if Jobs run at the same time. */
SW_MUST_USE struct sw_verdict sw_verdict_manifest(const struct sw_policy_input *input);
