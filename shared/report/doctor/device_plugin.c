/* device_plugin.c: do the device plugin's config, the nodes' labels and their resources agree? */
#include "shared/report/doctor/doctor.h"

#define FEWER_REPLICAS "Use fewer replicas, or use MIG. `sliceward report nodes` shows what fits."

#define RELOAD \
    "Restart the device plugin and GPU feature discovery on them. Neither watches the ConfigMap."

enum {
    MAX_SENSIBLE_REPLICAS = 4
};

struct configs {
    struct sw_gpu_operator gpu_operator;
    SW_LIST(const struct sw_plugin_config *) in_use; /* the ConfigMaps that may be */
};

/* Unless the operator runs the plugin, any ConfigMap that looks like the plugin's may be in use. */
static bool may_be_in_use(const struct sw_gpu_operator *gpu_operator,
                          const struct sw_plugin_config *config)
{
    return gpu_operator->policy && gpu_operator->policy->deploys_plugin
               ? config == gpu_operator->plugin_configs
               : config->is_for_plugin;
}

static bool is_refused(const struct sw_plugin_key *key)
{
    return key->sharing != SW_SHARING_NONE && key->least_replicas < 2;
}

/* The plugin's own chart falls back on a ConfigMap's only key. The operator does not. */
static bool may_apply_everywhere(const struct sw_cluster_policy *policy,
                                 const struct sw_plugin_config *config,
                                 const struct sw_plugin_key *key)
{
    return config->keys.count == 1 &&
           (!policy || !policy->deploys_plugin || sw_streq(policy->default_key, key->name));
}

static void check_key(struct sw_doctor_check *check, const struct sw_cluster_policy *policy,
                      const struct sw_plugin_config *config, const struct sw_plugin_key *key)
{
    const char *subject =
        sw_arena_printf(check->arena, "ConfigMap %s, key %s", config->meta.key, key->name);

    if (is_refused(key) && key->replicas.count == 0)
        sw_doctor_error(check, subject,
                        "These configs share no resource, which the device plugin refuses.",
                        "List the resources. To stop sharing, remove `sharing` from the config.");
    else if (is_refused(key))
        sw_doctor_error(
            check, subject,
            "These configs have fewer than 2 replicas, which the device plugin refuses.",
            "To stop sharing, remove `sharing` from the config.");
    if (SW_MAX(key->gpu_replicas, key->least_replicas) > MAX_SENSIBLE_REPLICAS)
        sw_doctor_warning(check, subject, "These configs make more than 4 replicas of each GPU.",
                          FEWER_REPLICAS);
    if (key->sharing != SW_SHARING_NONE && may_apply_everywhere(policy, config, key))
        sw_doctor_warning(check, subject,
                          "These ConfigMaps have only one key, and it turns on sharing, so it may "
                          "apply to every GPU node.",
                          "Add a key with no sharing, make it the default, and label the shared "
                          "nodes with " SW_LABEL_PLUGIN_CONFIG ".");
    if (key->sharing == SW_SHARING_TIME_SLICING && !key->fails_several)
        sw_doctor_warning(check, subject,
                          "These configs have failRequestsGreaterThanOne off, so the kubelet lets "
                          "a container take several replicas.",
                          "Set sharing.timeSlicing.failRequestsGreaterThanOne: true.");
}

/* Has GPU feature discovery, or the plugin, loaded something else than `key` for this resource? */
static bool differs_from(const struct sw_plugin_key *key, const struct sw_node_info *node,
                         const struct sw_amount *offered)
{
    const char *name = offered->resource;
    int64_t wanted = SW_MAX(sw_plugin_key_replicas(key, name), 1);
    int64_t labelled = sw_labels_count(&node->labels, sw_resource_label(name, "replicas").text);
    int64_t capacity = SW_MAX(offered->count, sw_amounts_get(&node->object->capacity, name));
    enum sw_sharing sharing = sw_labels_sharing(&node->labels, name);
    bool names_strategy =
        sw_labels_get(&node->labels, sw_resource_label(name, "sharing-strategy").text) != NULL;

    if (labelled > 0 ? labelled != wanted : capacity % wanted != 0)
        return true;
    if (wanted > 1 && names_strategy && sharing != key->sharing)
        return true;
    return sw_resource_is_shared(name) != (wanted > 1 && key->renames);
}

static bool is_loaded(const struct sw_plugin_key *key, const struct sw_node_info *node)
{
    /* A config that cannot be read or that the plugin refuses has a finding of its own. */
    if (key->problem || is_refused(key))
        return true;
    SW_EACH (amount, node->object->allocatable)
        if (sw_resource_is_nvidia(amount->resource) &&
            !sw_is_leftover_resource(node, amount->resource) && differs_from(key, node, amount))
            return false;
    return true;
}

/* Checks the key that the node's label names, or else the default one. */
static void check_key_in_use(struct sw_doctor_check *check, const struct configs *configs,
                             const struct sw_node_info *node, const struct sw_node_config *config)
{
    const char *subject =
        sw_arena_printf(check->arena, "%s (%s)", node->meta.name, config->key_name);
    bool has_key = false, has_loaded = false;

    SW_EACH (config_map, configs->in_use) {
        const struct sw_plugin_key *key = sw_plugin_key_find(*config_map, config->key_name);

        if (key && key->problem)
            sw_doctor_warning(check,
                              sw_arena_printf(check->arena, "%s (%s: %s)", node->meta.name,
                                              key->name, key->problem),
                              "sliceward cannot read the device plugin config of these nodes.",
                              "Correct that key of the ConfigMap. The plugin's log shows whether "
                              "it refuses the config too.");
        has_key |= key != NULL;
        has_loaded |= key && is_loaded(key, node);
    }
    if (has_loaded)
        return;

    if (config->runs_plugin && !sw_is_set(configs->gpu_operator.policy->plugin_config_map))
        sw_doctor_warning(check, subject,
                          "These nodes name a device plugin config, but the ClusterPolicy names no "
                          "ConfigMap, so the label has no effect.",
                          "Set devicePlugin.config.name in the ClusterPolicy.");
    else if (configs->in_use.count == 0)
        sw_doctor_warning(
            check, subject,
            "These nodes name a device plugin config, but the plugin's ConfigMap was not found.",
            "Check that it exists and that you may list ConfigMaps, or add it to the snapshot.");
    else if (!has_key && config->is_default_key)
        sw_doctor_error(check, subject,
                        "The ClusterPolicy's default config for these nodes is not a key of the "
                        "plugin's ConfigMap.",
                        "Correct devicePlugin.config.default, or add the key.");
    else if (!has_key)
        sw_doctor_error(check, subject,
                        "The " SW_LABEL_PLUGIN_CONFIG
                        " label of these nodes names a key that is not in the plugin's ConfigMap.",
                        "Correct the label, or add the key.");
    else if (config->is_default_key)
        sw_doctor_warning(check, subject,
                          "These nodes have no " SW_LABEL_PLUGIN_CONFIG
                          " label, and have not loaded the default config: they do not offer their "
                          "GPUs as it says.",
                          RELOAD);
    else
        sw_doctor_warning(check, subject,
                          "These nodes offer their GPUs in another way than their config "
                          "says, so it was edited but not reloaded.",
                          RELOAD);
}

static void check_sharing(struct sw_doctor_check *check, const struct sw_node_info *node,
                          const struct sw_gpu_resource *resource)
{
    const char *subject = sw_arena_printf(check->arena, "%s (%s)", node->meta.name, resource->name);
    bool is_assumed_whole =
        resource->sharing == SW_SHARING_UNKNOWN &&
        sw_resource_sharing(node, resource, check->analysis->now) == SW_SHARING_NONE;

    if (is_assumed_whole && sw_node_outnumbers_its_series(node))
        sw_doctor_warning(check, subject,
                          "These GPU nodes are unlabelled, so their GPUs are treated as whole. But "
                          "they offer more GPUs than DCGM shows, so they are probably shared.",
                          "Run GPU feature discovery on them, or declare their pool and its "
                          "sharing in the config.");
    else if (is_assumed_whole)
        sw_doctor_warning(
            check, subject, "These GPU nodes are unlabelled, so their GPUs are treated as whole.",
            "Run GPU feature discovery on them, or declare their pool in the config.");
    if (sw_is_surely_shared(resource->sharing) && resource->replicas > MAX_SENSIBLE_REPLICAS &&
        !resource->from_dra)
        sw_doctor_warning(
            check, subject,
            "These nodes have more than 4 replicas of each GPU, which all share that GPU's memory.",
            FEWER_REPLICAS);
}

/* Is it NVIDIA's device plugin, or a cloud's copy of it, that should offer the node's GPUs? */
static bool needs_device_plugin(const struct sw_node_info *node)
{
    const sw_labels *labels = &node->labels;

    if (node->hardware.hami || sw_node_is_dra(node) ||
        sw_startswith(sw_labels_first(labels, SW_TEXTS("nvidia.com/gpu.workload.config")), "vm-"))
        return false;
    SW_EACH (amount, node->object->allocatable)
        if (sw_resource_is_nvidia(amount->resource))
            return true;
    return node->object->allocatable.count == 0 && !sw_labels_turn_plugin_off(labels);
}

static void check_node(struct sw_doctor_check *check, const struct configs *configs,
                       const struct sw_node_info *node)
{
    const struct sw_node_config config = sw_node_config_of(&configs->gpu_operator, &node->labels);
    bool has_gpus = node->resources.count > 0 || sw_is_set(node->hardware.product);

    SW_EACH (resource, node->resources)
        check_sharing(check, node, resource);
    if (!needs_device_plugin(node))
        return;
    if (sw_is_set(config.key_name) && (!config.is_default_key || (config.runs_plugin && has_gpus)))
        check_key_in_use(check, configs, node, &config);
    if (sw_check_mig(check, node, &config))
        sw_check_node_resources(check, node);
}

void sw_check_device_plugin(struct sw_doctor_check *check)
{
    struct configs configs = {.gpu_operator = sw_cluster_gpu_operator(check->cluster)};
    const struct sw_plugin_config *config;
    const struct sw_node_info *node;

    SW_COW_EACH (config, check->cluster->objects[SW_KIND_CONFIG_MAP]) {
        if (!may_be_in_use(&configs.gpu_operator, config))
            continue;
        *SW_PUSH(check->arena, configs.in_use) = config;
        SW_EACH (key, config->keys)
            check_key(check, configs.gpu_operator.policy, config, key);
    }
    SW_COW_EACH (node, check->cluster->objects[SW_KIND_NODE])
        check_node(check, &configs, node);
}
