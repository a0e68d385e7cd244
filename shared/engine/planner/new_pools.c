#include "shared/engine/planner/new_pools.h"

#include <ctype.h>
#include <inttypes.h>

#include "shared/model/plugin_keys.h"
#include "shared/model/prices.h"

#define LABEL_MIG_STRATEGY "nvidia.com/mig.strategy"

enum {
    MAX_FAMILIES = 8,    /* only the most expensive ones get new pools, which bounds the search */
    MAX_PROFILES = 8,    /* of a model */
    MAX_NAME_LENGTH = 58 /* a label's value has 63 characters, and a number may follow */
};

struct maker {
    struct sw_fleet *fleet;
    const struct sw_fleet_node *base; /* of the family that gets the pools */
    bool has_single_strategy;         /* some node offers slices as nvidia.com/gpu */
};

static const struct sw_node_info *info_of(const struct sw_fleet *fleet, struct sw_node *node,
                                          bool is_new_pool)
{
    struct sw_node_context context = sw_cluster_node_context(fleet->cluster);

    if (is_new_pool) /* The operator does not have its config yet. */
        context.gpu_operator = (struct sw_gpu_operator){0};
    node->capacity = node->allocatable;

    const struct sw_node_info *info = sw_node_info_new(node, NULL, &context, fleet->now);
    *SW_PUSH(fleet->plan_arena, *fleet->references) = info;
    return info;
}

/* The copy has no labels yet. It borrows from the cluster state. */
static struct sw_node *copy_of(const struct sw_node_info *info)
{
    struct sw_node *node = sw_refcount_new(sizeof *node, NULL);

    *node = *info->object;
    node->labels = node->steering_labels = (sw_labels){0};
    node->recorded = NULL;
    return node;
}

/* NVIDIA's labels for the driver and the operator's own pods belong to the node. */
static bool belongs_to_pool(const struct sw_node_info *node, const char *key)
{
    if (sw_is_one_of(key, SW_TEXTS(SW_LABEL_POOL, SW_POOL_LABELS)))
        return true; /* even if its value has the node's name in it */
    if (sw_texts_contain(&node->per_node_keys, key))
        return false;
    if (node->declared && sw_labels_get(&node->declared->node_labels, key))
        return true;
    if (sw_startswith(key, "nvidia.com/"))
        return sw_label_is_discovered(key) || sw_streq(key, SW_LABEL_PLUGIN_CONFIG);
    return sw_label_names_hardware(key);
}

const struct sw_node_info *sw_node_in_pool(const struct sw_fleet *fleet,
                                           const struct sw_fleet_node *node,
                                           struct sw_fleet_pool *pool)
{
    if (node->pool == pool)
        return node->info;
    if (!pool->joined)
        pool->joined = SW_NEW(fleet->arena, const struct sw_node_info *, fleet->nodes.count);
    if (pool->joined[node->index])
        return pool->joined[node->index];

    const struct sw_node_info *example = pool->about.example;
    SW_AUTO_UNREF struct sw_node *copy = copy_of(node->info);
    struct sw_arena *arena = sw_refcount_arena(copy);

    SW_EACH (label, node->info->labels)
        if (!belongs_to_pool(node->info, label->key))
            sw_labels_set(&copy->labels, arena, label->key, label->value);
    SW_EACH (label, example->labels)
        if (belongs_to_pool(example, label->key))
            sw_labels_set(&copy->labels, arena, label->key, label->value);
    copy->taints = example->taints;
    copy->allocatable = (sw_amounts){0};
    SW_EACH (resource, example->resources)
        *SW_PUSH(arena, copy->allocatable) = (struct sw_amount){resource->name, resource->count};
    pool->joined[node->index] = info_of(fleet, copy, pool->base != NULL);
    return pool->joined[node->index];
}

bool sw_pool_needs_mixed_strategy(const struct sw_fleet_pool *pool)
{
    return pool->base && sw_labels_has(&pool->about.example->labels, LABEL_MIG_STRATEGY, "mixed") &&
           pool->about.layout.slices.count > 0 &&
           !sw_labels_has(&pool->base->about.example->labels, LABEL_MIG_STRATEGY, "mixed") &&
           !sw_node_has_mig(pool->base->about.example);
}

/* Sets the labels that GPU feature discovery would write for one resource. */
static void describe_resource(struct sw_node *node, const char *resource, const char *product,
                              int64_t devices, int64_t mib, const struct sw_pool_layout *layout)
{
    struct sw_arena *arena = sw_refcount_arena(node);
    const struct sw_label properties[] = {
        {"product", product},
        {"count", sw_arena_printf(arena, "%" PRId64, devices)},
        {"memory", sw_arena_printf(arena, "%" PRId64, mib)},
        {"replicas", sw_arena_printf(arena, "%" PRId64, layout->replicas)},
        {"sharing-strategy", sw_sharing_names[layout->sharing]},
    };

    for (size_t i = 0; i < SW_COUNT(properties); i++)
        sw_labels_set(&node->labels, arena,
                      sw_arena_text(arena, sw_resource_label(resource, properties[i].key).text),
                      properties[i].value);
}

static void set_gpus(const struct maker *maker, const struct sw_pool_layout *layout,
                     struct sw_node *node)
{
    const struct sw_hardware *hardware = &maker->base->info->hardware;
    struct sw_arena *arena = sw_refcount_arena(node);

    node->allocatable = (sw_amounts){0};
    describe_resource(node, SW_GPU, hardware->product, hardware->gpus, hardware->gpu_mib, layout);
    if (layout->slices.count == 0)
        *SW_PUSH(arena, node->allocatable) =
            (struct sw_amount){layout->replicas > 1 ? SW_GPU SW_SHARED_SUFFIX : SW_GPU,
                               hardware->gpus * layout->replicas};
    SW_EACH (slice, layout->slices) {
        const char *resource = maker->has_single_strategy
                                   ? SW_GPU
                                   : sw_arena_printf(arena, "nvidia.com/mig-%s", slice->resource);
        int64_t count = hardware->gpus * slice->count;

        *SW_PUSH(arena, node->allocatable) = (struct sw_amount){resource, count};
        describe_resource(
            node, resource, sw_arena_printf(arena, "%s-MIG-%s", hardware->product, slice->resource),
            count, sw_mig_profile_find(hardware->model, slice->resource)->memory_mib, layout);
        sw_labels_set(&node->labels, arena, LABEL_MIG_STRATEGY,
                      maker->has_single_strategy ? "single" : "mixed");
    }
}

static const struct sw_node_info *example_of(const struct maker *maker,
                                             const struct sw_planned_pool *pool)
{
    const struct sw_node_info *base = maker->base->info;
    SW_AUTO_UNREF struct sw_node *node = copy_of(base);
    struct sw_arena *arena = sw_refcount_arena(node);

    SW_EACH (label, base->labels) {
        bool declares = base->declared && sw_labels_get(&base->declared->node_labels, label->key);

        if (!declares &&
            !sw_startswith_one_of(label->key, SW_TEXTS("nvidia.com/mig-", SW_LABEL_MIG_CONFIG,
                                                       SW_LABEL_PLUGIN_CONFIG)))
            sw_labels_set(&node->labels, arena, label->key, label->value);
    }
    sw_labels_set(&node->labels, arena, pool->label.key, pool->label.value);
    if (pool->layout.mig_config)
        sw_labels_set(&node->labels, arena, SW_LABEL_MIG_CONFIG, pool->layout.mig_config);
    if (pool->layout.plugin_config)
        sw_labels_set(&node->labels, arena, SW_LABEL_PLUGIN_CONFIG, pool->layout.plugin_config);
    set_gpus(maker, &pool->layout, node);
    return info_of(maker->fleet, node, true);
}

static bool is_taken(const struct sw_fleet *fleet, const char *name)
{
    SW_EACH (pool, fleet->pools)
        if (sw_streq((*pool)->about.name, name))
            return true;
    SW_EACH (declared, fleet->cluster->equivalence->pools)
        if (sw_streq((*declared)->name, name))
            return true;
    return false;
}

/* The name is valid as a label's value, and as a NodePool's name. */
static const char *name_for(const struct maker *maker, const char *suffix)
{
    const char *base = maker->base->pool->about.name;
    struct sw_arena *arena = maker->fleet->plan_arena;
    SW_AUTO_BUF struct sw_buf stem = {0};

    sw_buf_printf(&stem, "%.*s-%s", MAX_NAME_LENGTH - 1 - (int)strlen(suffix), base, suffix);
    for (char *at = stem.data; *at != '\0'; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '-';

    const char *start = stem.data + strspn(stem.data, "-"), *name = sw_arena_text(arena, start);
    for (int number = 2; is_taken(maker->fleet, name); number++)
        name = sw_arena_printf(arena, "%s-%d", start, number);
    return name;
}

static bool has_layout(const struct sw_fleet_pool *pool, const struct sw_pool_layout *layout)
{
    const struct sw_node_info *node = pool->about.example;

    if (pool->about.layout.replicas != layout->replicas ||
        sw_node_has_mig(node) != (layout->slices.count > 0) ||
        node->resources.count != SW_MAX(layout->slices.count, 1))
        return false;
    SW_EACH (resource, node->resources)
        if (layout->slices.count > 0 &&
            resource->devices !=
                node->hardware.gpus * sw_amounts_get(&layout->slices, resource->mig_profile))
            return false;
    return true;
}

static const char *pool_key_of(const struct sw_node_info *node)
{
    for (const char *const *key = SW_TEXTS(SW_LABEL_POOL, SW_POOL_LABELS); *key; key++)
        if (sw_labels_get(&node->labels, *key))
            return *key;
    return SW_LABEL_POOL;
}

static void add_pool(const struct maker *maker, const char *suffix, struct sw_pool_layout layout)
{
    struct sw_fleet *fleet = maker->fleet;
    const struct sw_fleet_node *base = maker->base;

    SW_EACH (other, fleet->pools)
        if ((*other)->family == base->family && (*other)->about.label.key &&
            has_layout(*other, &layout))
            return;

    /* Without these, the node would keep its slices, or get the operator's default sharing. */
    const struct sw_cluster_policy *policy = fleet->cluster->gpu_operator.policy;
    if (!layout.mig_config && sw_node_has_mig(base->info))
        layout =
            (struct sw_pool_layout){layout.sharing, layout.replicas, .mig_config = "all-disabled",
                                    .plugin_config = layout.plugin_config, .is_stock = true};
    if (!layout.plugin_config &&
        (base->pool->about.layout.replicas > 1 || (policy && sw_is_set(policy->plugin_config_map))))
        layout.plugin_config = SW_PLUGIN_KEY_WHOLE;

    struct sw_fleet_pool *pool = SW_NEW(fleet->arena, struct sw_fleet_pool, 1);
    const char *name = name_for(maker, suffix);
    *pool = (struct sw_fleet_pool){
        .index = fleet->pools.count,
        .about = {name,
                  {pool_key_of(base->info), name},
                  sw_labels_first(&base->info->labels, SW_TEXTS(SW_INSTANCE_TYPE_LABELS)),
                  .layout = layout},
        .base = base->pool,
        .example_node = base,
        .family = base->family,

    };
    pool->about.example = example_of(maker, &pool->about);
    pool->per_node = (struct sw_node_sum){base->weight, sw_offered_gpus(pool->about.example)};
    *SW_PUSH(fleet->arena, fleet->pools) = pool;
}

/* NVIDIA's "all-balanced" has two of the smallest slices, and one each of two and of three compute
 * slices where the GPU has room. */
static bool is_balanced(const struct sw_gpu_model *model, const int *counts)
{
    for (size_t i = 0; i < model->profiles.count; i++) {
        int size = model->profiles.items[i].compute_slices;

        if (counts[i] != (i == 0 ? 2 : size == 2 || size == 3))
            return false;
    }
    return true;
}

static void add_mig_pool(const struct maker *maker, const int *counts)
{
    const struct sw_gpu_model *model = maker->base->info->hardware.model;
    struct sw_arena *arena = maker->fleet->plan_arena;
    struct sw_pool_layout layout = {.replicas = 1, .is_stock = true};
    SW_AUTO_BUF struct sw_buf spelled = {0};

    SW_EACH (profile, model->profiles) {
        int count = counts[profile - model->profiles.items];

        if (count > 0) {
            *SW_PUSH(arena, layout.slices) = (struct sw_amount){profile->name, count};
            sw_buf_printf(&spelled, "-%dx%s", count, profile->name);
        }
    }
    if (layout.slices.count == 1) {
        layout.mig_config = sw_arena_printf(arena, "all-%s", layout.slices.items[0].resource);
        add_pool(maker, layout.slices.items[0].resource, layout);
    } else if (maker->has_single_strategy) {
        return;
    } else if (is_balanced(model, counts)) {
        layout.mig_config = "all-balanced";
        add_pool(maker, "balanced", layout);
    } else {
        layout.is_stock = false;
        layout.mig_config = sw_arena_printf(arena, "sliceward%s", spelled.data);
        add_pool(maker, spelled.data + 1, layout);
    }
}

/* Is this a layout worth trying? It is if it has one profile as often as a GPU holds it, or several
 * that use all the compute. */
static bool is_full(const struct sw_gpu_model *model, const int *counts)
{
    const struct sw_mig_profile *whole = &model->profiles.items[model->profiles.count - 1];
    int compute = 0, memory = 0, kinds = 0;
    bool is_uniform = false;

    SW_EACH (profile, model->profiles) {
        int count = counts[profile - model->profiles.items];

        compute += count * profile->compute_slices;
        memory += count * profile->memory_slices;
        kinds += count > 0;
        is_uniform |= count == profile->per_gpu && count > 1;
    }
    if (kinds == 1)
        return is_uniform;
    return compute == whole->compute_slices && memory <= whole->memory_slices;
}

static void add_mig_pools(const struct maker *maker)
{
    const struct sw_gpu_model *model = maker->base->info->hardware.model;
    int counts[MAX_PROFILES] = {0};

    if (model->profiles.count > MAX_PROFILES)
        return;
    for (size_t at = 0; at < model->profiles.count;) {
        if (counts[at] >= SW_MIN(model->profiles.items[at].per_gpu, 7)) {
            counts[at++] = 0;
            continue;
        }
        counts[at]++;
        at = 0;
        if (is_full(model, counts))
            add_mig_pool(maker, counts);
    }
}

/* New GPU replicas have a name of their own, so that no pod gets one without asking. */
static void add_family_pools(const struct maker *maker)
{
    add_pool(maker, "whole", (struct sw_pool_layout){.replicas = 1});
    for (int replicas = 2; replicas <= maker->fleet->cluster->settings->engine.max_replicas;
         replicas += SW_MAX(1, replicas / 2)) {
        struct sw_arena *arena = maker->fleet->plan_arena;

        add_pool(maker, sw_arena_printf(arena, "shared-%d", replicas),
                 (struct sw_pool_layout){
                     SW_SHARING_TIME_SLICING, replicas,
                     .plugin_config = sw_plugin_key_name(
                         (struct sw_plugin_sharing){replicas, .renamed = true}, arena)});
    }
    if (sw_supports_mig(&maker->base->info->hardware))
        add_mig_pools(maker);
}

struct family {
    const struct sw_fleet_node *base; /* one with whole GPUs, if it has any */
    double weight;
};

static int compare_families(const void *left, const void *right)
{
    const struct family *a = left, *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->base ? (a->base->index > b->base->index) - (a->base->index < b->base->index) : 0;
}

static bool is_whole(const struct sw_fleet_node *node)
{
    return node->pool->about.layout.replicas == 1 && !sw_node_has_mig(node->info);
}

void sw_fleet_add_new_pools(struct sw_fleet *fleet)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct family) families = {SW_NEW(&scratch, struct family, fleet->family_count),
                                       fleet->family_count};
    struct maker maker = {.fleet = fleet};

    SW_EACH (node, fleet->nodes) {
        SW_EACH (resource, node->info->resources)
            maker.has_single_strategy |= sw_is_set(resource->mig_profile) && !resource->from_dra &&
                                         !sw_resource_mig_profile(resource->name);
        if (node->family == SIZE_MAX || node->pool->frozen_because)
            continue;

        struct family *family = &families.items[node->family];
        if (!family->base || (is_whole(node) && !is_whole(family->base)))
            family->base = node;
        family->weight += node->weight;
    }
    SW_SORT(families, compare_families);
    for (size_t i = 0; i < SW_MIN(families.count, MAX_FAMILIES) && families.items[i].base; i++) {
        maker.base = families.items[i].base;
        add_family_pools(&maker);
    }
}
