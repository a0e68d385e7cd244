#include "shared/engine/placement/spread.h"

#include <math.h>

#include "shared/policy/production.h"

enum sw_spread_need sw_spread_need_of(const struct sw_cluster_state *cluster,
                                      const struct sw_pod *pod)
{
    if (pod->eviction.controller != SW_CONTROLLER_SERVICE)
        return SW_SPREAD_NONE;
    return sw_is_production(cluster, pod->meta.namespace) ? SW_SPREAD_FULL : SW_SPREAD_TWO_NODES;
}

/* Pods of an earlier revision and deleted pods are about to leave. If they counted, a rolling
 * update would end with the new pods together on the nodes that the old ones did not use. */
static bool stays_beside(const struct sw_pod *other, const struct sw_pod *pod)
{
    return other->gpu && sw_streq(other->gpu->workload.name, pod->gpu->workload.name) &&
           sw_streq(other->gpu->workload.kind, pod->gpu->workload.kind) &&
           sw_streq(other->meta.namespace, pod->meta.namespace) &&
           !sw_streq(other->meta.key, pod->meta.key) && other->gpu->grace_ends == 0 &&
           !sw_pods_differ_in_revision(other, pod);
}

static void count_one(struct sw_map *counts, const char *key, struct sw_arena *arena)
{
    if (!key)
        return;

    size_t *count = sw_map_get(counts, key);
    if (!count) {
        count = SW_NEW(arena, size_t, 1);
        sw_map_set(counts, arena, key, count);
    }
    (*count)++;
}

static double count_of(const struct sw_map *counts, const char *key)
{
    const size_t *count = key ? sw_map_get(counts, key) : NULL;

    return count ? (double)*count : 0;
}

static void count_pod_on(struct sw_spread *spread, const struct sw_cluster_state *cluster,
                         const char *node)
{
    const struct sw_node_info *info = sw_cluster_node(cluster, node);

    count_one(&spread->by_node, node, &spread->arena);
    count_one(&spread->by_zone, info ? sw_node_zone(info) : NULL, &spread->arena);
}

static bool is_spread_enough(const struct sw_spread *spread)
{
    return spread->need == SW_SPREAD_TWO_NODES && spread->by_node.count >= 2;
}

struct sw_spread sw_spread_of(const struct sw_cluster_state *cluster, const struct sw_map *assumed,
                              const struct sw_pod *pod)
{
    struct sw_spread spread = {.need = pod->gpu ? sw_spread_need_of(cluster, pod) : SW_SPREAD_NONE};
    const struct sw_pod *placed;
    const char *node;

    if (spread.need == SW_SPREAD_NONE)
        return spread;
    SW_COW_MATCHES (placed, cluster->gpu_holders, pod->meta.namespace) {
        if (is_spread_enough(&spread))
            break;
        if (stays_beside(placed, pod) && sw_pod_is_placed(placed))
            count_pod_on(&spread, cluster, placed->node_name);
    }
    for (size_t cursor = 0; assumed && (node = sw_map_next_key(assumed, &cursor));) {
        const sw_pod_list *pods = sw_map_get(assumed, node);

        SW_EACH (other, *pods)
            if (stays_beside(*other, pod))
                count_pod_on(&spread, cluster, node);
    }
    if (spread.by_node.count == 0 || is_spread_enough(&spread))
        spread.need = SW_SPREAD_NONE;
    return spread;
}

void sw_spread_done(struct sw_spread *spread)
{
    sw_arena_done(&spread->arena);
}

void sw_spread_add_offered(struct sw_spread *spread, const char *zone)
{
    spread->offered_nodes++;
    if (spread->need == SW_SPREAD_FULL)
        count_one(&spread->offered_zones, zone, &spread->arena);
}

/* These are the weights of kube-scheduler's PodTopologySpread. Putting zones strictly first would
 * pile pods on a node that is alone in its zone. */
double sw_concentration(const struct sw_spread *spread, const char *node, const char *zone)
{
    double on_node = count_of(&spread->by_node, node);

    if (spread->need != SW_SPREAD_FULL)
        return on_node;
    return on_node * log((double)spread->offered_nodes + 2) +
           count_of(&spread->by_zone, zone) * log((double)spread->offered_zones.count + 2);
}
