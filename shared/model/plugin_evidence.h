/* plugin_evidence.h: what the device plugin's config says about the sharing of a live node.
 *
 * The config runs ahead of the node. The plugin restarts some time after the node's label changes,
 * and not at all when the ConfigMap is edited. So a config that shares counts at once, and one that
 * does not share counts only when no earlier config can explain what the node offers. */
#pragma once

#include "shared/model/gpu_operator.h"

/* A zeroed one says nothing. */
struct sw_plugin_evidence {
    /* The node's config if that shares anything, or else an earlier one that may still be loaded.
     */
    const struct sw_plugin_key *sharing_key;
    bool is_earlier;

    const struct sw_plugin_config
        *configs;       /* the ConfigMap that the key is from, or the current one */
    bool is_known;      /* the node's current config has been read */
    bool is_unreadable; /* it cannot be understood, or the ConfigMap lacks it */
};

/* `earlier` is the node's last evidence if it still offers the same resources, and else NULL. */
struct sw_plugin_evidence sw_plugin_evidence_of(const struct sw_gpu_operator *gpu_operator,
                                                const sw_labels *labels,
                                                const struct sw_plugin_evidence *earlier);
void sw_plugin_evidence_done(const struct sw_plugin_evidence *evidence);

/* For both of these, the node advertises `advertised` of the resource, and its labels count
 * `devices` behind it, or 0 if they do not say. The first returns the config that shares the
 * resource, or NULL. The second says whether each advertised unit is a device of its own. */
const struct sw_plugin_key *
sw_plugin_evidence_sharing_key(const struct sw_plugin_evidence *evidence, const char *resource,
                               int64_t devices, int64_t advertised);
bool sw_plugin_evidence_shows_whole(const struct sw_plugin_evidence *evidence, const char *resource,
                                    int64_t devices, int64_t advertised);
