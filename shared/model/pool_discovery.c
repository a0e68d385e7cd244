#include "shared/model/pool_discovery.h"

#include "shared/model/pool_inventory.h"

static const struct {
    enum sw_kind kind;
    const char *name;
} source_kinds[] = {
    {SW_KIND_NODE_POOL, "NodePool"},
    {SW_KIND_COMPUTE_CLASS, "ComputeClass"},
    {SW_KIND_MACHINE_DEPLOYMENT, "MachineDeployment"},
    {SW_KIND_MACHINE_SET, "MachineSet"},
};

struct builder {
    const struct sw_discovery_inputs *inputs;
    struct sw_pool_discovery *discovery;
    struct sw_arena *arena, scratch;
    sw_labels *type_labels[SW_CLOUD_COUNT]; /* of each instance type, made on first use */
    size_t pools;
};

/* One kind of node that a template allows. */
struct shape {
    struct sw_gpu_set gpus;
    int64_t cpu_milli, memory_bytes;
    const sw_labels *labels; /* the instance type's, or NULL */
    struct sw_inventory inventory;
    bool is_taken;
};
typedef SW_LIST(struct shape) shape_list;

static const sw_labels *labels_of_types(struct builder *builder, const struct sw_cloud *cloud)
{
    sw_labels **labels = &builder->type_labels[cloud - sw_clouds];

    if (!*labels) {
        *labels = SW_NEW(builder->arena, sw_labels, cloud->types.count);
        for (size_t i = 0; i < cloud->types.count; i++)
            (*labels)[i] = sw_instance_type_labels(cloud, &cloud->types.items[i], builder->arena);
    }
    return *labels;
}

static bool is_in_table(struct builder *builder, const struct sw_cloud *cloud, const char *key,
                        const char *value)
{
    const sw_labels *labels = labels_of_types(builder, cloud);

    for (size_t i = 0; i < cloud->types.count; i++)
        if (sw_labels_has(&labels[i], key, value))
            return true;
    return false;
}

static bool names_newer_gpus(struct builder *builder, const struct sw_cloud *cloud,
                             const sw_selector_term *requirements)
{
    SW_EACH (requirement, *requirements)
        if (sw_endswith(requirement->key, "-gpu-manufacturer") &&
            !sw_requirement_accepts(requirement, "nvidia"))
            return false;
    SW_EACH (requirement, *requirements)
        SW_EACH (value, requirement->values)
            if (requirement->op == SW_OP_IN &&
                sw_instance_label_names_gpus(requirement->key, *value) &&
                !is_in_table(builder, cloud, requirement->key, *value))
                return true;
    return false;
}

/* In a cloud whose instance types we do not know, a pool has to mention NVIDIA's GPUs. */
static bool mentions_gpus(const struct sw_pool_source *source,
                          const struct sw_node_template *template)
{
    SW_EACH (taint, template->taints)
        if (sw_resource_is_nvidia(taint->key))
            return true;
    SW_EACH (label, template->labels)
        if (sw_startswith(label->key, "nvidia.com/"))
            return true;
    return source->karpenter.gpu_limit > 0;
}

static shape_list shapes_of(struct builder *builder, const struct sw_pool_source *source,
                            const struct sw_node_template *template)
{
    const struct sw_cloud *cloud = source->karpenter.cloud;
    shape_list shapes = {0};

    if (template->resource) {
        *SW_PUSH(&builder->scratch, shapes) =
            (struct shape){.gpus = template->gpus,
                           .cpu_milli = template->cpu_milli,
                           .memory_bytes = template->memory_bytes};
        return shapes;
    }
    if (cloud ? names_newer_gpus(builder, cloud, &template->requirements)
              : mentions_gpus(source, template)) {
        SW_PUSH(&builder->scratch, shapes)->gpus.product = "";
        return shapes;
    }
    for (size_t i = 0; cloud && i < cloud->types.count; i++) {
        const struct sw_instance_type *type = &cloud->types.items[i];
        const sw_labels *labels = &labels_of_types(builder, cloud)[i];
        int64_t limit = source->karpenter.gpu_limit;

        if ((limit == 0 || type->gpus.count <= limit) &&
            sw_instance_type_is_allowed(labels, &template->requirements))
            *SW_PUSH(&builder->scratch, shapes) =
                (struct shape){.gpus = type->gpus,
                               .cpu_milli = type->cpus * 1000,
                               .memory_bytes = type->memory_gib << 30,
                               .labels = labels};
    }
    return shapes;
}

/* Why we cannot tell what the GPU Operator does with such a node's sharing, or NULL. */
static const char *doubt_about_key(struct builder *builder, const struct sw_node_config *config)
{
    const struct sw_gpu_operator *gpu_operator = builder->inputs->gpu_operator;

    if (builder->inputs->may_miss_cluster_policy ||
        (gpu_operator->policy && gpu_operator->policy->problem))
        return "the GPU Operator's ClusterPolicy, which may turn on sharing, could not be read";
    if (!sw_is_set(config->key_name) || (config->is_default_key && !config->runs_plugin))
        return NULL;

    const char *why = NULL;
    if (!config->runs_plugin)
        why = "is for a device plugin that the GPU Operator does not run";
    else if (!gpu_operator->plugin_configs)
        why = "is in no ConfigMap of the GPU Operator that was read";
    else if (!config->key)
        why = "is not in the GPU Operator's ConfigMap";
    else if (config->key->problem)
        why = "cannot be understood";
    else if (config->key->sharing != SW_SHARING_NONE && config->key->least_replicas < 2)
        why = "has fewer than 2 replicas";
    return why ? sw_arena_printf(builder->arena, "its device plugin config \"%.80s\" %s",
                                 config->key_name, why)
               : NULL;
}

static const char *doubt_about_class(struct builder *builder, const char *name,
                                     const struct sw_node_class *class)
{
    if (!name || (class && !class->problem))
        return NULL;
    return sw_arena_printf(builder->arena, "its EC2NodeClass \"%.80s\" %s", name,
                           class ? "cannot be understood" : "was not found");
}

/* Returns why the config cannot be worked out, or NULL. One sign of sharing settles any doubt. */
static const char *find_config(struct builder *builder, const struct sw_pool_source *source,
                               const struct sw_node_template *template,
                               struct sw_pool_config *config)
{
    *config = (struct sw_pool_config){
        .labels = &template->labels,
        .resource = template->resource ? template->resource : SW_GPU,
        .models = &builder->inputs->settings->models,
        .node = {.key_name = "", .layout_name = "", .mig_strategy = ""},
    };
    if (source->has_own_plugin)
        return NULL;

    const char *class_name = source->karpenter.node_class;
    const struct sw_node_class *class =
        class_name ? sw_cow_map_get(builder->inputs->objects[SW_KIND_NODE_CLASS], class_name)
                   : NULL;
    sw_labels labels = {0};
    if (class)
        SW_EACH (label, class->labels)
            *SW_PUSH(&builder->scratch, labels) = *label;
    SW_EACH (label, template->labels)
        sw_labels_set(&labels, &builder->scratch, label->key, label->value);
    config->node = sw_node_config_of(builder->inputs->gpu_operator, &labels);

    const char *doubt = doubt_about_key(builder, &config->node);
    if (doubt || !config->node.runs_plugin)
        config->node.key = NULL;
    doubt = doubt ? doubt : doubt_about_class(builder, class_name, class);
    if (class && !class->problem) {
        config->mig_profiles = &class->mig_profiles;
        if (class->plugin.sharing != SW_SHARING_NONE)
            config->node.key = &class->plugin;
    }

    if (!sw_pool_layout_is_known(&config->node))
        return sw_arena_printf(builder->arena, "its MIG layout \"%.80s\" was not found",
                               config->node.layout_name);

    bool is_shared = sw_plugin_key_replicas(config->node.key, config->resource) > 0 ||
                     sw_labels_sharing(&template->labels, config->resource) != SW_SHARING_NONE ||
                     sw_resource_is_shared(config->resource);
    return is_shared ? NULL : doubt;
}

static bool offer_the_same(const sw_gpu_resources *a, const sw_gpu_resources *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (!sw_streq(a->items[i].name, b->items[i].name) ||
            !sw_streq(a->items[i].mig_profile, b->items[i].mig_profile))
            return false;
    return a->count == b->count;
}

/* A pod can have whichever node it needs, so the pool is as large as its largest. */
static void widen(struct sw_inventory *inventory, const struct sw_inventory *other)
{
    struct sw_hardware *hardware = &inventory->hardware;

    if (hardware->model != other->hardware.model ||
        !sw_streq(hardware->product, other->hardware.product))
        *hardware = (struct sw_hardware){.product = "", .gpus = hardware->gpus};
    hardware->gpus = SW_MAX(hardware->gpus, other->hardware.gpus);
    for (size_t i = 0; i < inventory->resources.count; i++)
        if (other->resources.items[i].count > inventory->resources.items[i].count)
            inventory->resources.items[i] = other->resources.items[i];
}

/* Requires each of the instance types' labels to have a value that one of the shapes has. */
static void narrow(struct builder *builder, struct sw_future_nodes *future,
                   const shape_list *shapes)
{
    const sw_labels *first = shapes->items[0].labels;

    for (size_t i = 0; first && i < first->count; i++) {
        struct sw_requirement narrowed = {.key = first->items[i].key, .op = SW_OP_IN};

        SW_EACH (shape, *shapes)
            if (!sw_texts_contain(&narrowed.values, shape->labels->items[i].value))
                *SW_PUSH(builder->arena, narrowed.values) = shape->labels->items[i].value;
        if (narrowed.values.count == 1)
            sw_labels_set(&future->labels, builder->arena, narrowed.key, narrowed.values.items[0]);
        else
            *SW_PUSH(builder->arena, future->requirements) = narrowed;
    }
}

/* The shapes all offer the same resources. */
static struct sw_declared_pool pool_of(struct builder *builder, const struct sw_pool_source *source,
                                       const struct sw_node_template *template,
                                       const shape_list *shapes)
{
    struct sw_arena *arena = builder->arena;
    struct sw_future_nodes *future = SW_NEW(arena, struct sw_future_nodes, 1);
    struct sw_declared_pool pool = {.name = source->meta.name,
                                    .node_labels = source->selector,
                                    .taints = template->taints,
                                    .future = future};

    *future = (struct sw_future_nodes){.owner = builder->discovery,
                                       .index = builder->pools++,
                                       .cloud_prefixes = source->cloud_prefixes,
                                       .inventory = shapes->items[0].inventory};
    SW_EACH (label, template->labels)
        *SW_PUSH(arena, future->labels) = *label;
    SW_EACH (requirement, template->requirements)
        *SW_PUSH(arena, future->requirements) = *requirement;
    narrow(builder, future, shapes);

    SW_EACH (shape, *shapes) {
        widen(&future->inventory, &shape->inventory);
        pool.cpu_milli = SW_MAX(pool.cpu_milli, shape->cpu_milli);
        pool.memory_bytes = SW_MAX(pool.memory_bytes, shape->memory_bytes);
    }
    SW_EACH (resource, future->inventory.resources) {
        pool.sharing = SW_MAX(pool.sharing, resource->sharing);
        *SW_PUSH(arena, pool.resources) = (struct sw_amount){resource->name, resource->count};
    }
    return pool;
}

/* Returns why the template gives no pool, or NULL. */
static const char *add_pools(struct builder *builder, struct sw_discovered *discovered,
                             const struct sw_node_template *template, const shape_list *shapes)
{
    struct sw_pool_config config;
    const char *problem = find_config(builder, discovered->source, template, &config);
    size_t before = discovered->pools.count;

    if (problem)
        return problem;
    SW_EACH (shape, *shapes)
        shape->inventory = sw_pool_inventory(&shape->gpus, &config, builder->arena);
    SW_EACH (first, *shapes) {
        shape_list alike = {0};

        if (first->is_taken || first->inventory.resources.count == 0)
            continue;
        SW_EACH (shape, *shapes) {
            if (!offer_the_same(&first->inventory.resources, &shape->inventory.resources))
                continue;
            shape->is_taken = true;
            *SW_PUSH(&builder->scratch, alike) = *shape;
        }

        const struct sw_declared_pool pool = pool_of(builder, discovered->source, template, &alike);
        *SW_PUSH(builder->arena, discovered->pools) = pool;
    }
    return discovered->pools.count > before
               ? NULL
               : "its MIG layout is not valid for its GPUs, or for the MIG strategy";
}

/* Does a declared pool take in all of the source's nodes, or name the source itself? */
static bool is_declared(const struct sw_settings *settings, const struct sw_pool_source *source)
{
    SW_EACH (pool, settings->pools) {
        bool has_all = source->templates.count > 0;

        SW_EACH (template, source->templates)
            has_all &= sw_labels_contain(&template->labels, &pool->node_labels);
        if (has_all || (source->selector.count > 0 && !source->cluster_api.cluster &&
                        sw_labels_contain(&pool->node_labels, &source->selector)))
            return true;
    }
    return false;
}

static void add_problem(struct builder *builder, const char *subject, const char *cause)
{
    if (cause)
        *SW_PUSH(builder->arena, builder->discovery->problems) =
            (struct sw_discovery_problem){subject, cause};
}

static void hold(struct builder *builder, const void *object)
{
    *SW_PUSH(builder->arena, builder->discovery->held) = sw_ref(object);
}

static void add_source(struct builder *builder, const char *kind,
                       const struct sw_pool_source *source)
{
    struct sw_discovered discovered = {
        .source = source,
        .subject = sw_arena_printf(builder->arena, "%s %s", kind, source->meta.key),
        .is_declared = is_declared(builder->inputs->settings, source),
    };
    const char *problem = source->problem;
    bool has_gpus = source->cluster_api.uses_dra;

    hold(builder, source);
    SW_EACH (template, source->templates) {
        const shape_list shapes = shapes_of(builder, source, template);

        has_gpus |= shapes.count > 0;
        if (shapes.count > 0 && !discovered.is_declared) {
            const char *cause = add_pools(builder, &discovered, template, &shapes);

            problem = problem ? problem : cause;
        }
    }
    if (!discovered.is_declared)
        add_problem(builder, discovered.subject, problem);
    if (has_gpus)
        *SW_PUSH(builder->arena, builder->discovery->all) = discovered;
    sw_arena_done(&builder->scratch);
}

static void add_configs(struct builder *builder)
{
    const struct sw_gpu_operator *gpu_operator = builder->inputs->gpu_operator;
    const struct sw_plugin_config *configs = gpu_operator->plugin_configs;
    const struct sw_node_class *class;

    hold(builder, builder->inputs->settings);
    hold(builder, gpu_operator->policy);
    hold(builder, configs);
    if (gpu_operator->policy)
        add_problem(
            builder,
            sw_arena_printf(builder->arena, "ClusterPolicy %s", gpu_operator->policy->meta.key),
            gpu_operator->policy->problem);
    if (configs)
        SW_EACH (key, configs->keys)
            add_problem(builder,
                        sw_arena_printf(builder->arena, "ConfigMap %s, key %s", configs->meta.key,
                                        key->name),
                        key->problem);
    SW_COW_EACH (class, builder->inputs->objects[SW_KIND_NODE_CLASS]) {
        hold(builder, class);
        add_problem(builder, sw_arena_printf(builder->arena, "EC2NodeClass %s", class->meta.key),
                    class->problem);
    }
}

static void discovery_done(void *object)
{
    const struct sw_pool_discovery *discovery = object;

    SW_EACH (held, discovery->held)
        sw_unref(*held);
}

static int compare_subjects(const void *left, const void *right)
{
    const struct sw_discovered *a = left, *b = right;

    return strcmp(a->subject, b->subject);
}

struct sw_pool_discovery *sw_pool_discovery_new(const struct sw_discovery_inputs *inputs)
{
    struct sw_pool_discovery *discovery = sw_refcount_new(sizeof *discovery, discovery_done);
    struct builder builder = {
        .inputs = inputs, .discovery = discovery, .arena = sw_refcount_arena(discovery)};
    const struct sw_pool_source *source;

    discovery->digest = sw_discovery_digest(inputs);
    add_configs(&builder);
    for (size_t i = 0; i < SW_COUNT(source_kinds); i++)
        SW_COW_EACH (source, inputs->objects[source_kinds[i].kind])
            add_source(&builder, source_kinds[i].name, source);
    SW_SORT(discovery->all, compare_subjects);
    SW_SORT(discovery->problems, sw_by_first_text);
    return discovery;
}

/* The maps have no useful order, so the objects' digests are added up. */
uint64_t sw_discovery_digest(const struct sw_discovery_inputs *inputs)
{
    uint64_t digest =
        sw_gpu_operator_digest(inputs->gpu_operator) + inputs->may_miss_cluster_policy;
    const struct sw_pool_source *source;
    const struct sw_node_class *class;

    for (size_t i = 0; i < SW_COUNT(source_kinds); i++)
        SW_COW_EACH (source, inputs->objects[source_kinds[i].kind])
            digest += source->digest;
    SW_COW_EACH (class, inputs->objects[SW_KIND_NODE_CLASS])
        digest += class->digest;
    return digest;
}

bool sw_kind_describes_pools(enum sw_kind kind)
{
    for (size_t i = 0; i < SW_COUNT(source_kinds); i++)
        if (source_kinds[i].kind == kind)
            return true;
    return kind == SW_KIND_NODE_CLASS || kind == SW_KIND_CLUSTER_POLICY ||
           kind == SW_KIND_CONFIG_MAP;
}
