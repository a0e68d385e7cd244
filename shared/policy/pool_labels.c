#include "shared/policy/pool_labels.h"

#include "shared/model/selection.h"

static void read_key(struct sw_pool_labels *labels, const char *key)
{
    sw_label_set_add(&labels->on_whole_gpus, labels->arena, key, NULL);
    SW_EACH (equivalent, labels->cluster->equivalence->all) {
        const struct sw_node_info *node = equivalent->nodes.items[0];
        const struct sw_gpu_resource *advertised = sw_node_resource(node, labels->resource);

        if (advertised && !sw_is_surely_shared(advertised->sharing))
            sw_label_set_add(&labels->on_whole_gpus, labels->arena, key,
                             sw_labels_get(&node->labels, key));
    }
}

bool sw_label_is_only_on_shared_nodes(struct sw_pool_labels *labels, const struct sw_label *label)
{
    if (sw_label_is_generic(label->key))
        return false;
    if (!sw_label_set_has_key(&labels->on_whole_gpus, label->key))
        read_key(labels, label->key);
    return !sw_label_set_has(&labels->on_whole_gpus, label->key, label->value);
}

/* The higher this is, the less likely the label is to appear on nodes with whole GPUs later. */
static int specificity(const struct sw_label *label)
{
    if (strstr(label->key, "pool") || strstr(label->key, "group"))
        return 2;
    return strstr(label->key, "kubernetes.io/") || strstr(label->key, "karpenter.") ? 0 : 1;
}

/* A term cannot express "not all of these labels", so one label must stand for the pool. */
const struct sw_label *sw_pool_label(struct sw_pool_labels *labels,
                                     const struct sw_declared_pool *pool)
{
    const struct sw_label *chosen = NULL;

    if (pool->sharing == SW_SHARING_NONE)
        return NULL;
    SW_EACH (label, pool->node_labels)
        if (sw_label_is_only_on_shared_nodes(labels, label) &&
            (!chosen || specificity(label) > specificity(chosen)))
            chosen = label;
    if (chosen || !pool->future)
        return chosen;

    /* A source that has whole GPUs too gives its shared nodes a label that the autoscaler knows. */
    SW_EACH (label, pool->future->labels)
        if ((sw_streq(label->key, SW_LABEL_PLUGIN_CONFIG) ||
             sw_label_sharing(labels->resource, label->key, label->value) != SW_SHARING_NONE) &&
            sw_label_is_only_on_shared_nodes(labels, label))
            return label;
    return NULL;
}

struct survey {
    const struct sw_cluster_state *cluster;
    struct sw_arena arena;
    struct sw_map resources;
};

struct resource_survey {
    struct sw_pool_labels labels;
    struct sw_label_set of_discovered_pools; /* the labels that stand for them */
};

static struct resource_survey *survey_resource(struct survey *survey, const char *name)
{
    struct resource_survey *resource = sw_map_get(&survey->resources, name);
    if (resource)
        return resource;

    resource = SW_NEW(&survey->arena, struct resource_survey, 1);
    resource->labels = (struct sw_pool_labels){survey->cluster, name, .arena = &survey->arena};
    sw_map_set(&survey->resources, &survey->arena, name, resource);
    SW_EACH (pool, survey->cluster->equivalence->pools) {
        const struct sw_label *label =
            (*pool)->future ? sw_pool_label(&resource->labels, *pool) : NULL;

        if (label)
            sw_label_set_add(&resource->of_discovered_pools, &survey->arena, label->key,
                             label->value);
    }
    return resource;
}

static bool is_unmarked_resource(struct survey *survey, const struct sw_node_info *node,
                                 const struct sw_gpu_resource *advertised)
{
    if (!sw_is_surely_shared(advertised->sharing) || sw_resource_is_shared(advertised->name) ||
        advertised->from_dra)
        return false;
    if (sw_labels_sharing(&node->object->labels, advertised->name) != SW_SHARING_NONE)
        return false;

    struct resource_survey *resource = survey_resource(survey, advertised->name);
    SW_EACH (label, node->labels)
        if (sw_label_set_has(&resource->of_discovered_pools, label->key, label->value))
            return false;

    const struct sw_label *own =
        node->declared ? sw_pool_label(&resource->labels, node->declared) : NULL;
    return !own || !sw_labels_has(&node->labels, own->key, own->value);
}

static bool is_unmarked_node(struct survey *survey, const struct sw_node_info *node)
{
    SW_EACH (resource, node->resources)
        if (is_unmarked_resource(survey, node, resource))
            return true;
    return false;
}

static bool is_unmarked_pool(struct survey *survey, const struct sw_declared_pool *pool)
{
    SW_EACH (amount, pool->resources)
        if (pool->sharing != SW_SHARING_NONE && !sw_resource_is_shared(amount->resource) &&
            !sw_pool_label(&survey_resource(survey, amount->resource)->labels, pool))
            return true;
    return false;
}

struct sw_unmarked sw_unmarked_of(const struct sw_cluster_state *cluster, struct sw_arena *arena)
{
    struct survey survey = {.cluster = cluster};
    struct sw_unmarked unmarked = {0};
    struct sw_map pool_names = {0};
    const struct sw_node_info *node;

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE])
        if (is_unmarked_node(&survey, node))
            *SW_PUSH(arena, unmarked.nodes) = node->meta.name;
    sw_texts_sort(&unmarked.nodes);
    SW_EACH (pool, cluster->equivalence->pools)
        if (is_unmarked_pool(&survey, *pool) &&
            sw_map_add_key(&pool_names, &survey.arena, (*pool)->name))
            *SW_PUSH(arena, unmarked.pools) = (*pool)->name;
    sw_arena_done(&survey.arena);
    return unmarked;
}
