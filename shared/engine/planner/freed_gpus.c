#include "shared/engine/planner/freed_gpus.h"

#include "shared/engine/planner/new_pools.h"

/* No more pending pods than this are tried, since each may be tried on every freed node. */
#define MAX_PENDING_PODS 2000

static struct sw_node_capacity capacity_of(const struct sw_fleet_node *node,
                                           const struct sw_node_info *info, struct sw_arena *arena)
{
    struct sw_node_capacity capacity = sw_capacity_empty(info, arena);

    sw_capacity_set_occupancy(&capacity, &node->daemons);
    return capacity;
}

/* Their selectors would have to change, so only their sizes count. */
static int64_t pending_pods(const struct sw_rearrangement *from,
                            const struct sw_arrangement *arrangement, const sw_fleet_nodes *freed)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_node_capacity) capacities = {0};
    sw_pod_list pods = {0};
    int64_t taken = 0;

    SW_EACH (workload, from->demand->workloads)
        SW_EACH (pod, (*workload)->without_pool)
            *SW_PUSH(&scratch, pods) = *pod;
    SW_EACH (pool, arrangement->pools)
        for (size_t i = 0; i < pool->packer.demands.count; i++)
            if (!pool->choice.packing.places[i] && pool->packer.demands.items[i]->existing)
                *SW_PUSH(&scratch, pods) = pool->packer.demands.items[i]->pod;
    SW_EACH (node, *freed)
        *SW_PUSH(&scratch, capacities) = capacity_of(*node, (*node)->info, &scratch);
    for (size_t i = 0; i < SW_MIN(pods.count, MAX_PENDING_PODS); i++) {
        SW_EACH (capacity, capacities) {
            if (sw_capacity_holds(capacity, pods.items[i])) {
                sw_capacity_take_pod(capacity, pods.items[i]);
                taken++;
                break;
            }
        }
    }
    return taken;
}

/* A node can be cut like those that the sessions are on, if it is of their family. Otherwise it
 * keeps its layout, and counts if its GPUs are no smaller. */
static int64_t more_sessions(const struct sw_fleet *fleet, const struct sw_pod_demand *session,
                             const sw_fleet_nodes *freed)
{
    int64_t sessions = 0;

    SW_EACH (entry, *freed) {
        const struct sw_fleet_node *node = *entry;
        const struct sw_node_info *info = node->family == session->pool->family
                                              ? sw_node_in_pool(fleet, node, session->pool)
                                              : node->info;
        SW_AUTO_ARENA struct sw_arena scratch = {0};
        struct sw_node_capacity capacity = capacity_of(node, info, &scratch);

        if (info->hardware.gpu_mib < session->pool->about.example->hardware.gpu_mib)
            continue;
        for (int i = 0; i < SW_MAX_DEVICES && sw_capacity_holds(&capacity, session->pod); i++) {
            sw_capacity_take_pod(&capacity, session->pod);
            sessions++;
        }
    }
    return sessions;
}

void sw_find_use_for_freed_gpus(const struct sw_rearrangement *from,
                                const struct sw_arrangement *arrangement,
                                struct sw_fleet_plan *plan)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_planned_workload *commonest = NULL;
    sw_fleet_nodes freed = {0};

    SW_EACH (node, from->fleet->nodes)
        if (plan->nodes.items[node->index].action == SW_NODE_REMOVE)
            *SW_PUSH(&scratch, freed) = node;
    plan->could_take.pending_pods = pending_pods(from, arrangement, &freed);
    for (size_t i = 0; i < from->consolidated->pools.count; i++)
        plan->could_take.pending_pods +=
            sw_pending_without_place(&from->consolidated->pools.items[i]) -
            sw_pending_without_place(&arrangement->pools.items[i]);

    SW_EACH (workload, plan->workloads)
        if (workload->is_sessions && workload->peak_pods > (commonest ? commonest->peak_pods : 0))
            commonest = workload;
    SW_EACH (pool, arrangement->pools) {
        SW_EACH (demand, pool->packer.demands) {
            if (commonest && (*demand)->workload && (*demand)->workload->newest == commonest->pod) {
                plan->could_take.sessions = more_sessions(from->fleet, *demand, &freed);
                plan->could_take.of_sessions = commonest;
                return;
            }
        }
    }
}
