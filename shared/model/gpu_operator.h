/* gpu_operator.h: what NVIDIA's GPU Operator is told to do with a node. Its ClusterPolicy names two
 * ConfigMaps, and the node's labels name a device plugin config in one and a MIG layout in the
 * other. */
#pragma once

#include "shared/base/cow_map.h"
#include "shared/model/objects.h"

#define SW_LABEL_PLUGIN_CONFIG "nvidia.com/device-plugin.config"
#define SW_LABEL_MIG_CONFIG "nvidia.com/mig.config"

/* One config of NVIDIA's device plugin. */
struct sw_plugin_key {
    const char *name;
    const char *problem; /* why it cannot be read, in which case the rest is zero; else NULL */
    enum sw_sharing sharing;
    sw_amounts replicas;      /* of each resource that it shares, under the name before renaming */
    int64_t gpu_replicas;     /* of nvidia.com/gpu; 0 if it does not share that */
    int64_t least_replicas;   /* among its resources */
    bool renames;             /* renameByDefault */
    bool fails_several;       /* failRequestsGreaterThanOne */
    const char *mig_strategy; /* NULL if it leaves that to the ClusterPolicy */
    const char *text; /* as written, even with a `problem`; NULL if it is from no ConfigMap */
};

/* What a MIG layout does with some of a node's GPUs. */
struct sw_mig_entry {
    int64_t gpus;      /* how many it lists; 0 for all */
    bool is_filtered;  /* it applies only to certain GPU models */
    sw_amounts slices; /* of each profile, on one GPU; empty if MIG is off */
};

/* One of the MIG manager's named layouts. */
struct sw_mig_config {
    const char *name;
    SW_LIST(struct sw_mig_entry) entries;
};

/* A ConfigMap, read as the device plugin and the MIG manager would read it. */
struct sw_plugin_config {
    struct sw_meta meta;
    uint64_t digest;    /* of all that we read, so that other changes cost nothing */
    bool is_for_plugin; /* one of its keys can only be a config of the device plugin */
    SW_LIST(struct sw_plugin_key) keys;
    SW_LIST(struct sw_mig_config) layouts;
};

/* Text that is not set is empty. */
struct sw_cluster_policy {
    struct sw_meta meta;
    uint64_t digest;
    const char *problem;   /* NULL if it was understood */
    const char *namespace; /* the operator's */
    bool deploys_plugin;
    const char *plugin_config_map, *default_key;
    const char *mig_config_map, *default_layout, *mig_strategy;
};

/* The objects in force. Each is borrowed, and NULL if it is absent. */
struct sw_gpu_operator {
    const struct sw_cluster_policy *policy;
    const struct sw_plugin_config *plugin_configs, *mig_configs;
};

struct sw_gpu_operator sw_gpu_operator_find(const struct sw_cow_map *cluster_policies,
                                            const struct sw_cow_map *config_maps);

/* Equal for two that configure every node in the same way. */
uint64_t sw_gpu_operator_digest(const struct sw_gpu_operator *gpu_operator);

/* These take and drop a reference to each of its objects. */
struct sw_gpu_operator sw_gpu_operator_ref(const struct sw_gpu_operator *gpu_operator);
void sw_gpu_operator_unref(const struct sw_gpu_operator *gpu_operator);

/* What a node, or a pool's future nodes, are configured with. */
struct sw_node_config {
    bool runs_plugin;                /* the operator's, without which the key has no effect */
    const char *key_name;            /* the label's, or else the default; empty for no config */
    bool is_default_key;             /* no label names it */
    const struct sw_plugin_key *key; /* NULL if there is no name, or no key of that name */

    const char *layout_name;            /* the label's, or else the default; empty for none */
    const struct sw_mig_config *layout; /* NULL unless the operator's ConfigMap has it */
    const char *mig_strategy;           /* "none", "single" or "mixed"; empty if unknown */
};

/* Do a node's labels tell the operator to run no device plugin there? */
bool sw_labels_turn_plugin_off(const sw_labels *labels);

/* The result borrows from both arguments. */
struct sw_node_config sw_node_config_of(const struct sw_gpu_operator *gpu_operator,
                                        const sw_labels *labels);

/* The replicas that the key makes of each device of a resource, whether that is renamed or not. It
 * is 0 if the key is NULL or does not share the resource. */
int64_t sw_plugin_key_replicas(const struct sw_plugin_key *key, const char *resource);

/* NULL if `config` is NULL or has no such key. */
const struct sw_plugin_key *sw_plugin_key_find(const struct sw_plugin_config *config,
                                               const char *name);
