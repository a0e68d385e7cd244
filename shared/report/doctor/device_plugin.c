/* device_plugin.c: do the device plugin's config, the nodes' labels and their resources agree? */
#include "shared/report/doctor/doctor.h"

#define FEWER_REPLICAS "Use fewer replicas, or use MIG. `sliceward report nodes` shows what fits."

enum {
    MAX_SENSIBLE_REPLICAS = 4
};

/* Without a ClusterPolicy, any ConfigMap that looks like the plugin's may be the one in use. */
static bool may_be_in_use(const struct sw_gpu_operator *gpu_operator,
                          const struct sw_plugin_config *config)
{
    return gpu_operator->policy ? config == gpu_operator->plugin_configs : config->is_for_plugin;
}

static void check_key(struct sw_doctor_check *check, const struct sw_plugin_config *config,
                      const struct sw_plugin_key *key)
{
    const char *subject =
        sw_arena_printf(check->arena, "ConfigMap %s, key %s", config->meta.key, key->name);

    if (key->sharing != SW_SHARING_NONE && key->least_replicas < 2)
        sw_doctor_error(
            check, subject,
            "These configs have fewer than 2 replicas, which the device plugin refuses.",
            "To stop sharing, remove `sharing` from the config.");
    if (SW_MAX(key->gpu_replicas, key->least_replicas) > MAX_SENSIBLE_REPLICAS)
        sw_doctor_warning(check, subject, "These configs make more than 4 replicas of each GPU.",
                          FEWER_REPLICAS);
    if (key->sharing != SW_SHARING_NONE && config->keys.count == 1)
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

/* Checks the key of the plugin's ConfigMap that the node's label names. */
static void check_key_in_use(struct sw_doctor_check *check, const struct sw_node_info *node,
                             const char *name)
{
    const char *subject = sw_arena_printf(check->arena, "%s (%s)", node->meta.name, name);
    int64_t replicas = sw_labels_count(&node->labels, SW_GPU ".replicas");
    const struct sw_gpu_operator gpu_operator = sw_cluster_gpu_operator(check->cluster);
    const struct sw_plugin_config *config;
    const struct sw_plugin_key *found = NULL;
    bool has_configs = false;

    SW_COW_EACH (config, check->cluster->objects[SW_KIND_CONFIG_MAP]) {
        if (!may_be_in_use(&gpu_operator, config))
            continue;
        has_configs = true;
        found = found ? found : sw_plugin_key_find(config, name);
    }
    if (!has_configs)
        sw_doctor_warning(
            check, subject,
            "These nodes name a device plugin config, but the plugin's ConfigMap was not found.",
            "Check that it exists and that you may list ConfigMaps, or add it to the snapshot.");
    else if (!found)
        sw_doctor_error(check, subject,
                        "The " SW_LABEL_PLUGIN_CONFIG
                        " label of these nodes names a key that is not in the plugin's ConfigMap.",
                        "Correct the label, or add the key.");
    else if (!found->problem && replicas > 0 && replicas != SW_MAX(found->gpu_replicas, 1))
        sw_doctor_warning(check, subject,
                          "These nodes offer a different number of replicas than their config "
                          "says, so it was edited but not reloaded.",
                          "Restart the device plugin and GPU feature discovery on them. Neither "
                          "watches the ConfigMap.");
}

static bool contradicts_labels(const struct sw_node_info *node,
                               const struct sw_gpu_resource *resource)
{
    int64_t count = sw_labels_count(&node->labels, sw_resource_label(resource->name, "count").text);
    int64_t replicas =
        sw_labels_count(&node->labels, sw_resource_label(resource->name, "replicas").text);

    /* If some GPUs use MIG, the node rightly offers fewer whole GPUs than its label counts. */
    bool too_few = replicas > 1 && resource->count <= count && !sw_node_has_mig(node);
    bool too_many = (resource->count - 1) / SW_MAX(replicas, 1) >= count;
    return !node->hardware.hami && count > 0 && (too_few || too_many);
}

static void check_resource(struct sw_doctor_check *check, const struct sw_node_info *node,
                           const struct sw_gpu_resource *resource)
{
    const char *subject = sw_arena_printf(check->arena, "%s (%s)", node->meta.name, resource->name);

    /* A pool that is declared unshared has explained the difference. */
    if (contradicts_labels(node, resource) && resource->sharing != SW_SHARING_NONE)
        sw_doctor_warning(
            check, subject,
            "The labels of these nodes contradict the GPUs that they offer, so they are treated as "
            "shared.",
            "Give GPU feature discovery the same config as the device plugin, and restart it. If a "
            "node has two GPU models and shares neither, declare its pool with \"sharing: none\".");
    if (resource->sharing == SW_SHARING_UNKNOWN &&
        sw_resource_sharing(node, resource, check->analysis->now) == SW_SHARING_NONE)
        sw_doctor_warning(
            check, subject, "These GPU nodes are unlabelled, so their GPUs are treated as whole.",
            "Run GPU feature discovery on them, or declare their pool in the config.");
    if (sw_is_surely_shared(resource->sharing) && resource->replicas > MAX_SENSIBLE_REPLICAS)
        sw_doctor_warning(
            check, subject,
            "These nodes have more than 4 replicas of each GPU, which all share that GPU's memory.",
            FEWER_REPLICAS);
}

void sw_check_device_plugin(struct sw_doctor_check *check)
{
    const struct sw_plugin_config *config;
    const struct sw_node_info *node;
    const struct sw_gpu_operator gpu_operator = sw_cluster_gpu_operator(check->cluster);

    SW_COW_EACH (config, check->cluster->objects[SW_KIND_CONFIG_MAP])
        if (may_be_in_use(&gpu_operator, config))
            SW_EACH (key, config->keys)
                check_key(check, config, key);
    SW_COW_EACH (node, check->cluster->objects[SW_KIND_NODE]) {
        const char *key = sw_labels_get(&node->labels, SW_LABEL_PLUGIN_CONFIG);

        if (key)
            check_key_in_use(check, node, key);
        if (sw_labels_has(&node->labels, SW_LABEL_MIG_CONFIG ".state", "failed") ||
            sw_endswith(sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_PRODUCT)), "-MIG-INVALID"))
            sw_doctor_error(
                check, node->meta.name, "MIG is in a failed or invalid state on these nodes.",
                "Read the MIG manager's log, drain the node, and set " SW_LABEL_MIG_CONFIG
                " to a layout that is valid for its GPUs.");
        SW_EACH (resource, node->resources)
            check_resource(check, node, resource);
    }
}
