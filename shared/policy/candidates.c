#include "shared/policy/candidates.h"

/* Might the pod fit some of these nodes and not the others? */
static bool needs_per_node_check(const struct sw_pod *pod,
                                 const struct sw_equivalent_nodes *equivalent)
{
    return sw_pod_selects_by_per_node_label(pod, equivalent->nodes.items[0]) ||
           pod->cpu_milli > equivalent->least_cpu_milli ||
           pod->memory_bytes > equivalent->least_memory_bytes;
}

/* Appends each node to `lists[its obstacle]`, and drops it if that is NULL. Equivalent nodes become
 * one candidate, unless the pod could fit only some of them. */
static void collect_by_obstacle(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                sw_candidates *const lists[SW_OBSTACLE_TOO_SMALL + 1],
                                struct sw_arena *arena)
{
    const char *only_name = sw_pod_only_node(pod);
    if (only_name) {
        const struct sw_node_info **only = SW_NEW(arena, const struct sw_node_info *, 1);

        *only = sw_cluster_node(cluster, only_name);
        if (!*only || (*only)->resources.count == 0)
            return;

        sw_candidates *list = lists[sw_pod_fit(pod, *only, NULL).obstacle];
        if (list)
            *SW_PUSH(arena, *list) = (struct sw_candidate){only, 1};
        return;
    }

    SW_EACH (equivalent, cluster->equivalence->all) {
        size_t nodes_per_candidate =
            needs_per_node_check(pod, equivalent) ? 1 : equivalent->nodes.count;

        for (size_t i = 0; i < equivalent->nodes.count; i += nodes_per_candidate) {
            const struct sw_node_info *const *nodes = &equivalent->nodes.items[i];
            enum sw_obstacle obstacle = sw_pod_fit(pod, nodes[0], NULL).obstacle;

            if (lists[obstacle])
                *SW_PUSH(arena, *lists[obstacle]) =
                    (struct sw_candidate){nodes, nodes_per_candidate};
            else if (obstacle != SW_OBSTACLE_SELECTORS)
                break; /* Equivalent nodes have the same resources and taints. */
        }
    }
}

/* A node whose device plugin has not started yet still counts if its labels say that it is shared,
 * because no binding will follow in which to catch the pod. */
static bool may_serve(const struct sw_node_info *node, const struct sw_pod *pod)
{
    SW_EACH (demand, pod->gpu->demand)
        if (sw_labels_sharing(&node->labels, demand->resource) != SW_SHARING_NONE)
            return true;
    return sw_pod_fit(pod, node, NULL).obstacle != SW_OBSTACLE_NO_RESOURCE;
}

static sw_candidates named_candidate(const struct sw_cluster_state *cluster,
                                     const struct sw_pod *pod, struct sw_arena *arena)
{
    const struct sw_node_info **node = SW_NEW(arena, const struct sw_node_info *, 1);
    sw_candidates candidates = {0};

    *node = sw_cluster_node(cluster, pod->node_name);
    if (*node && may_serve(*node, pod))
        *SW_PUSH(arena, candidates) = (struct sw_candidate){node, 1};
    return candidates;
}

sw_candidates sw_candidates_find(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                 struct sw_arena *arena)
{
    sw_candidates fitting = {0}, small = {0};
    sw_candidates *const lists[] = {
        [SW_OBSTACLE_NONE] = &fitting, [SW_OBSTACLE_TOO_SMALL] = &small};

    if (!sw_pod_has_candidates(pod))
        return fitting;
    if (sw_is_set(pod->node_name))
        return named_candidate(cluster, pod, arena);
    collect_by_obstacle(cluster, pod, lists, arena);
    return fitting.count > 0 ? fitting : small;
}

sw_candidates sw_candidates_selected(const struct sw_cluster_state *cluster,
                                     const struct sw_pod *pod, struct sw_arena *arena)
{
    sw_candidates selected = {0};
    sw_candidates *const lists[] = {[SW_OBSTACLE_NONE] = &selected,
                                    [SW_OBSTACLE_TAINT] = &selected,
                                    [SW_OBSTACLE_TOO_SMALL] = &selected};

    collect_by_obstacle(cluster, pod, lists, arena);
    return selected;
}
