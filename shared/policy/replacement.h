/* replacement.h: how applied workloads take the place of the pods that they have now.
 *
 * `check` judges its items one by one, but the cluster ends with all of them applied. So first each
 * workload gives up the GPU replicas that it will no longer need, and keeps the rest. An item is
 * then never denied for replicas that a later item frees, and never takes those that a later item
 * keeps. */
#pragma once

#include "shared/base/map.h"
#include "shared/policy/cap_tally.h"

/* The workloads of one input. A zeroed one is empty. */
struct sw_replacements {
    struct sw_arena arena;
    struct sw_map needs; /* by workload, the GPU replicas that its new pods could hold */
    struct sw_map pods;  /* by workload, an sw_texts of the keys of the pods that it has now */
};

void sw_replacements_done(struct sw_replacements *replacements);

/* Notes a template. A workload may have several. A bare pod is passed over. */
void sw_replacements_add(struct sw_replacements *replacements,
                         const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                         int64_t now);
void sw_replacements_add_without_gpus(struct sw_replacements *replacements, const char *namespace,
                                      struct sw_workload workload);

/* Removes from the state those of the workloads' pods that hold more than will be needed. Call it
 * once, after noting every template. */
void sw_replacements_release(struct sw_replacements *replacements,
                             const struct sw_cluster_state **cluster, int64_t now);

/* Removes from the state the pods that an admitted template replaces. `tally` is that state's. */
void sw_remove_replaced_pods(struct sw_replacements *replacements, struct sw_cap_tally *tally,
                             const struct sw_cluster_state **cluster, const struct sw_pod *pod);

/* Returns a new pod that stands for the admitted one while later items are judged. If its pods can
 * run on whole GPUs too, those for which the cap has no room will, and so they do not count. */
SW_MUST_USE const struct sw_pod *sw_pod_within_cap(const struct sw_policy_input *input);
