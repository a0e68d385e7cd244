#include "shared/model/gpu_operator.h"

/* The operator follows one ClusterPolicy and ignores any later one. */
static const struct sw_cluster_policy *oldest_policy(const struct sw_cow_map *policies)
{
    const struct sw_cluster_policy *policy, *oldest = NULL;

    SW_COW_EACH (policy, policies)
        if (!oldest || policy->meta.created < oldest->meta.created ||
            (policy->meta.created == oldest->meta.created &&
             strcmp(policy->meta.name, oldest->meta.name) < 0))
            oldest = policy;
    return oldest;
}

/* A policy that the operator has not seen yet gives no namespace. The name must then be unique. */
static const struct sw_plugin_config *find_config_map(const struct sw_cow_map *config_maps,
                                                      const char *namespace, const char *name)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_plugin_config *config, *found = NULL;

    if (sw_is_set(namespace))
        return sw_cow_map_get(config_maps, sw_arena_printf(&scratch, "%s/%s", namespace, name));
    SW_COW_EACH (config, config_maps) {
        if (!sw_streq(config->meta.name, name))
            continue;
        if (found)
            return NULL;
        found = config;
    }
    return found;
}

struct sw_gpu_operator sw_gpu_operator_find(const struct sw_cow_map *cluster_policies,
                                            const struct sw_cow_map *config_maps)
{
    const struct sw_cluster_policy *policy = oldest_policy(cluster_policies);

    if (!policy)
        return (struct sw_gpu_operator){0};

    const char *layouts =
        sw_is_set(policy->mig_config_map) ? policy->mig_config_map : "default-mig-parted-config";
    return (struct sw_gpu_operator){
        .policy = policy,
        .plugin_configs =
            find_config_map(config_maps, policy->namespace, policy->plugin_config_map),
        .mig_configs = find_config_map(config_maps, policy->namespace, layouts),
    };
}

uint64_t sw_gpu_operator_digest(const struct sw_gpu_operator *gpu_operator)
{
    uint64_t digest = gpu_operator->policy ? gpu_operator->policy->digest : 0;

    digest =
        digest * 31 + (gpu_operator->plugin_configs ? gpu_operator->plugin_configs->digest : 0);
    return digest * 31 + (gpu_operator->mig_configs ? gpu_operator->mig_configs->digest : 0);
}

struct sw_gpu_operator sw_gpu_operator_ref(const struct sw_gpu_operator *gpu_operator)
{
    return (struct sw_gpu_operator){sw_ref(gpu_operator->policy),
                                    sw_ref(gpu_operator->plugin_configs),
                                    sw_ref(gpu_operator->mig_configs)};
}

void sw_gpu_operator_unref(const struct sw_gpu_operator *gpu_operator)
{
    sw_unref(gpu_operator->policy);
    sw_unref(gpu_operator->plugin_configs);
    sw_unref(gpu_operator->mig_configs);
}

int64_t sw_plugin_key_replicas(const struct sw_plugin_key *key, const char *resource)
{
    size_t length = sw_unshared_length(resource);

    if (key)
        SW_EACH (shared, key->replicas)
            if (shared->count > 1 && strncmp(shared->resource, resource, length) == 0 &&
                shared->resource[length] == '\0')
                return shared->count;
    return 0;
}

const struct sw_plugin_key *sw_plugin_key_find(const struct sw_plugin_config *config,
                                               const char *name)
{
    if (config)
        SW_EACH (key, config->keys)
            if (sw_streq(key->name, name))
                return key;
    return NULL;
}

static const struct sw_mig_config *find_layout(const struct sw_plugin_config *config,
                                               const char *name)
{
    if (config)
        SW_EACH (layout, config->layouts)
            if (sw_streq(layout->name, name))
                return layout;
    return NULL;
}

bool sw_labels_turn_plugin_off(const sw_labels *labels)
{
    return sw_labels_has(labels, "nvidia.com/gpu.deploy.device-plugin", "false") ||
           sw_labels_has(labels, "nvidia.com/gpu.deploy.operands", "false");
}

struct sw_node_config sw_node_config_of(const struct sw_gpu_operator *gpu_operator,
                                        const sw_labels *labels)
{
    const struct sw_cluster_policy *policy = gpu_operator->policy;
    struct sw_node_config config = {
        .key_name = sw_labels_first(labels, SW_TEXTS(SW_LABEL_PLUGIN_CONFIG)),
        .layout_name = sw_labels_first(labels, SW_TEXTS(SW_LABEL_MIG_CONFIG)),
        .mig_strategy = sw_labels_first(labels, SW_TEXTS("nvidia.com/mig.strategy")),
    };

    if (!policy)
        return config;
    config.runs_plugin = policy->deploys_plugin && !sw_labels_turn_plugin_off(labels);

    /* With neither a label nor a default, the operator gives the plugin an empty config. */
    if (!sw_is_set(config.key_name) && sw_is_set(policy->plugin_config_map)) {
        config.key_name = policy->default_key;
        config.is_default_key = sw_is_set(policy->default_key);
    }
    if (!sw_is_set(config.layout_name))
        config.layout_name = policy->default_layout;
    config.key = sw_plugin_key_find(gpu_operator->plugin_configs, config.key_name);
    config.layout = find_layout(gpu_operator->mig_configs, config.layout_name);

    if (config.key && config.key->mig_strategy)
        config.mig_strategy = config.key->mig_strategy;
    else if (sw_is_set(policy->mig_strategy))
        config.mig_strategy = policy->mig_strategy;
    return config;
}
