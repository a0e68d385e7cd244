/* kubectl_steps.h: the commands that a node's and a fleet's runbook share. */
#pragma once

#include "shared/model/disruption_budgets.h"
#include "shared/report/runbook/steps.h"

/* Every kind of pod that is placed on the node, by namespace and name. */
sw_pod_list sw_steps_pods_on(struct sw_step_writer *steps, const char *node);

/* In what follows, `nodes` holds at least one name, not quoted. */

/* A NULL value removes the label. */
void sw_steps_label(struct sw_step_writer *steps, sw_texts nodes, const char *key,
                    const char *value);

/* These set and remove the annotations that keep Karpenter and the cluster autoscaler from deleting
 * a node. `nodes` are words for the shell: names, or a selector. Some may be gone. */
void sw_steps_protect(struct sw_step_writer *steps, const char *nodes);
void sw_steps_unprotect(struct sw_step_writer *steps, const char *nodes);

/* The notes name each pod that would lose emptyDir data. Pods move, so the commands look again, and
 * fail before the drain until someone has agreed to lose the data of exactly those pods. */
void sw_steps_drain(struct sw_step_writer *steps, sw_texts nodes);

/* The same, where `names` are words for the shell, and the notes are about `pods`. */
void sw_steps_drain_pods(struct sw_step_writer *steps, const char *names, const sw_pod_list *pods);

/* A sentence on why the budget would refuse. */
const char *sw_blocking_budget_text(const struct sw_blocking_budget *blocking,
                                    struct sw_arena *arena);

/* Notes each PodDisruptionBudget that would refuse to evict one of the pods. A drain does this. */
void sw_steps_name_budgets(struct sw_step_writer *steps, const sw_pod_list *pods);

/* Sets the nodes' MIG layout, and waits until the MIG manager has built it. */
void sw_steps_set_mig_layout(struct sw_step_writer *steps, sw_texts nodes, const char *layout);

void sw_steps_wait_for_resource(struct sw_step_writer *steps, sw_texts nodes, const char *resource,
                                int64_t count);

/* Sets the variable that SW_KUBECTL_OPERATOR reads. */
void sw_steps_set_operator_namespace(struct sw_step_writer *steps);
#define SW_KUBECTL_OPERATOR "kubectl -n \"$GPU_OPERATOR_NAMESPACE\""

/* The operator's pods read mounted ConfigMaps, which a kubelet refreshes late, and do not try again
 * after a label has named an entry that they lack. `apps` is one of the next two. */
void sw_steps_restart_operator_pods(struct sw_step_writer *steps, sw_texts nodes, const char *apps);
#define SW_APPS_MIG "nvidia-mig-manager"
#define SW_APPS_PLUGIN "nvidia-device-plugin-daemonset,gpu-feature-discovery"

/* NVIDIA's ClusterPolicy, as two words for kubectl. Kyverno has a kind of the same name. */
const char *sw_steps_cluster_policy(const struct sw_step_writer *steps);
