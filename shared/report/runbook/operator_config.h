/* operator_config.h: writes the config files of NVIDIA's MIG manager and device plugin. */
#pragma once

#include "shared/base/buf.h"
#include "shared/engine/planner/node_plan.h"

#define SW_MIG_CONFIGMAP "sliceward-mig-layouts"
#define SW_PLUGIN_CONFIGMAP "sliceward-device-plugin"

/* A custom ConfigMap replaces the stock layouts, so this one also has those that the cluster's
 * nodes use. It stores the names of any that it cannot write out in `unknown`. */
void sw_mig_configmap_write(struct sw_buf *out, const sw_mig_layouts *layouts,
                            const struct sw_cluster_state *cluster, sw_texts *unknown,
                            struct sw_arena *arena);

/* What a key of the device plugin's ConfigMap sets. One replica stands for whole GPUs. */
struct sw_plugin_sharing {
    int64_t replicas;
    bool renamed, uses_mps;
};

/* Each name spells out all of its settings, so an existing entry of that name is the same. */
const char *sw_mig_layout_name(const struct sw_mig_layout *layout, struct sw_arena *arena);
const char *sw_plugin_key_name(struct sw_plugin_sharing sharing, struct sw_arena *arena);

/* Writes a merge patch that adds the key to an existing ConfigMap. */
void sw_plugin_patch_write(struct sw_buf *out, struct sw_plugin_sharing sharing,
                           struct sw_arena *arena);

/* Writes a ConfigMap for a cluster that has none. It also gets a default key, because the only key
 * of a ConfigMap could apply to every node. */
void sw_plugin_configmap_write(struct sw_buf *out, struct sw_plugin_sharing sharing,
                               struct sw_arena *arena);
