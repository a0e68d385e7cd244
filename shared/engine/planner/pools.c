#include "shared/engine/planner/pools.h"

#include <inttypes.h>

#include "shared/model/prices.h"

/* Beside nodes with prices, the most powerful GPU without one weighs this much of the cheapest
 * priced GPU. So a pool that has both kinds gives up those with a price first. */
#define UNPRICED_GPU_WEIGHT 0.25

/* The power of a GPU that is not in the catalogue. It is about that of a T4. */
#define UNKNOWN_GPU_POWER 150.0

/* A node stays if this many of its GPUs, on average, did work that the plan makes no room for. */
#define UNEXPLAINED_GPUS 0.1

static bool has_any(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (strcasestr(text, *words))
            return true;
    return false;
}

bool sw_label_names_hardware(const char *key)
{
    return has_any(key,
                   SW_TEXTS("gpu", "nvidia", "accelerator", "pool", "nodegroup", "/instance-"));
}

bool sw_taint_marks_hardware(const struct sw_taint *taint)
{
    const char *const *words = SW_TEXTS("gpu", "nvidia", "accelerator");

    return has_any(taint->key, words) || has_any(taint->value, words);
}

struct sw_fleet_node *sw_fleet_find_node(const struct sw_fleet *fleet, const char *name)
{
    const struct sw_node_profile *profile = sw_find_node_profile(fleet->advice->usage, name);

    return profile ? &fleet->nodes.items[profile->index] : NULL;
}

double sw_offered_gpus(const struct sw_node_info *node)
{
    double gpus = 0;

    SW_EACH (resource, node->resources) {
        if (resource->devices > 0)
            gpus += (double)resource->devices *
                    sw_mig_profile_share(node->hardware.model, resource->mig_profile);
        else if (sw_resource_is_nvidia(resource->name))
            gpus += (double)resource->count * sw_resource_gpu_share(node, resource);
    }
    if (node->hardware.gpus == 0)
        return fmax(gpus, 1);
    return gpus > 0 ? fmin(gpus, (double)node->hardware.gpus) : (double)node->hardware.gpus;
}

static double gpu_power(const struct sw_node_info *node)
{
    const struct sw_gpu_model *model = node->hardware.model;

    if (!model || model->tflops <= 0 || model->bandwidth_gbs <= 0)
        return UNKNOWN_GPU_POWER;
    return sqrt((double)model->tflops * model->bandwidth_gbs);
}

static double gpus_of(const struct sw_fleet_node *node)
{
    return (double)SW_MAX(node->info->hardware.gpus, 1);
}

static void set_weights(struct sw_fleet *fleet)
{
    double cheapest = NAN, least_power = NAN, most_power = NAN;

    SW_EACH (node, fleet->nodes) {
        fleet->unpriced_nodes += isnan(node->monthly_cost) != 0;
        if (node->monthly_cost > 0)
            cheapest = fmin(cheapest, node->monthly_cost / gpus_of(node));
        least_power = fmin(least_power, gpu_power(node->info));
        most_power = fmax(most_power, gpu_power(node->info));
    }

    double scale = isnan(cheapest) ? 1 : UNPRICED_GPU_WEIGHT * cheapest / most_power;
    SW_EACH (node, fleet->nodes)
        node->weight = node->monthly_cost > 0 ? node->monthly_cost
                                              : scale * gpu_power(node->info) * gpus_of(node);
    fleet->least_gpu_weight = isnan(cheapest) ? least_power : cheapest;
}

static void read_condition(const struct sw_fleet *fleet, struct sw_fleet_node *node)
{
    const struct sw_node *object = node->info->object;

    node->is_cordoned = object->cordoned;
    node->is_down = !sw_node_offers_now(node->info, NULL);
    SW_EACH (taint, object->temporary_taints) {
        node->is_cordoned |= sw_is_one_of(
            taint->key, SW_TEXTS("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"));
        node->is_down |= !sw_streq(taint->effect, "PreferNoSchedule");
    }
    node->is_down &= !node->is_cordoned;
    if (object->forbids_removal)
        node->kept_because = "is marked as a node that must not be removed";
    else if (node->is_down)
        node->kept_because = "is not ready";
    else if (fleet->advice->usage->nodes.items[node->index].unexplained_gpus >= UNEXPLAINED_GPUS)
        node->kept_because = "has had GPUs busy for no pod that is known";
    else if (sw_node_sharing(node->info, fleet->now) == SW_SHARING_UNKNOWN)
        node->kept_because = "has no labels yet that say what its GPUs are";
}

/* Nodes of one pool that differ only in their number of GPUs have the same key. */
static const char *layout_key(const struct sw_fleet *fleet, const struct sw_node_info *node,
                              struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf key = {0};

    sw_buf_printf(&key, "%s\n%s\n%s", sw_node_pool_name(node), node->hardware.product,
                  sw_labels_first(&node->labels, SW_TEXTS("kubernetes.io/arch")));
    sw_buf_add(&key, sw_labels_mark_spot(&node->labels) ? "\nspot" : "");
    SW_EACH (resource, node->resources)
        sw_buf_printf(&key, "\n%s %s %d %" PRId64 " %d", resource->name, resource->mig_profile,
                      (int)sw_resource_sharing(node, resource, fleet->now), resource->replicas,
                      resource->from_dra);
    return sw_arena_text(arena, key.data);
}

static const char *instance_type_of(const struct sw_node_info *node)
{
    return sw_labels_first(&node->labels, SW_TEXTS(SW_INSTANCE_TYPE_LABELS));
}

static struct sw_fleet_pool *add_pool(struct sw_fleet *fleet, const struct sw_fleet_node *first)
{
    const struct sw_node_info *info = first->info;
    struct sw_fleet_pool *pool = SW_NEW(fleet->arena, struct sw_fleet_pool, 1);
    struct sw_pool_layout layout = {
        .sharing = sw_node_sharing(info, fleet->now),
        .replicas = 1,
        .mig_config = sw_labels_get(&info->labels, SW_LABEL_MIG_CONFIG),
        .plugin_config = sw_labels_get(&info->labels, SW_LABEL_PLUGIN_CONFIG),
    };

    layout.is_stock = layout.mig_config && sw_startswith(layout.mig_config, "all-");
    SW_EACH (resource, info->resources)
        layout.replicas = SW_MAX(layout.replicas, resource->replicas);
    *pool = (struct sw_fleet_pool){
        .index = fleet->pools.count,
        .about = {.name = sw_node_pool_name(info),
                  .instance_type = instance_type_of(info),
                  .example = info,
                  .layout = layout},
        .example_node = first,

    };
    if (fleet->options->pool && !sw_streq(fleet->options->pool, pool->about.name))
        pool->frozen_because = "The plan is for another pool.";
    *SW_PUSH(fleet->arena, fleet->pools) = pool;
    return pool;
}

struct keyed_node {
    const char *key; /* first, for sorting */
    struct sw_fleet_node *node;
};

static int compare_keyed_nodes(const void *left, const void *right)
{
    const struct keyed_node *a = left, *b = right;
    int order = strcmp(a->key, b->key);

    double first = a->node->weight / gpus_of(a->node), second = b->node->weight / gpus_of(b->node);

    order = order ? order : (first > second) - (first < second);
    order = order ? order
                  : (gpus_of(a->node) < gpus_of(b->node)) - (gpus_of(a->node) > gpus_of(b->node));
    return order ? order : (a->node > b->node) - (a->node < b->node);
}

static void group_nodes(struct sw_fleet *fleet)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct keyed_node) sorted = {0};
    struct sw_fleet_pool *pool = NULL;

    SW_EACH (node, fleet->nodes)
        *SW_PUSH(&scratch, sorted) =
            (struct keyed_node){layout_key(fleet, node->info, &scratch), node};
    SW_SORT(sorted, compare_keyed_nodes);
    SW_EACH (entry, sorted) {
        if (!pool || !sw_streq(entry->key, entry[-1].key))
            pool = add_pool(fleet, entry->node);
        if (!sw_streq(pool->about.instance_type, instance_type_of(entry->node->info)))
            pool->about.instance_type = "";
        entry->node->pool = pool;
        entry->node->index_in_pool = pool->nodes.count;
        if (!entry->node->is_down && !entry->node->is_cordoned)
            pool->offered_gpus += sw_offered_gpus(entry->node->info);
        *SW_PUSH(fleet->arena, pool->nodes) = entry->node;
    }
}

static void add_up_nodes(const struct sw_fleet *fleet, struct sw_fleet_pool *pool)
{
    pool->sums = SW_NEW(fleet->arena, struct sw_node_sum, pool->nodes.count + 1);
    for (size_t i = 0; i < pool->nodes.count; i++)
        pool->sums[i + 1] =
            (struct sw_node_sum){pool->sums[i].weight + pool->nodes.items[i]->weight,
                                 pool->sums[i].gpus + sw_offered_gpus(pool->nodes.items[i]->info)};
    pool->per_node = pool->sums[1];
}

struct sw_node_sum sw_sum_of_nodes(const struct sw_fleet_pool *pool, int64_t count)
{
    size_t own = SW_MIN((size_t)count, pool->nodes.count);
    const struct sw_node_sum sum = own > 0 ? pool->sums[own] : (struct sw_node_sum){0};
    double more = (double)((size_t)count - own);

    return (struct sw_node_sum){sum.weight + more * pool->per_node.weight,
                                sum.gpus + more * pool->per_node.gpus};
}

int64_t sw_count_like(const struct sw_fleet_pool *pool, const sw_fleet_nodes *nodes)
{
    double gpus = 0;
    int64_t count = 0;

    SW_EACH (node, *nodes)
        gpus += (*node)->pool == pool ? sw_offered_gpus((*node)->info) : pool->per_node.gpus;
    while (sw_sum_of_nodes(pool, count).gpus < gpus * (1 - 1e-9))
        count++;
    return count;
}

/* The labels by which a workload could select a pool, the best first. */
static const char *const selecting_keys[] = {
    SW_LABEL_POOL,
    SW_POOL_LABELS,
    SW_LABEL_MIG_CONFIG,
    SW_LABEL_PLUGIN_CONFIG,
    SW_LABEL_INSTANCE_TYPE,
    SW_LABEL_PRODUCT,
    NULL,
};

static sw_labels selecting_labels(const struct sw_node_info *node, struct sw_arena *arena)
{
    sw_labels labels = {0};

    if (node->declared)
        SW_EACH (label, node->declared->node_labels)
            *SW_PUSH(arena, labels) = *label;
    for (const char *const *key = selecting_keys; *key; key++)
        if (sw_labels_get(&node->labels, *key))
            *SW_PUSH(arena, labels) = (struct sw_label){*key, sw_labels_get(&node->labels, *key)};
    return labels;
}

/* The nodes that have one label and offer one resource. */
struct selection {
    const struct sw_fleet_node *last;
    size_t nodes;
};

static struct selection *selection_of(struct sw_map *selections, struct sw_label label,
                                      const char *resource, struct sw_arena *arena)
{
    const char *key = sw_arena_printf(arena, "%s=%s %s", label.key, label.value, resource);
    struct selection *selection = sw_map_get(selections, key);

    if (!selection) {
        selection = SW_NEW(arena, struct selection, 1);
        sw_map_set(selections, arena, key, selection);
    }
    return selection;
}

static bool selects_only(const struct sw_fleet_pool *pool, struct sw_label label,
                         struct sw_map *selections, struct sw_arena *arena)
{
    SW_EACH (resource, pool->about.example->resources)
        if (selection_of(selections, label, resource->name, arena)->nodes != pool->nodes.count)
            return false;
    SW_EACH (node, pool->nodes)
        if (!sw_labels_has(&(*node)->info->labels, label.key, label.value))
            return false;
    return true;
}

/* A label may also be on other nodes, as long as those offer other resources. */
static void find_selecting_labels(const struct sw_fleet *fleet)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map selections = {0};

    SW_EACH (node, fleet->nodes) {
        const sw_labels labels = selecting_labels(node->info, &scratch);

        SW_EACH (label, labels) {
            SW_EACH (resource, node->info->resources) {
                struct selection *selection =
                    selection_of(&selections, *label, resource->name, &scratch);

                selection->nodes += selection->last != node;
                selection->last = node;
            }
        }
    }
    SW_EACH (entry, fleet->pools) {
        struct sw_fleet_pool *pool = *entry;
        const sw_labels labels = selecting_labels(pool->about.example, &scratch);

        SW_EACH (label, labels)
            if (!pool->about.label.key && selects_only(pool, *label, &selections, &scratch))
                pool->about.label = *label;
    }
}

/* Only the GPU Operator's labels change one node's layout. GKE and the DRA driver have none. */
static bool can_reslice(const struct sw_fleet *fleet, const struct sw_fleet_node *node)
{
    const struct sw_node_info *info = node->info;

    return !fleet->advice->nodes.items[node->index].unsliceable && info->hardware.gpus > 0 &&
           !sw_node_is_dra(info) && sw_labels_get(&info->labels, SW_LABEL_PRODUCT) &&
           !sw_labels_get(&info->labels, SW_LABEL_GKE_ACCELERATOR);
}

/* Nodes that are set aside for somebody by a taint stay so. */
static const char *family_key(const struct sw_fleet_node *node, struct sw_arena *arena)
{
    const struct sw_node_info *info = node->info;
    SW_AUTO_BUF struct sw_buf key = {0};

    sw_buf_printf(&key, "%s\n%s\n%" PRId64 " %g %d", instance_type_of(info), info->hardware.product,
                  info->hardware.gpus, node->weight, sw_labels_mark_spot(&info->labels));
    SW_EACH (taint, info->taints)
        if (!sw_taint_marks_hardware(taint))
            sw_buf_printf(&key, "\n%s=%s", taint->key, taint->value);
    return sw_arena_text(arena, key.data);
}

static void find_families(struct sw_fleet *fleet)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map firsts = {0};

    SW_EACH (node, fleet->nodes) {
        node->family = SIZE_MAX;
        if (!can_reslice(fleet, node))
            continue;

        const char *key = family_key(node, &scratch);
        const struct sw_fleet_node *first = sw_map_get(&firsts, key);
        node->family = first ? first->family : fleet->family_count++;
        if (!first)
            sw_map_set(&firsts, &scratch, key, node);
    }
    SW_EACH (entry, fleet->pools) {
        struct sw_fleet_pool *pool = *entry;
        bool has_one = pool->example_node->family != SIZE_MAX;

        SW_EACH (node, pool->nodes)
            has_one &= (*node)->family == pool->example_node->family;
        pool->family = has_one ? pool->example_node->family : fleet->family_count++;
    }
}

void sw_fleet_find_pools(struct sw_fleet *fleet)
{
    const struct sw_map *removed = fleet->options->removed_before;

    SW_EACH (profile, fleet->advice->usage->nodes) {
        const struct sw_node_info *info = profile->info;

        *SW_PUSH(fleet->arena, fleet->nodes) = (struct sw_fleet_node){
            .index = profile->index,
            .info = info,
            .zone = sw_labels_first(&info->labels, SW_TEXTS(SW_LABEL_ZONE)),
            .monthly_cost = SW_HOURS_A_MONTH * sw_node_hourly_price(fleet->cluster->settings, info),
            .was_removed_before = removed && sw_map_get(removed, info->meta.name),
        };
        read_condition(fleet, &fleet->nodes.items[profile->index]);
        fleet->has_history |= profile->utilization.samples > 0;
        fleet->has_day_of_history |= profile->utilization.samples >= SW_STEPS_TO_RESIZE;
    }
    set_weights(fleet);
    group_nodes(fleet);
    SW_EACH (pool, fleet->pools)
        add_up_nodes(fleet, *pool);
    find_selecting_labels(fleet);
    find_families(fleet);
}
