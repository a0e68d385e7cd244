#include "shared/model/equivalent_nodes.h"

#include "shared/model/prices.h"

typedef SW_LIST(const struct sw_node_info *) node_list;

static void equivalence_done(void *object)
{
    const struct sw_node_equivalence *equivalence = object;

    SW_EACH (equivalent, equivalence->all)
        SW_EACH (node, equivalent->nodes)
            sw_unref(*node);
    sw_unref(equivalence->discovery);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct sw_node_info *a = *(const struct sw_node_info *const *)left,
                              *b = *(const struct sw_node_info *const *)right;
    int order = memcmp(a->fingerprint, b->fingerprint, sizeof a->fingerprint);

    return order != 0 ? order : strcmp(a->meta.name, b->meta.name);
}

static int compare_first_names(const void *left, const void *right)
{
    const struct sw_equivalent_nodes *a = left, *b = right;

    return strcmp(a->nodes.items[0]->meta.name, b->nodes.items[0]->meta.name);
}

/* Is the node in the pool, and as large as the pool declares? An autoscaler may have started a
 * smaller one. */
static bool stands_for(const struct sw_node_info *node, const struct sw_declared_pool *pool)
{
    SW_EACH (amount, pool->resources) {
        const struct sw_gpu_resource *resource = sw_node_resource(node, amount->resource);

        if (amount->count != SW_ANY_NUMBER && (!resource || resource->count < amount->count))
            return false;
    }
    return node->object && sw_labels_contain(&node->labels, &pool->node_labels);
}

static bool has_live_node(const node_list *nodes, const struct sw_declared_pool *pool)
{
    SW_EACH (node, *nodes)
        if (stands_for(*node, pool))
            return true;
    return false;
}

static int64_t least_stated(int64_t least, int64_t amount)
{
    return amount > 0 ? SW_MIN(least, amount) : least;
}

bool sw_node_is_up(const struct sw_node_info *node)
{
    if (!node->object)
        return true;
    SW_EACH (taint, node->object->temporary_taints)
        if (!sw_streq(taint->effect, "PreferNoSchedule"))
            return false;
    return !node->object->cordoned && sw_node_offers_now(node, NULL);
}

/* An amount that a node does not state is 0, and limits no pod. */
static bool is_at_least(int64_t amount, int64_t other)
{
    return amount == 0 || (other > 0 && amount >= other);
}

static bool is_as_large(const struct sw_node_info *node, const struct sw_node_info *other)
{
    return is_at_least(node->cpu_milli, other->cpu_milli) &&
           is_at_least(node->memory_bytes, other->memory_bytes);
}

static void add_if_largest(struct sw_equivalent_nodes *equivalent, const struct sw_node_info *node,
                           struct sw_arena *arena)
{
    size_t kept = 0;

    SW_EACH (other, equivalent->largest_up)
        if (is_as_large(*other, node))
            return;
    SW_EACH (other, equivalent->largest_up)
        if (!is_as_large(node, *other))
            equivalent->largest_up.items[kept++] = *other;
    equivalent->largest_up.count = kept;
    *SW_PUSH(arena, equivalent->largest_up) = node;
}

static void add_pools(struct sw_node_equivalence *equivalence, const struct sw_settings *settings,
                      node_list *members)
{
    struct sw_arena *arena = sw_refcount_arena(equivalence);

    SW_EACH (declared, settings->pools)
        *SW_PUSH(arena, equivalence->pools) = declared;
    for (size_t i = 0; i < equivalence->discovery->all.count; i++) {
        const struct sw_discovered *discovered = &equivalence->discovery->all.items[i];

        if (equivalence->statuses[i] != SW_POOL_COUNTS)
            continue;
        SW_EACH (pool, discovered->pools)
            *SW_PUSH(arena, equivalence->pools) = pool;
        /* Only its nodes will show what such a pool offers. */
        if (discovered->source->cluster_api.uses_dra && settings->autoscaled != SW_AUTOSCALED_NO)
            equivalence->may_have_empty_pools = true;
    }
    SW_EACH (pool, equivalence->pools)
        if ((*pool)->future || !has_live_node(members, *pool))
            *SW_PUSH(arena, *members) = sw_node_info_for_pool(*pool, settings);
}

/* The names are copied so that they lie together, since the filter looks up thousands at a time. */
static void index_by_node(struct sw_node_equivalence *equivalence, size_t count)
{
    struct sw_arena *arena = sw_refcount_arena(equivalence);

    sw_map_reserve(&equivalence->by_node, arena, count);
    SW_EACH (equivalent, equivalence->all)
        SW_EACH (node, equivalent->nodes)
            if ((*node)->object)
                sw_map_set(&equivalence->by_node, arena, sw_arena_text(arena, (*node)->meta.key),
                           equivalent);
}

struct sw_node_equivalence *sw_node_equivalence_new(const struct sw_cow_map *nodes,
                                                    const struct sw_settings *settings,
                                                    const struct sw_pool_discovery *discovery)
{
    struct sw_node_equivalence *equivalence =
        sw_refcount_new(sizeof *equivalence, equivalence_done);
    struct sw_arena *arena = sw_refcount_arena(equivalence);
    bool autoscaled = settings->autoscaled == SW_AUTOSCALED_YES;
    const struct sw_node_info *node;
    node_list members = {0};

    SW_COW_EACH (node, nodes) {
        autoscaled |= node->object->autoscaled && settings->autoscaled == SW_AUTOSCALED_DETECT;
        if (node->resources.count > 0)
            *SW_PUSH(arena, members) = sw_ref(node);
    }
    equivalence->may_have_empty_pools = autoscaled;
    equivalence->discovery = sw_ref(discovery);
    equivalence->statuses = sw_pool_statuses(discovery, nodes, arena);
    add_pools(equivalence, settings, &members);

    struct sw_equivalent_nodes *equivalent = NULL;
    SW_SORT(members, compare_nodes);
    SW_EACH (member, members) {
        if (!equivalent || !sw_nodes_are_equivalent(equivalent->nodes.items[0], *member)) {
            equivalent = SW_PUSH(arena, equivalence->all);
            *equivalent = (struct sw_equivalent_nodes){.nodes.items = member,
                                                       .least_cpu_milli = INT64_MAX,
                                                       .least_memory_bytes = INT64_MAX};
            equivalent->hourly_price = sw_node_hourly_price(settings, *member);
        }
        equivalent->nodes.count++;
        equivalent->least_cpu_milli =
            least_stated(equivalent->least_cpu_milli, (*member)->cpu_milli);
        equivalent->least_memory_bytes =
            least_stated(equivalent->least_memory_bytes, (*member)->memory_bytes);
        if (sw_node_is_up(*member))
            add_if_largest(equivalent, *member, arena);
    }
    SW_SORT(equivalence->all, compare_first_names);
    index_by_node(equivalence, members.count);
    return equivalence;
}

bool sw_node_equivalence_holds(const struct sw_node_info *before, const struct sw_node_info *after)
{
    if (!before)
        return after->resources.count == 0 && !after->object->autoscaled &&
               !after->object->cluster_api.cluster;
    if (!before->object->cluster_api.cluster != !after->object->cluster_api.cluster)
        return false;
    if (after->resources.count > 0 && sw_node_is_up(before) != sw_node_is_up(after))
        return false;
    SW_EACH (key, before->per_node_keys)
        if (!sw_labels_has(&after->labels, *key, sw_labels_get(&before->labels, *key)))
            return false;
    return sw_nodes_are_equivalent(before, after) && before->cpu_milli == after->cpu_milli &&
           before->memory_bytes == after->memory_bytes &&
           before->object->autoscaled == after->object->autoscaled;
}
