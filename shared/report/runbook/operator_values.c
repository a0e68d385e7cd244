#include "shared/report/runbook/operator_values.h"

#include "shared/json/reader.h"
#include "shared/json/yaml.h"
#include "shared/report/runbook/kubectl_steps.h"
#include "shared/report/runbook/operator_config.h"

#define STOCK_MIG_CONFIGMAP "default-mig-parted-config"

#define VALUES_FILE "gpu-operator-values.yaml"
#define KEYS_FILE "operator/device-plugin-keys.yaml"
#define KEYS_UNDO_FILE "undo/device-plugin-keys.yaml"
#define PLUGIN_FILE "operator/device-plugin.yaml"
#define LAYOUTS_FILE "operator/mig-layouts.yaml"
#define SAVED_FILE "operator-before.json"

struct settings {
    struct sw_step_writer *steps;
    const struct sw_fleet_plan *plan;
    const struct sw_gpu_operator *today;

    struct json_object *new_keys; /* of the device plugin's ConfigMap, with their texts */
    struct json_object *mig;      /* the MIG manager's file, as it will be */
    bool knows_layouts;           /* that started from today's file */
    bool needs_layouts;           /* today's file lacks one that the plan uses */
    sw_texts unknown_layouts;
};

static void settings_done(struct settings *settings)
{
    json_object_put(settings->new_keys);
    json_object_put(settings->mig);
}

struct sw_config_labels sw_config_labels_for(const struct sw_planned_node *node)
{
    const struct sw_pool_layout *from = &node->pool_today->layout, *to = &node->pool->layout;
    struct sw_config_labels labels = {to->mig_config, to->plugin_config};

    if (!labels.mig && (from->mig_config || sw_node_has_mig(node->info)) &&
        !sw_node_has_mig(node->planned))
        labels.mig = SW_NO_MIG;
    if (!labels.plugin && from->replicas > 1 && to->replicas == 1)
        labels.plugin = SW_PLUGIN_KEY_WHOLE;
    return labels;
}

static struct sw_plugin_sharing sharing_of(const struct sw_planned_node *node)
{
    return (struct sw_plugin_sharing){node->pool->layout.replicas,
                                      sw_node_resource(node->planned, SW_GPU SW_SHARED_SUFFIX) !=
                                          NULL,
                                      node->pool->layout.sharing == SW_SHARING_MPS};
}

/* A key that a pool has today exists, even if we cannot read its ConfigMap. */
static void add_plugin_key(struct settings *settings, const struct sw_planned_node *node)
{
    const char *key = sw_config_labels_for(node).plugin;
    bool is_in_use = !node->pool->copied_from && node->pool->layout.plugin_config;

    if (key && !is_in_use && !sw_plugin_key_find(settings->today->plugin_configs, key) &&
        !json_object_object_get(settings->new_keys, key))
        sw_json_set_text(settings->new_keys, key,
                         sw_plugin_config_text(sharing_of(node), settings->steps->arena));
}

/* Returns the node's layout as a new array, or NULL unless all of its GPUs can be cut alike. */
static struct json_object *layout_of(const struct sw_node_info *node, const char *name)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    int64_t gpus = node->hardware.gpus;
    bool is_sliced = !sw_streq(name, SW_NO_MIG);
    sw_amounts slices = {0};

    for (size_t i = 0; is_sliced && i < node->resources.count; i++) {
        const struct sw_gpu_resource *resource = &node->resources.items[i];
        const struct sw_mig_profile *profile =
            sw_mig_profile_find(node->hardware.model, resource->mig_profile);

        if (!profile || !sw_streq(profile->name, resource->mig_profile) || gpus == 0 ||
            resource->devices == 0 || resource->devices % gpus != 0)
            return NULL;
        *SW_PUSH(&scratch, slices) = (struct sw_amount){profile->name, resource->devices / gpus};
    }
    if (is_sliced && slices.count == 0)
        return NULL;

    struct json_object *entries = sw_json_new_array();
    sw_mig_entry_add(entries, 0, 0, slices);
    return entries;
}

/* A name such as "all-balanced" can mean one thing on each GPU model, which we cannot write. */
static void add_layout(struct settings *settings, struct json_object *added,
                       const struct sw_node_info *node, const char *name)
{
    if (!name ||
        json_object_object_get(sw_json_ensure_object(settings->mig, "mig-configs"), name) ||
        sw_texts_contain(&settings->unknown_layouts, name))
        return;

    SW_AUTO_JSON struct json_object *layout = layout_of(node, name);
    struct json_object *other = json_object_object_get(added, name);
    if (layout && (!other || json_object_equal(layout, other))) {
        sw_json_set(added, name, SW_TAKE(layout));
        return;
    }
    json_object_object_del(added, name);
    *SW_PUSH(settings->steps->arena, settings->unknown_layouts) = name;
}

static bool has_custom_layouts(const struct sw_gpu_operator *today)
{
    return today->policy &&
           !sw_is_one_of(today->policy->mig_config_map, SW_TEXTS("", STOCK_MIG_CONFIGMAP));
}

static void read_layouts(struct settings *settings)
{
    const struct sw_plugin_key *file =
        sw_plugin_key_find(settings->today->mig_configs, SW_MIG_FILE_KEY);

    settings->knows_layouts = file && settings->today->mig_configs->layouts.count > 0;
    if (settings->knows_layouts)
        settings->mig = sw_yaml_parse_one(file->text, strlen(file->text), &(struct sw_error){0});
    if (!settings->mig)
        settings->mig = sw_mig_file_new();
}

/* A custom file replaces the stock one, so it must also have every layout that is in use. */
static void merge_layouts(struct settings *settings)
{
    SW_AUTO_JSON struct json_object *added = sw_json_new_object();

    read_layouts(settings);

    struct json_object *layouts = sw_json_ensure_object(settings->mig, "mig-configs");
    bool is_whole_list = settings->knows_layouts && has_custom_layouts(settings->today);
    SW_EACH (node, settings->plan->nodes) {
        const char *name = node->action == SW_NODE_RESLICE ? sw_config_labels_for(node).mig : NULL;
        bool is_custom = node->pool->copied_from && node->pool->layout.slices.count > 0 &&
                         !node->pool->layout.is_stock;

        if (name && !json_object_object_get(layouts, name))
            settings->needs_layouts |= is_custom || is_whole_list;
        add_layout(settings, added, node->planned, name);
        add_layout(settings, added, node->info, SW_NO_MIG);
        add_layout(settings, added, node->info,
                   sw_labels_get(&node->info->labels, SW_LABEL_MIG_CONFIG));
    }
    SW_JSON_MEMBERS (layout, SW_JSON_LENIENT(added))
        sw_json_set(layouts, layout.key, json_object_get(layout.value));
}

static void copy_keys(struct json_object *data, const struct sw_plugin_config *config)
{
    if (config)
        SW_EACH (key, config->keys)
            sw_json_set_text(data, key->name, key->text);
}

static void copy_members(struct json_object *to, struct json_object *from)
{
    SW_JSON_MEMBERS (member, SW_JSON_LENIENT(from))
        sw_json_set(to, member.key, json_object_get(member.value));
}

/* Returns the object for the ConfigMap's keys. */
static struct json_object *set_config(struct json_object *values, const char *component,
                                      const char *name, const char *default_key)
{
    struct json_object *config =
        sw_json_set_object(sw_json_set_object(values, component), "config");

    sw_json_set_bool(config, "create", true);
    sw_json_set_text(config, "name", name);
    if (sw_is_set(default_key))
        sw_json_set_text(config, "default", default_key);
    return sw_json_set_object(config, "data");
}

/* Could nodes be using a ConfigMap of the device plugin that we cannot read? */
static bool may_miss_plugin_keys(const struct settings *settings)
{
    if (settings->today->policy)
        return !settings->today->plugin_configs &&
               sw_is_set(settings->today->policy->plugin_config_map);
    SW_EACH (pool, settings->plan->pools)
        if (!pool->copied_from && (pool->layout.plugin_config || pool->layout.replicas > 1))
            return true;
    return false;
}

static void add_values(const struct settings *settings)
{
    const struct sw_cluster_policy *policy = settings->today->policy;
    const struct sw_plugin_config *plugin = settings->today->plugin_configs;
    SW_AUTO_JSON struct json_object *values = sw_json_new_object();
    SW_AUTO_BUF struct sw_buf file = {0};
    bool has_new_keys = json_object_object_length(settings->new_keys) > 0;

    sw_buf_add(&file,
               "# Values for the GPU Operator's Helm chart, to use on top of your own.\n"
               "# If Helm did not create a ConfigMap named here, set its `create` to false,\n"
               "# and put its `data` where you keep that ConfigMap.\n");
    if (has_new_keys && may_miss_plugin_keys(settings)) {
        sw_buf_add(&file,
                   "# sliceward could not read the device plugin's ConfigMap. These keys\n"
                   "# add to yours only if your own values list them under the same `data`.\n");
        copy_members(
            sw_json_set_object(
                sw_json_set_object(sw_json_set_object(values, "devicePlugin"), "config"), "data"),
            settings->new_keys);
    } else if (has_new_keys || plugin) {
        struct json_object *data =
            set_config(values, "devicePlugin", plugin ? plugin->meta.name : SW_PLUGIN_CONFIGMAP,
                       plugin ? policy->default_key : "default");

        copy_keys(data, plugin);
        if (!plugin)
            sw_json_set_text(data, "default",
                             sw_plugin_config_text(SW_WHOLE_GPUS, settings->steps->arena));
        copy_members(data, settings->new_keys);
    }

    if (settings->needs_layouts)
        sw_json_set_text(set_config(values, "migManager", SW_MIG_CONFIGMAP,
                                    policy ? policy->default_layout : NULL),
                         SW_MIG_FILE_KEY, sw_yaml_text(settings->mig, settings->steps->arena));
    else if (settings->knows_layouts && has_custom_layouts(settings->today))
        copy_keys(set_config(values, "migManager", policy->mig_config_map, policy->default_layout),
                  settings->today->mig_configs);

    const char *strategy = policy ? policy->mig_strategy : "";
    if (settings->plan->needs_mixed_strategy || sw_is_set(strategy))
        sw_json_set_text(sw_json_set_object(values, "mig"), "strategy",
                         settings->plan->needs_mixed_strategy ? "mixed" : strategy);
    sw_buf_add_yaml(&file, values);
    sw_steps_add_file(settings->steps, VALUES_FILE, &file);
}

static void patch_policy(struct sw_step_writer *steps, const char *condition, const char *spec)
{
    sw_steps_run(steps, "%skubectl patch %s --type merge -p '{\"spec\": %s}'", condition,
                 sw_steps_cluster_policy(steps), spec);
}

static void read_plugin_name(struct sw_step_writer *steps)
{
    sw_steps_run(steps,
                 "CONFIGMAP=$(kubectl get %s -o 'jsonpath={.spec.devicePlugin.config.name}')",
                 sw_steps_cluster_policy(steps));
}

static void patch_plugin_keys(struct sw_step_writer *steps, const char *file)
{
    sw_steps_run(steps,
                 "[ -z \"$CONFIGMAP\" ] || " SW_KUBECTL_OPERATOR
                 " patch configmap \"$CONFIGMAP\" --type merge --patch-file %s",
                 file);
}

static void add_plugin_keys(const struct settings *settings)
{
    struct sw_step_writer *steps = settings->steps;
    SW_AUTO_JSON struct json_object *patch = sw_plugin_patch_new(settings->new_keys);
    SW_AUTO_JSON struct json_object *undo = sw_json_new_object();
    SW_AUTO_JSON struct json_object *map =
        sw_plugin_configmap_new(settings->new_keys, steps->arena);

    SW_JSON_MEMBERS (key, SW_JSON_LENIENT(settings->new_keys)) {
        sw_json_set(sw_json_ensure_object(undo, "data"), key.key, NULL);
        sw_steps_note(steps, "The device plugin gets the config %s.", key.key);
    }
    sw_steps_add_yaml(steps, KEYS_FILE, patch);
    sw_steps_add_yaml(steps, KEYS_UNDO_FILE, undo);
    sw_steps_add_yaml(steps, PLUGIN_FILE, map);

    read_plugin_name(steps);
    patch_plugin_keys(steps, KEYS_FILE);
    sw_steps_run(steps, "[ -n \"$CONFIGMAP\" ] || " SW_KUBECTL_OPERATOR " apply -f " PLUGIN_FILE);
    patch_policy(steps, "[ -n \"$CONFIGMAP\" ] || ",
                 "{\"devicePlugin\": {\"config\": {\"name\": \"" SW_PLUGIN_CONFIGMAP
                 "\", \"default\": \"default\"}}}");
}

static void add_layouts(const struct settings *settings)
{
    struct sw_step_writer *steps = settings->steps;
    SW_AUTO_JSON struct json_object *map = sw_mig_configmap_new(settings->mig, steps->arena);
    bool may_lose = !settings->knows_layouts && has_custom_layouts(settings->today);

    sw_steps_add_yaml(steps, LAYOUTS_FILE, map);
    sw_steps_note(steps,
                  "The ConfigMap " SW_MIG_CONFIGMAP " takes the place of today's MIG layouts. It "
                  "has the new ones, and %s.",
                  settings->knows_layouts ? "all of today's" : "those that nodes use today");
    if (may_lose)
        sw_steps_note(steps,
                      "Warning: sliceward could not read the ConfigMap %s. Copy the layouts "
                      "that you need from it into " LAYOUTS_FILE " and " VALUES_FILE ".",
                      settings->today->policy->mig_config_map);
    SW_EACH (name, settings->unknown_layouts)
        sw_steps_note(steps,
                      "Warning: sliceward cannot write out the layout \"%s\", which nodes "
                      "need. Copy it into " LAYOUTS_FILE " and " VALUES_FILE ".",
                      *name);
    if (may_lose || settings->unknown_layouts.count > 0)
        sw_steps_run(steps, "confirm 'Does " LAYOUTS_FILE " have every layout that you need?'");
    sw_steps_run(steps, SW_KUBECTL_OPERATOR " apply -f " LAYOUTS_FILE);
    patch_policy(steps, "", "{\"migManager\": {\"config\": {\"name\": \"" SW_MIG_CONFIGMAP "\"}}}");
}

static void delete_unless_it_was_used(struct sw_step_writer *steps, const char *config_map)
{
    sw_steps_run(steps,
                 "grep -q %s " SAVED_FILE " || " SW_KUBECTL_OPERATOR
                 " delete configmap %s --ignore-not-found",
                 config_map, config_map);
}

static void add_step(const struct settings *settings, bool has_new_keys)
{
    struct sw_step_writer *steps = settings->steps;

    sw_steps_begin(steps, "Give the GPU Operator the new configs");
    sw_steps_note(
        steps,
        "No node uses them yet. If Helm or GitOps manages the operator, also add " VALUES_FILE
        " to its values, or its next sync will reverse this step.");
    sw_steps_run(steps, "save_operator_settings " SAVED_FILE " %s", sw_steps_cluster_policy(steps));
    if (has_new_keys)
        add_plugin_keys(settings);
    if (settings->needs_layouts)
        add_layouts(settings);
    if (settings->plan->needs_mixed_strategy) {
        sw_steps_note(steps, "The MIG strategy becomes \"mixed\" for the whole cluster, which has "
                             "no slices today.");
        patch_policy(steps, "", "{\"mig\": {\"strategy\": \"mixed\"}}");
    }
    sw_steps_run(steps, "wait_for_operator \"$GPU_OPERATOR_NAMESPACE\"");

    sw_steps_begin_undo(steps);
    sw_steps_run(steps, "kubectl patch %s --type merge --patch-file " SAVED_FILE,
                 sw_steps_cluster_policy(steps));
    /* Keys that we could not read may have been there before. */
    if (has_new_keys && !may_miss_plugin_keys(settings)) {
        read_plugin_name(steps);
        patch_plugin_keys(steps, KEYS_UNDO_FILE);
    }
    if (has_new_keys)
        delete_unless_it_was_used(steps, SW_PLUGIN_CONFIGMAP);
    if (settings->needs_layouts)
        delete_unless_it_was_used(steps, SW_MIG_CONFIGMAP);
}

void sw_steps_configure_operator(struct sw_step_writer *steps, const struct sw_fleet_plan *plan)
{
    SW_CLEANUP(settings_done)
    struct settings settings = {steps, plan, &plan->cluster->gpu_operator,
                                .new_keys = sw_json_new_object()};
    bool reslices = false;

    SW_EACH (node, plan->nodes) {
        if (node->action != SW_NODE_RESLICE)
            continue;
        reslices = true;
        add_plugin_key(&settings, node);
    }
    if (!reslices)
        return;
    merge_layouts(&settings);
    add_values(&settings);

    bool has_new_keys = json_object_object_length(settings.new_keys) > 0;
    if (has_new_keys || settings.needs_layouts || plan->needs_mixed_strategy)
        add_step(&settings, has_new_keys);
}
