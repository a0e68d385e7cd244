#include "shared/report/runbook/host_search.h"

#include "shared/model/equivalent_nodes.h"
#include "shared/model/fit.h"
#include "shared/policy/verdict.h"
#include "shared/report/runbook/fences.h"

enum {
    MAX_FAILED_SEARCHES = 32, /* of one pool in one wave, which keeps the time linear */
};

static bool reaches_volumes(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                            const struct sw_node_info *node)
{
    SW_EACH (key, pod->eviction.volume_claims) {
        const struct sw_volume_claim *claim = sw_cluster_get(cluster, SW_KIND_VOLUME_CLAIM, *key);
        const struct sw_volume *volume =
            claim ? sw_cluster_get(cluster, SW_KIND_VOLUME, claim->volume) : NULL;
        bool reaches = !volume || volume->affinity.count == 0;

        for (size_t i = 0; !reaches && i < volume->affinity.count; i++)
            reaches = sw_term_selects(&volume->affinity.items[i], node);
        if (!reaches)
            return false;
    }
    return true;
}

static bool is_in_reach(const struct sw_simulation *sim, const struct sw_sim_host *host,
                        enum sw_sim_reach reach)
{
    if (host->emptied_in == sim->turn || host->group->fenced_in == sim->turn)
        return false;
    /* A pod that tolerates every taint fits such a node, but would not start or stay there. */
    if (host->node && !sw_node_is_up(host->node->info))
        return false;
    if (host->stays)
        return true;
    return reach >=
           (sw_sim_has_action(host, SW_NODE_RESLICE) ? SW_REACH_UNRESLICED : SW_REACH_REMOVED);
}

static bool fits(struct sw_simulation *sim, const struct sw_sim_resident *mover,
                 struct sw_sim_host *host)
{
    const struct sw_pod *pod = mover->pod;
    const struct sw_cluster_state *cluster = sim->plan->cluster;

    if (sw_pod_fit(pod, host->info, sw_sim_capacity_of(sim, host)).obstacle != SW_OBSTACLE_NONE ||
        !reaches_volumes(cluster, pod, host->info) ||
        sw_sim_unfitness(sim, mover, host->pool->planned) != SW_UNFIT_NOT)
        return false;
    SW_EACH (other, host->residents)
        if (!(*other)->is_gone && (*other)->pod->gpu && !sw_pods_may_share_node(pod, (*other)->pod))
            return false;

    const struct sw_policy_input input =
        sw_policy_input_uncapped(cluster, pod, SW_STAGE_PLACEMENT, sim->now);
    return !sw_verdict_filter(&input, host->info).rule;
}

static struct sw_sim_host *search_pool(struct sw_simulation *sim,
                                       const struct sw_sim_resident *mover,
                                       struct sw_sim_pool *pool, bool skips_staying)
{
    enum sw_sim_reach reach = sim->method->reach;

    if (skips_staying && reach == SW_REACH_PLANNED)
        return NULL;
    if (pool->turn != sim->turn) {
        pool->turn = sim->turn;
        pool->failed_searches = 0;
    }
    for (size_t i = 0; i < pool->hosts.count && pool->failed_searches < MAX_FAILED_SEARCHES; i++) {
        size_t index = (pool->cursor + i) % pool->hosts.count;
        struct sw_sim_host *host = pool->hosts.items[index];

        if (host->pool == pool && !(skips_staying && host->stays) &&
            is_in_reach(sim, host, reach) && fits(sim, mover, host)) {
            pool->cursor = index;
            return host;
        }
    }
    pool->failed_searches++;
    return NULL;
}

/* A pod goes where the plan has it if it can, and otherwise to another node of those pools that
 * the method allows. */
static struct sw_sim_host *search_planned(struct sw_simulation *sim,
                                          const struct sw_sim_resident *mover)
{
    struct sw_sim_workload *workload = mover->workload;
    struct sw_sim_host *host = NULL;

    for (size_t i = workload->first_open; i < workload->destinations.count; i++) {
        struct sw_sim_destination *destination = &workload->destinations.items[i];

        workload->first_open += i == workload->first_open && destination->missing_pods <= 0;
        if (destination->missing_pods > 0 &&
            is_in_reach(sim, destination->host, SW_REACH_PLANNED) &&
            fits(sim, mover, destination->host))
            return destination->host;
    }
    for (size_t i = 0; !host && i < workload->pools.count; i++)
        host = search_pool(sim, mover, workload->pools.items[i], !sim->method->strays);
    return host;
}

static struct sw_sim_host *add_host(struct sw_simulation *sim, const struct sw_sim_resident *mover,
                                    const struct sw_node_info *like, struct sw_sim_pool *pool)
{
    struct sw_sim_host *host = SW_NEW(sim->scratch, struct sw_sim_host, 1);

    *host =
        (struct sw_sim_host){.info = like, .pool = pool, .is_stale = true, .added_in = SIZE_MAX};
    if (!fits(sim, mover, host))
        return NULL;
    sw_sim_join_pool(sim, host, pool);
    *SW_PUSH(sim->scratch, sim->added) = host;
    pool->cursor = pool->hosts.count - 1;
    pool->failed_searches = 0;
    return host;
}

struct sw_sim_host *sw_sim_find_host(struct sw_simulation *sim, const struct sw_sim_resident *mover,
                                     const struct sw_sim_host *from)
{
    const struct sw_sim_workload *workload = mover->workload;
    bool follows_plan = workload && !(from && workload->awaits_change);
    struct sw_sim_host *host = follows_plan ? search_planned(sim, mover) : NULL;

    /* What stays of its own pool may be planned for others, unless this pod will leave again. */
    if (!host && from)
        host = search_pool(sim, mover, from->pool, follows_plan);
    if (host || sim->method->reach < SW_REACH_ADDED)
        return host;
    if (from)
        host = add_host(sim, mover, from->info, from->pool);
    for (size_t i = 0; !host && follows_plan && i < workload->destinations.count; i++) {
        const struct sw_planned_node *node = workload->destinations.items[i].host->node;

        host = add_host(sim, mover, node->planned, sw_sim_pool_of(sim, node->pool));
    }
    return host;
}
