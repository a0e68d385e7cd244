#include "shared/report/runbook/pool_files.h"

#include <ctype.h>
#include <inttypes.h>

#include "shared/json/reader.h"
#include "shared/json/yaml.h"
#include "shared/model/pool_sources.h"

#define POOLS_FILE "pools.yaml"
#define UNKNOWN_NODE_CLASS "REPLACE-ME"

struct karpenter_file {
    const char *path;
    bool is_overlay;
};
typedef SW_LIST(struct karpenter_file) karpenter_files;

bool sw_node_is_karpenters(const struct sw_node_info *node)
{
    return sw_labels_get(&node->labels, SW_LABEL_NODE_POOL) != NULL;
}

bool sw_label_is_given(const char *key)
{
    return !sw_label_is_discovered(key) || sw_streq(key, SW_LABEL_MIG_CONFIG);
}

/* Karpenter sets its own label, and refuses a template that has it. */
static void set_labels(struct json_object *labels, const struct sw_planned_pool *pool,
                       bool for_karpenter)
{
    if (pool->label.key && !(for_karpenter && sw_streq(pool->label.key, SW_LABEL_NODE_POOL)))
        sw_json_set_text(labels, pool->label.key, pool->label.value);
    if (pool->layout.mig_config)
        sw_json_set_text(labels, SW_LABEL_MIG_CONFIG, pool->layout.mig_config);
    if (pool->layout.plugin_config)
        sw_json_set_text(labels, SW_LABEL_PLUGIN_CONFIG, pool->layout.plugin_config);
}

static void set_taints(struct json_object *holder, const struct sw_node_info *node)
{
    struct json_object *taints = sw_json_set_array(holder, "taints");

    SW_EACH (taint, node->taints) {
        struct json_object *item = sw_json_append(taints, sw_json_new_object());

        sw_json_set_text(item, "key", taint->key);
        if (sw_is_set(taint->value))
            sw_json_set_text(item, "value", taint->value);
        sw_json_set_text(item, "effect", taint->effect);
    }
}

static void add_pool_list(struct sw_step_writer *steps, const struct sw_fleet_plan *plan)
{
    SW_AUTO_JSON struct json_object *file = sw_json_new_object();
    struct json_object *pools = sw_json_set_array(file, "pools");

    SW_EACH (pool, plan->pools) {
        struct json_object *item = sw_json_append(pools, sw_json_new_object());

        sw_json_set_text(item, "name", pool->name);
        if (pool->copied_from)
            sw_json_set_text(item, "copyOf", pool->copied_from->name);
        if (sw_is_set(pool->instance_type))
            sw_json_set_text(item, "instanceType", pool->instance_type);
        sw_json_set_int(item, "nodes", (int64_t)pool->nodes);
        sw_json_set_int(item, "plannedNodes", (int64_t)pool->planned_nodes);
        set_labels(sw_json_set_object(item, "labels"), pool, false);
        set_taints(item, pool->example);
    }
    sw_steps_add_yaml(steps, POOLS_FILE, file);
}

static void add_requirement(struct json_object *requirements, const char *key, const char *value)
{
    struct json_object *item = sw_json_append(requirements, sw_json_new_object());

    sw_json_set_text(item, "key", key);
    sw_json_set_text(item, "operator", "In");
    sw_json_append(sw_json_set_array(item, "values"), sw_json_new_text(value));
}

/* Returns a new copy of the spec of the NodePool that the pool is made from, or NULL. */
static struct json_object *copied_spec(const struct sw_cluster_state *cluster,
                                       const struct sw_planned_pool *pool)
{
    const char *name =
        sw_labels_first(&pool->copied_from->example->labels, SW_TEXTS(SW_LABEL_NODE_POOL));
    const struct sw_pool_source *source = sw_cluster_get(cluster, SW_KIND_NODE_POOL, name);
    const char *spec = source && !source->problem ? source->karpenter.spec : NULL;

    return spec ? sw_json_parse(spec, strlen(spec), SW_MAX_SETTINGS_VALUES, &(struct sw_error){0})
                : NULL;
}

/* Returns false if the node's labels do not name its class. */
static bool set_node_class(struct json_object *spec, const struct sw_node_info *node)
{
    static const struct {
        const char *label, *group, *kind;
    } classes[] = {
        {"karpenter.azure.com/aksnodeclass", "karpenter.azure.com", "AKSNodeClass"},
        {"eks.amazonaws.com/nodeclass", "eks.amazonaws.com", "NodeClass"},
        {"karpenter.k8s.aws/ec2nodeclass", "karpenter.k8s.aws", "EC2NodeClass"},
    };
    struct json_object *reference = sw_json_set_object(spec, "nodeClassRef");
    size_t i = 0;

    while (i + 1 < SW_COUNT(classes) && !sw_labels_get(&node->labels, classes[i].label))
        i++;

    const char *name = sw_labels_get(&node->labels, classes[i].label);
    sw_json_set_text(reference, "group", classes[i].group);
    sw_json_set_text(reference, "kind", classes[i].kind);
    sw_json_set_text(reference, "name", name ? name : UNKNOWN_NODE_CLASS);
    return name != NULL;
}

/* The new pool has one instance type and one layout, whatever the old one allowed. */
static void narrow_template(struct json_object *template, const struct sw_planned_pool *pool)
{
    const char *const *replaced =
        SW_TEXTS(SW_LABEL_MIG_CONFIG, SW_LABEL_PLUGIN_CONFIG, SW_LABEL_STRATEGY, SW_LABEL_PRODUCT,
                 "nvidia.com/gpu.replicas", SW_LABEL_INSTANCE_TYPE);
    struct json_object *spec = sw_json_ensure_object(template, "spec");
    struct json_object *labels =
        sw_json_ensure_object(sw_json_ensure_object(template, "metadata"), "labels");
    struct json_object *requirements = sw_json_new_array();

    for (const char *const *key = replaced; *key; key++)
        json_object_object_del(labels, *key);
    set_labels(labels, pool, true);
    SW_JSON_ITEMS (item, SW_JSON_AT(SW_JSON_LENIENT(spec), "requirements"))
        if (!sw_is_one_of(sw_json_text(&item, "key"), replaced))
            sw_json_append(requirements, json_object_get(item.value));
    if (sw_is_set(pool->instance_type))
        add_requirement(requirements, SW_LABEL_INSTANCE_TYPE, pool->instance_type);
    sw_json_set(spec, "requirements", requirements);
}

static const char *add_karpenter_file(struct sw_step_writer *steps, const char *kind,
                                      const char *name, struct json_object *object)
{
    const char *path = sw_arena_printf(steps->arena, "karpenter/%s",
                                       sw_yaml_file_name(SW_TEXTS(kind, name), steps->arena));

    sw_steps_add_yaml(steps, path, object);
    return path;
}

static const char *add_node_pool(struct sw_step_writer *steps, const struct sw_planned_pool *pool)
{
    SW_AUTO_JSON struct json_object *object =
        sw_json_new_resource("karpenter.sh/v1", "NodePool", pool->name);
    struct json_object *copy = copied_spec(steps->cluster, pool);
    struct json_object *spec = sw_json_set(object, "spec", copy ? copy : sw_json_new_object());
    struct json_object *template = sw_json_ensure_object(spec, "template");
    bool has_class = copy != NULL;

    narrow_template(template, pool);
    if (json_object_object_get(spec, "replicas")) /* the resliced nodes are there already */
        sw_json_set_int(spec, "replicas", 0);
    if (!copy) {
        set_taints(sw_json_ensure_object(template, "spec"), pool->example);
        has_class = set_node_class(sw_json_ensure_object(template, "spec"), pool->example);
    }

    const char *path = add_karpenter_file(steps, "nodepool", pool->name, object);
    if (copy)
        sw_steps_note(steps, "The NodePool %s is a copy of pool %s's, with the same limits.",
                      pool->name, pool->copied_from->name);
    else
        sw_steps_note(
            steps, "sliceward could not read pool %s's NodePool, so compare %s with it%s.",
            pool->copied_from->name, path, has_class ? "" : ", and fill in its nodeClassRef");
    if (!has_class)
        sw_steps_run(steps, "confirm 'Does %s name its node class?'", path);
    return path;
}

/* Karpenter knows an instance type's GPUs, and would start a node for each pod that waits for a
 * replica, or none at all for a resource with another name. */
static const char *add_overlay(struct sw_step_writer *steps, const struct sw_planned_pool *pool)
{
    const char *node_pool =
        pool->copied_from ? pool->name : sw_labels_get(&pool->example->labels, SW_LABEL_NODE_POOL);
    const char *name =
        sw_arena_printf(steps->arena, "sliceward-%s%s%s", node_pool,
                        sw_is_set(pool->instance_type) ? "-" : "", pool->instance_type);
    SW_AUTO_BUF struct sw_buf lower = {0};

    for (const char *at = name; *at != '\0'; at++)
        sw_buf_add_char(&lower,
                        isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '-');

    SW_AUTO_JSON struct json_object *object =
        sw_json_new_resource("karpenter.sh/v1alpha1", "NodeOverlay", lower.data);
    struct json_object *spec = sw_json_set_object(object, "spec");
    struct json_object *requirements = sw_json_set_array(spec, "requirements");
    add_requirement(requirements, SW_LABEL_NODE_POOL, node_pool);
    if (sw_is_set(pool->instance_type))
        add_requirement(requirements, SW_LABEL_INSTANCE_TYPE, pool->instance_type);
    SW_EACH (resource, pool->example->resources)
        sw_json_set_text(sw_json_ensure_object(spec, "capacity"), resource->name,
                         sw_arena_printf(steps->arena, "%" PRId64, resource->count));
    return add_karpenter_file(steps, "nodeoverlay", lower.data, object);
}

static bool is_cut(const struct sw_planned_pool *pool)
{
    return pool->layout.replicas > 1 || sw_node_has_mig(pool->example);
}

static void declare_pool(struct sw_step_writer *steps, const struct sw_planned_pool *pool,
                         karpenter_files *files)
{
    if (!sw_node_is_karpenters(pool->example)) {
        sw_steps_note(steps,
                      "Pool %s is new. If a node group or a script makes the nodes of pool %s, "
                      "make a copy of it with no nodes, and with the labels in " POOLS_FILE ".",
                      pool->name, pool->copied_from->name);
        return;
    }
    *SW_PUSH(steps->arena, *files) = (struct karpenter_file){add_node_pool(steps, pool), false};
    if (is_cut(pool))
        *SW_PUSH(steps->arena, *files) = (struct karpenter_file){add_overlay(steps, pool), true};
}

static void apply_files(struct sw_step_writer *steps, const karpenter_files *files,
                        const char *verb)
{
    SW_EACH (file, *files)
        sw_steps_run(steps, "%skubectl %s -f %s",
                     file->is_overlay ? "! serves nodeoverlays.karpenter.sh || " : "", verb,
                     file->path);
}

/* The user may have an overlay for a pool that exists, so this one is only offered. */
static void offer_overlays(struct sw_step_writer *steps, const struct sw_fleet_plan *plan)
{
    bool *gains = SW_NEW(steps->arena, bool, plan->pools.count);
    struct sw_map offered = {0};

    SW_EACH (workload, plan->workloads)
        if (workload->change == SW_WORKLOAD_RESIZED)
            gains[workload->pool - plan->pools.items] = true;
    SW_EACH (pool, plan->pools) {
        if (!gains[pool - plan->pools.items] || pool->copied_from || pool->layout.replicas == 1 ||
            !sw_node_is_karpenters(pool->example) || sw_map_get(&offered, pool->name))
            continue;
        sw_map_set(&offered, steps->arena, pool->name, pool);
        sw_steps_note(steps,
                      "Karpenter counts the GPU replicas of pool %s only with a NodeOverlay. "
                      "If the pool has none, use %s.",
                      pool->name, add_overlay(steps, pool));
    }
}

void sw_steps_declare_pools(struct sw_step_writer *steps, const struct sw_fleet_plan *plan)
{
    karpenter_files files = {0};
    bool has_overlay = false, has_new_pool = false;

    add_pool_list(steps, plan);
    offer_overlays(steps, plan);
    SW_EACH (pool, plan->pools) {
        if (!pool->copied_from)
            continue;
        if (!has_new_pool)
            sw_steps_begin(steps, "Create the new pools");
        has_new_pool = true;
        declare_pool(steps, pool, &files);
        if (sw_node_resource(pool->example, SW_GPU SW_SHARED_SUFFIX))
            sw_steps_note(steps,
                          "Pool %s offers " SW_GPU SW_SHARED_SUFFIX ". dcgm-exporter names its "
                          "pods only if NVIDIA_RESOURCE_NAMES lists that resource.",
                          pool->name);
    }
    SW_EACH (file, files)
        has_overlay |= file->is_overlay;
    if (has_overlay)
        sw_steps_note(steps, "A NodeOverlay needs Karpenter's NodeOverlay feature gate. Without "
                             "it, Karpenter cannot add nodes for GPU replicas or slices.");
    if (!has_new_pool)
        return;
    apply_files(steps, &files, "apply");
    sw_steps_begin_undo(steps);
    apply_files(steps, &files, "delete --ignore-not-found");
}
