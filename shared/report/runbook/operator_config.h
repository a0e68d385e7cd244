/* operator_config.h: the configuration that NVIDIA's MIG manager and device plugin need for a plan.
 */
#pragma once

#include "shared/base/buf.h"
#include "shared/engine/planner/node_plan.h"

#define SW_LABEL_MIG_CONFIG "nvidia.com/mig.config"
#define SW_LABEL_PLUGIN_CONFIG "nvidia.com/device-plugin.config"
#define SW_MIG_CONFIGMAP "sliceward-mig-layouts"
#define SW_PLUGIN_CONFIGMAP "sliceward-device-plugin"

/* A custom ConfigMap replaces the stock layouts, so this one also has those that the cluster's
 * nodes use. It stores the names of any that it cannot write out in `unknown`. */
void sw_plan_mig_configmap(struct sw_buf *out, const struct sw_mig_layout *plan,
                           const struct sw_cluster_state *cluster, sw_texts *unknown,
                           struct sw_arena *arena);

/* Both names say all that they stand for, so one that exists already means the same. */
const char *sw_plan_mig_name(const struct sw_mig_layout *plan, struct sw_arena *arena);
const char *sw_plan_plugin_key(int64_t replicas, bool renamed, struct sw_arena *arena);

/* A merge patch that adds the key for `replicas` to an existing ConfigMap. */
void sw_plan_plugin_patch(struct sw_buf *out, int64_t replicas, bool renamed,
                          struct sw_arena *arena);

/* For a cluster with none. A lone key could apply to every node, so it has a default as well. */
void sw_plan_plugin_configmap(struct sw_buf *out, int64_t replicas, bool renamed,
                              struct sw_arena *arena);
