#include "shared/policy/free_node.h"

#include "shared/policy/candidates.h"
#include "shared/policy/verdict.h"

static bool has_room(const struct sw_policy_input *input, const struct sw_node_info *node)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_node_capacity capacity = sw_capacity_of(input->cluster, node, &scratch);

    return sw_pod_fit(input->pod, node, &capacity).obstacle == SW_OBSTACLE_NONE;
}

const struct sw_node_info *sw_free_node_for(const struct sw_policy_input *input,
                                            const struct sw_map *skipped, uint64_t seed)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const sw_candidates candidates = sw_candidates_find(input->cluster, input->pod, &arena);
    SW_LIST(const char *) allowed = {0};

    SW_EACH (candidate, candidates)
        if (candidate->nodes[0]->object && !sw_verdict_filter(input, candidate->nodes[0]).rule)
            for (size_t i = 0; i < candidate->count; i++)
                *SW_PUSH(&arena, allowed) = candidate->nodes[i]->meta.name;

    for (size_t i = 0; i < allowed.count; i++) {
        const char *name = allowed.items[(seed + i) % allowed.count];

        /* A candidate may be an earlier version of the node, which lacks a cordon, for example. */
        const struct sw_node_info *node = sw_cluster_node(input->cluster, name);
        if (!sw_map_get(skipped, name) && has_room(input, node))
            return node;
    }
    return NULL;
}

struct sw_map sw_nominated_nodes(const struct sw_cluster_state *cluster, struct sw_arena *arena)
{
    const struct sw_pod *pod;
    struct sw_map nodes = {0};

    SW_COW_EACH (pod, cluster->gpu_pods)
        if (sw_pod_is_pending(pod) && sw_is_set(pod->gpu->nominated_node))
            sw_map_set(&nodes, arena, pod->gpu->nominated_node, pod);
    return nodes;
}
