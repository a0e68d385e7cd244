#include "shared/engine/advice/advice.h"

#include "shared/engine/advice/pool_advice.h"
#include "shared/model/selection.h"

/* A pending pod that must not share a GPU, and that selects particular nodes. One that would take
 * any node does not count, or every new pod would change the advice for all of them. */
struct waiting_pod {
    const struct sw_pod *pod;
    const struct sw_workload_profile *workload;
};

typedef SW_LIST(struct waiting_pod) waiting_pods;

static const struct sw_workload_profile *first_to_select(const waiting_pods *waiting,
                                                         const struct sw_node_info *node)
{
    SW_EACH (entry, *waiting)
        if (sw_pod_selects(entry->pod, node))
            return entry->workload;
    return NULL;
}

struct sw_advice sw_advice_of(const struct sw_costs *costs, struct sw_arena *arena)
{
    const struct sw_usage *usage = costs->usage;
    const struct sw_advice advice = {
        .usage = usage,
        .workloads = {SW_NEW(arena, struct sw_workload_advice, usage->workloads.count),
                      usage->workloads.count},
        .nodes = {SW_NEW(arena, struct sw_node_advice, usage->nodes.count), usage->nodes.count},
    };
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_cap_tally tally = {usage->cluster, usage->now, .arena = &scratch};
    waiting_pods waiting = {0};

    SW_EACH (profile, usage->workloads) {
        struct sw_workload_advice *workload = &advice.workloads.items[profile->index];

        *workload = sw_advise_workload(costs, profile, &tally, arena);
        SW_EACH (pod, profile->pods)
            if (workload->must_not_share && sw_pod_is_pending(*pod) && !sw_pod_is_unselective(*pod))
                *SW_PUSH(&scratch, waiting) = (struct waiting_pod){*pod, profile};
    }
    SW_EACH (node, usage->nodes)
        advice.nodes.items[node->index] = sw_advise_node(
            usage, node, advice.workloads.items, first_to_select(&waiting, node->info), arena);
    sw_advise_pools(usage, advice.workloads.items, advice.nodes.items, arena);
    return advice;
}

const struct sw_node_advice *sw_find_node_advice(const struct sw_advice *advice, const char *name)
{
    const struct sw_node_profile *node = sw_find_node_profile(advice->usage, name);

    return node ? &advice->nodes.items[node->index] : NULL;
}
