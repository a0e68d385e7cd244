#include "shared/model/pool_status.h"

#include <inttypes.h>

#include "shared/base/map.h"

struct survey {
    const char *cluster; /* this one, as Cluster API names it; NULL if unknown */
    SW_LIST(const struct sw_node_info *) shared; /* no two of which are alike */
};

static bool shares(const struct sw_node_info *node)
{
    SW_EACH (resource, node->resources)
        if (sw_is_surely_shared(resource->sharing))
            return true;
    return node->hardware.hami;
}

/* If no node names its cluster, the objects must all name the same one. */
static const char *only_cluster(const struct sw_pool_discovery *discovery)
{
    const char *only = NULL;

    SW_EACH (discovered, discovery->all) {
        const char *cluster = discovered->source->cluster_api.cluster;

        if (cluster && only && !sw_streq(cluster, only))
            return NULL;
        only = cluster ? cluster : only;
    }
    return only;
}

static struct survey survey_nodes(const struct sw_cow_map *nodes, struct sw_arena *arena)
{
    const struct sw_node_info *node;
    struct survey survey = {0};
    struct sw_map seen = {0};

    SW_COW_EACH (node, nodes) {
        uint64_t fingerprint;

        if (sw_is_set(node->object->cluster_api.cluster))
            survey.cluster = node->object->cluster_api.cluster;
        if (!shares(node))
            continue;
        memcpy(&fingerprint, node->fingerprint, sizeof fingerprint);

        const char *machine_set = node->object->cluster_api.machine_set;
        const char *key =
            sw_arena_printf(arena, "%" PRIx64 " %s", fingerprint, machine_set ? machine_set : "");
        if (!sw_map_get(&seen, key)) {
            sw_map_set(&seen, arena, key, node);
            *SW_PUSH(arena, survey.shared) = node;
        }
    }
    return survey;
}

/* A MachineDeployment names each of its MachineSets after itself, with a suffix. */
static bool belongs_to(const struct sw_node_info *node, const struct sw_pool_source *source)
{
    const char *machine_set = node->object->cluster_api.machine_set;

    if (!source->cluster_api.cluster || !sw_is_set(machine_set))
        return sw_labels_contain(&node->labels, &source->selector);

    const char *rest = sw_startswith(machine_set, source->meta.name);
    return rest && (*rest == '\0' || strrchr(rest, '-') == rest);
}

static enum sw_pool_status status_of(const struct sw_discovered *discovered,
                                     const struct survey *survey)
{
    const char *cluster = discovered->source->cluster_api.cluster;

    if (cluster && !(survey->cluster && sw_streq(cluster, survey->cluster)))
        return SW_POOL_OF_OTHER_CLUSTER;
    SW_EACH (pool, discovered->pools)
        if (pool->sharing != SW_SHARING_NONE)
            return SW_POOL_COUNTS;
    SW_EACH (node, survey->shared)
        if (discovered->pools.count > 0 && belongs_to(*node, discovered->source))
            return SW_POOL_CONTRADICTED;
    return SW_POOL_COUNTS;
}

const enum sw_pool_status *sw_pool_statuses(const struct sw_pool_discovery *discovery,
                                            const struct sw_cow_map *nodes, struct sw_arena *arena)
{
    if (discovery->all.count == 0)
        return NULL;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    enum sw_pool_status *statuses = SW_NEW(arena, enum sw_pool_status, discovery->all.count);
    struct survey survey = survey_nodes(nodes, &scratch);

    if (!survey.cluster)
        survey.cluster = only_cluster(discovery);
    for (size_t i = 0; i < discovery->all.count; i++)
        statuses[i] = status_of(&discovery->all.items[i], &survey);
    return statuses;
}
