/* device_plugin.c: do the device plugin's config, the nodes' labels and what they offer agree? */
#include "shared/report/doctor/doctor.h"
#include "shared/report/runbook/operator_config.h"

#define FEWER_REPLICAS "Use fewer replicas, or MIG; `sliceward report nodes` says what fits."

enum {
    MAX_SENSIBLE_REPLICAS = 4
};

static void check_configs(struct sw_diagnosis *d)
{
    sw_texts lone = {0}, lenient = {0}, invalid = {0}, many = {0};
    const struct sw_plugin_config *config;

    SW_COW_EACH (config, d->cluster->objects[SW_KIND_CONFIG_MAP]) {
        SW_EACH (key, config->keys) {
            const char *subject =
                sw_arena_printf(&d->arena, "ConfigMap %s, key %s", config->meta.key, key->name);

            if (key->sharing != SW_SHARING_NONE && config->keys.count == 1)
                *SW_PUSH(&d->arena, lone) = subject;
            if (key->sharing == SW_SHARING_TIME_SLICING && !key->fails_several)
                *SW_PUSH(&d->arena, lenient) = subject;
            if (key->sharing != SW_SHARING_NONE && key->least_replicas < 2)
                *SW_PUSH(&d->arena, invalid) = subject;
            if (SW_MAX(key->gpu_replicas, key->least_replicas) > MAX_SENSIBLE_REPLICAS)
                *SW_PUSH(&d->arena, many) = subject;
        }
    }
    sw_diagnose(d, SW_SEVERITY_ERROR, &invalid,
                "The device plugin refuses a config with fewer than 2 replicas.",
                "To stop sharing, leave `sharing` out.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &many, "These configs make more than 4 replicas of a GPU.",
                FEWER_REPLICAS);
    sw_diagnose(d, SW_SEVERITY_WARNING, &lone,
                "A lone key that turns on sharing may apply to every GPU node.",
                "Add a key with no sharing, make it the default, and label the shared nodes "
                "with " SW_LABEL_PLUGIN_CONFIG ".");
    sw_diagnose(
        d, SW_SEVERITY_WARNING, &lenient,
        "failRequestsGreaterThanOne is off, so the kubelet lets a container have several replicas.",
        "Set sharing.timeSlicing.failRequestsGreaterThanOne: true.");
}

/* Stores whether the view has any config of the plugin at all. */
static const struct sw_plugin_key *find_key(const struct sw_cluster_state *cluster,
                                            const char *name, bool *any)
{
    const struct sw_plugin_config *config;

    SW_COW_EACH (config, cluster->objects[SW_KIND_CONFIG_MAP]) {
        SW_EACH (key, config->keys) {
            *any = true;
            if (sw_streq(key->name, name))
                return key;
        }
    }
    return NULL;
}

static void check_keys_in_use(struct sw_diagnosis *d)
{
    sw_texts unknown = {0}, unchecked = {0}, outdated = {0};
    const struct sw_node_info *node;

    SW_COW_EACH (node, d->cluster->objects[SW_KIND_NODE]) {
        const char *name = sw_labels_get(&node->labels, SW_LABEL_PLUGIN_CONFIG);
        bool any = false;
        if (!name)
            continue;

        const struct sw_plugin_key *key = find_key(d->cluster, name, &any);
        int64_t replicas = sw_labels_count(&node->labels, SW_GPU ".replicas");
        const char *subject = sw_arena_printf(&d->arena, "%s (%s)", node->meta.name, name);
        if (!key) {
            sw_texts *list = any ? &unknown : &unchecked;

            *SW_PUSH(&d->arena, *list) = subject;
        } else if (replicas > 0 && replicas != SW_MAX(key->gpu_replicas, 1)) {
            *SW_PUSH(&d->arena, outdated) = subject;
        }
    }
    sw_diagnose(d, SW_SEVERITY_ERROR, &unknown,
                "These nodes' " SW_LABEL_PLUGIN_CONFIG
                " label names no key of the plugin's ConfigMap.",
                "Correct the label, or add the key.");
    sw_diagnose(
        d, SW_SEVERITY_WARNING, &unchecked,
        "These nodes name a config of the device plugin, but no such ConfigMap was found.",
        "Check that it exists, and that you may list ConfigMaps; or add it to the snapshot.");
    sw_diagnose(
        d, SW_SEVERITY_WARNING, &outdated,
        "These nodes offer other replicas than their config says: it was edited but not reloaded.",
        "Restart the device plugin and GPU feature discovery on them; they do not watch the "
        "ConfigMap.");
}

static bool contradicts_labels(const struct sw_node_info *node,
                               const struct sw_gpu_resource *resource)
{
    int64_t count = sw_labels_count(&node->labels, sw_resource_label(resource->name, "count").text);
    int64_t replicas =
        sw_labels_count(&node->labels, sw_resource_label(resource->name, "replicas").text);

    /* With MIG on some cards, fewer than are counted are offered whole. */
    bool too_few = replicas > 1 && resource->count <= count && !sw_node_has_mig(node);
    return !node->hardware.hami && count > 0 &&
           (too_few || (resource->count - 1) / SW_MAX(replicas, 1) >= count);
}

static void check_nodes(struct sw_diagnosis *d)
{
    sw_texts crowded = {0}, contradicting = {0}, failed = {0}, undescribed = {0};
    const struct sw_node_info *node;

    SW_COW_EACH (node, d->cluster->objects[SW_KIND_NODE]) {
        if (sw_labels_has(&node->labels, SW_LABEL_MIG_CONFIG ".state", "failed") ||
            sw_endswith(sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_PRODUCT)), "-MIG-INVALID"))
            *SW_PUSH(&d->arena, failed) = node->meta.name;
        SW_EACH (resource, node->resources) {
            const char *subject =
                sw_arena_printf(&d->arena, "%s (%s)", node->meta.name, resource->name);

            if (sw_is_surely_shared(resource->sharing) &&
                resource->replicas > MAX_SENSIBLE_REPLICAS)
                *SW_PUSH(&d->arena, crowded) = subject;
            if (contradicts_labels(node, resource))
                *SW_PUSH(&d->arena, contradicting) = subject;
            if (resource->sharing == SW_SHARING_UNKNOWN &&
                sw_resource_sharing(node, resource, d->analysis->now) == SW_SHARING_NONE)
                *SW_PUSH(&d->arena, undescribed) = subject;
        }
    }
    sw_diagnose(d, SW_SEVERITY_ERROR, &failed,
                "MIG is in a failed or invalid state on these nodes.",
                "Read the MIG manager's log, drain the node, and set " SW_LABEL_MIG_CONFIG
                " to a layout that is valid for its cards.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &contradicting,
                "These nodes' labels contradict what they offer, so they count as shared.",
                "Give GPU feature discovery the same config as the device plugin, and restart it.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &undescribed,
                "Nothing describes these nodes' GPUs, so they count as whole.",
                "Run GPU feature discovery on them, or declare their pool in the config.");
    sw_diagnose(d, SW_SEVERITY_WARNING, &crowded,
                "These nodes have more than 4 replicas of a GPU, with one memory between them.",
                FEWER_REPLICAS);
}

void sw_check_device_plugin(struct sw_diagnosis *d)
{
    check_configs(d);
    check_keys_in_use(d);
    check_nodes(d);
}
