#include "shared/model/deleted_pods.h"

/* This bounds the memory that a stream of short Jobs takes. */
#define MAX_FOR_A_NODE ((size_t)64)

/* Returns the pod that ended first if the node has as many as it may, and else NULL. */
static const struct sw_deleted_pod *next_to_forget(const struct sw_deleted_pods *deleted,
                                                   const char *node)
{
    const struct sw_deleted_pod *pod, *first = NULL;
    size_t count = 0;

    SW_COW_MATCHES (pod, deleted->by_node, node) {
        if (!first || pod->ended < first->ended)
            first = pod;
        count++;
    }
    return count >= MAX_FOR_A_NODE ? first : NULL;
}

static void forget_before(struct sw_deleted_pods *deleted, int64_t time)
{
    SW_AUTO_UNREF const struct sw_cow_map *all = SW_TAKE(deleted->by_node);
    const struct sw_deleted_pod *pod;

    SW_COW_EACH (pod, all)
        if (pod->ended >= time)
            sw_cow_map_add(&deleted->by_node, pod->node, pod);
    deleted->since = time;
}

static const struct sw_deleted_pod *deleted_pod_new(const struct sw_pod *pod, int64_t ended)
{
    struct sw_deleted_pod *result = sw_refcount_new(sizeof *result, NULL);
    struct sw_arena *arena = sw_refcount_arena(result);
    const struct sw_workload workload = pod->gpu->workload;

    *result = (struct sw_deleted_pod){
        .node = sw_arena_text(arena, pod->node_name),
        .namespace = sw_arena_text(arena, pod->meta.namespace),
        .name = sw_arena_text(arena, pod->meta.name),
        .workload = {sw_arena_text(arena, workload.kind), sw_arena_text(arena, workload.name)},
        .started = pod->started,
        .ended = ended,
    };
    return result;
}

void sw_deleted_pods_add(struct sw_deleted_pods *deleted, const struct sw_pod *pod, int64_t now)
{
    /* A pod that finished with no time for it never ran a container. */
    int64_t ended = pod->finished ? pod->gpu->finished_at : now;

    if (deleted->since == 0)
        deleted->since = now;
    /* Forgetting visits every pod, so it waits until there is an hour's worth. */
    if (deleted->since < now - SW_DELETED_PODS_SECONDS - SW_HOUR)
        forget_before(deleted, now - SW_DELETED_PODS_SECONDS);
    if (ended < deleted->since)
        return;

    SW_AUTO_UNREF const struct sw_deleted_pod *added = deleted_pod_new(pod, ended);
    const struct sw_deleted_pod *oldest = next_to_forget(deleted, added->node);

    if (oldest && oldest->ended > ended)
        return;
    if (oldest)
        sw_cow_map_remove(&deleted->by_node, added->node, oldest);
    sw_cow_map_add(&deleted->by_node, added->node, added);
}

void sw_deleted_pods_forget_node(struct sw_deleted_pods *deleted, const char *node)
{
    const struct sw_deleted_pod *pod;

    while ((pod = sw_cow_map_get(deleted->by_node, node)))
        sw_cow_map_remove(&deleted->by_node, node, pod);
}

int64_t sw_deleted_pods_complete_since(const struct sw_deleted_pods *deleted, const char *node)
{
    const struct sw_deleted_pod *oldest = next_to_forget(deleted, node);

    if (deleted->since == 0)
        return INT64_MAX;
    return oldest ? oldest->ended : deleted->since;
}
