#include "shared/engine/usage/node_names.h"

#include <ctype.h>

/* It stands in an index for a name that several nodes have. */
static const char several[] = "";

static const char *lower_case(struct sw_arena *arena, const char *text, size_t length)
{
    char *copy = (char *)sw_arena_slice(arena, text, length);

    for (char *c = copy; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return copy;
}

static void index_name(struct sw_map *index, const char *key, const char *node,
                       struct sw_arena *arena)
{
    const char *known = sw_map_get(index, key);

    sw_map_set(index, arena, key, known && !sw_streq(known, node) ? several : node);
}

static void index_node(struct sw_node_finder *finder, const char *name)
{
    struct sw_arena *arena = finder->arena;

    index_name(&finder->by_host_name, name, name, arena);
    index_name(&finder->by_short_name, lower_case(arena, name, strcspn(name, ".")), name, arena);
}

static void index_nodes(struct sw_node_finder *finder)
{
    struct sw_arena *arena = finder->arena;
    const struct sw_node_info *info;

    SW_COW_EACH (info, finder->cluster->objects[SW_KIND_NODE]) {
        const char *name = info->meta.name;
        const char *label = sw_labels_get(&info->labels, "kubernetes.io/hostname");

        index_node(finder, name);
        if (label)
            index_name(&finder->by_host_name, lower_case(arena, label, strlen(label)), name, arena);
    }
    for (size_t i = 0; finder->records && i < finder->records->nodes.count; i++)
        index_node(finder, finder->records->nodes.items[i].node);
    finder->is_indexed = true;
}

/* A host name may have a domain that the node's name lacks, or lack the one that it has. Two
 * different domains are two hosts. */
static const char *node_with_host_name(struct sw_node_finder *finder, const char *host_name)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *whole = lower_case(&scratch, host_name, strlen(host_name));
    const char *without_domain = lower_case(&scratch, host_name, strcspn(host_name, "."));

    if (!finder->is_indexed)
        index_nodes(finder);

    const char *node = sw_map_get(&finder->by_host_name, whole);
    if (!node)
        node = sw_map_get(&finder->by_short_name, whole);
    if (!node)
        node = sw_map_get(&finder->by_host_name, without_domain);
    return node == several ? NULL : node;
}

static const struct sw_pod *pod_of(const struct sw_cluster_state *cluster,
                                   const struct sw_series *series)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    return sw_cluster_get(cluster, SW_KIND_POD,
                          sw_arena_printf(&scratch, "%s/%s", series->namespace, series->pod));
}

/* The host name is the node's only where the exporter is told that name, or has the host's network.
 * Elsewhere it is the exporter pod's. */
const char *sw_node_of_series(struct sw_node_finder *finder, const struct sw_series *series,
                              bool is_current)
{
    const struct sw_cluster_state *cluster = finder->cluster;
    const struct sw_node_info *named = sw_cluster_node(cluster, series->hostname);
    if (named)
        return named->meta.name;
    if (sw_is_set(series->node_label)) {
        const char *node = node_with_host_name(finder, series->node_label);

        return node ? node : series->node_label;
    }

    const struct sw_pod *exporter = sw_cluster_get(cluster, SW_KIND_POD, series->exporter);
    if (exporter && sw_is_set(exporter->node_name))
        return exporter->node_name;

    /* A pod's name can be reused on another node, so only a series that still runs is proof. */
    const struct sw_pod *pod = is_current ? pod_of(cluster, series) : NULL;
    if (pod && sw_pod_is_placed(pod))
        return pod->node_name;
    return sw_is_set(series->hostname) ? node_with_host_name(finder, series->hostname) : NULL;
}

static const char *origin_of(const struct sw_series *series)
{
    return sw_is_set(series->hostname) ? series->hostname : series->device;
}

/* It is empty if the exporter gave only the GPU's index. */
static const char *uuid_of(const struct sw_series *series, struct sw_arena *arena)
{
    return sw_startswith(series->device, "GPU-")
               ? sw_arena_slice(arena, series->device, strcspn(series->device, "/"))
               : "";
}

/* One series that tells its node also tells it for every series from that exporter or that GPU. */
const char *const *sw_node_names_of(const struct sw_cluster_state *cluster,
                                    const struct sw_history *history, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_node_finder finder = {
        .cluster = cluster, .arena = &scratch, .records = history->records};
    const char **names = SW_NEW(arena, const char *, history->series.count);
    struct sw_map by_origin = {0};

    for (size_t i = 0; i < history->series.count; i++) {
        const struct sw_series *series = &history->series.items[i];

        names[i] = sw_node_of_series(&finder, series, series->steps.end >= history->last_step);
        if (!names[i])
            continue;

        const char *uuid = uuid_of(series, &scratch);
        sw_map_set(&by_origin, &scratch, origin_of(series), names[i]);
        if (sw_is_set(uuid))
            sw_map_set(&by_origin, &scratch, uuid, names[i]);
    }
    for (size_t i = 0; i < history->series.count; i++) {
        const struct sw_series *series = &history->series.items[i];

        if (!names[i])
            names[i] = sw_map_get(&by_origin, origin_of(series));
        if (!names[i])
            names[i] = sw_map_get(&by_origin, uuid_of(series, &scratch));
        if (!names[i])
            names[i] = origin_of(series);
    }
    return names;
}
