/* operator_config.h: writes the config files of NVIDIA's MIG manager and device plugin. Each JSON
 * object that is returned is a new reference. */
#pragma once

#include "shared/engine/planner/node_plan.h"
#include "shared/json/json.h"
#include "shared/model/plugin_keys.h"

#define SW_MIG_CONFIGMAP "sliceward-mig-layouts"
#define SW_MIG_FILE_KEY "config.yaml"
#define SW_NO_MIG "all-disabled"
#define SW_PLUGIN_CONFIGMAP "sliceward-device-plugin"
#define SW_WHOLE_GPUS ((struct sw_plugin_sharing){.replicas = 1})

/* The MIG manager's file, with no layout in its `mig-configs`. */
SW_MUST_USE struct json_object *sw_mig_file_new(void);

/* Adds GPUs `first` up to `end` to a layout, or all of them if `end` is 0. `slices` are by profile,
 * on each GPU. With none, the GPUs stay whole. */
void sw_mig_entry_add(struct json_object *layout, int64_t first, int64_t end, sw_amounts slices);

/* A custom file replaces the stock layouts, so this one also has those that the cluster's nodes
 * use. It stores the names of any that it cannot write out in `unknown`. */
SW_MUST_USE struct json_object *sw_mig_file_for(const sw_mig_layouts *layouts,
                                                const struct sw_cluster_state *cluster,
                                                sw_texts *unknown, struct sw_arena *arena);

SW_MUST_USE struct json_object *sw_mig_configmap_new(struct json_object *file,
                                                     struct sw_arena *arena);

/* A name spells out all of its settings, so an existing layout of that name is the same. */
const char *sw_mig_layout_name(const struct sw_mig_layout *layout, struct sw_arena *arena);

/* The content of one key of the device plugin's ConfigMap. */
const char *sw_plugin_config_text(struct sw_plugin_sharing sharing, struct sw_arena *arena);

/* A merge patch that adds `keys`, an object of such texts, to an existing ConfigMap. */
SW_MUST_USE struct json_object *sw_plugin_patch_new(struct json_object *keys);

/* A ConfigMap for a cluster that has none. It also gets a default key, because the only key of a
 * ConfigMap could apply to every node. */
SW_MUST_USE struct json_object *sw_plugin_configmap_new(struct json_object *keys,
                                                        struct sw_arena *arena);
