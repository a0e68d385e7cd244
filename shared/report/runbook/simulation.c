#include "shared/report/runbook/simulation.h"

#include <inttypes.h>

const struct sw_node_capacity *sw_sim_capacity_of(struct sw_simulation *sim,
                                                  struct sw_sim_host *host)
{
    if (!host->is_stale)
        return &host->capacity;

    struct sw_node_capacity *capacity = &host->capacity;
    *capacity = sw_capacity_empty(host->info, sim->scratch);
    SW_EACH (each, host->residents) {
        const struct sw_pod *pod = (*each)->pod;

        for (size_t i = 0; !(*each)->is_gone && pod->gpu && i < sw_allocation_count(pod); i++)
            sw_capacity_take_request(capacity,
                                     (*each)->is_original
                                         ? sw_held_request_of(capacity, sim->plan->cluster, pod, i)
                                         : sw_gpu_request_of(capacity, pod, i),
                                     SW_ANY_DEVICE);
    }
    sw_capacity_set_occupancy(capacity, &host->occupancy);
    host->is_stale = false;
    return capacity;
}

void sw_sim_set_gone(struct sw_sim_resident *resident, bool is_gone)
{
    struct sw_occupancy *occupancy = &resident->host->occupancy;
    int64_t sign = is_gone ? -1 : 1;

    resident->is_gone = is_gone;
    occupancy->pods += sign;
    occupancy->cpu_milli += sign * resident->pod->cpu_milli;
    occupancy->memory_bytes += sign * resident->pod->memory_bytes;
    resident->host->is_stale = true;
}

struct sw_sim_resident *sw_sim_add_resident(struct sw_simulation *sim,
                                            struct sw_sim_resident fields)
{
    struct sw_sim_resident *resident = SW_NEW(sim->scratch, struct sw_sim_resident, 1);

    *resident = fields;
    *SW_PUSH(sim->scratch, fields.host->residents) = resident;
    if (fields.workload)
        *SW_PUSH(sim->scratch, fields.workload->residents) = resident;
    return resident;
}

void sw_sim_count_at_destination(const struct sw_sim_resident *resident, int64_t pods)
{
    struct sw_sim_workload *workload = resident->workload;

    for (size_t i = 0; workload && i < workload->destinations.count; i++) {
        if (workload->destinations.items[i].host != resident->host)
            continue;
        workload->destinations.items[i].missing_pods -= pods;
        workload->first_open = SW_MIN(workload->first_open, i);
        return;
    }
}

void sw_sim_join_pool(struct sw_simulation *sim, struct sw_sim_host *host, struct sw_sim_pool *pool)
{
    SW_AUTO_BUF struct sw_buf key = {0};
    const struct sw_node_info *info = host->info;

    sw_buf_printf(&key, "%td %" PRId64 " ", pool - sim->pools.items, info->cpu_milli);
    for (size_t i = 0; i < sizeof info->fingerprint; i++)
        sw_buf_printf(&key, "%02x", info->fingerprint[i]);

    struct sw_sim_group *group = sw_map_get(&sim->groups_by_key, key.data);
    if (!group) {
        group = *SW_PUSH(sim->scratch, sim->groups) = SW_NEW(sim->scratch, struct sw_sim_group, 1);
        *group = (struct sw_sim_group){.pool = pool->planned, .largest = info};
        sw_map_set(&sim->groups_by_key, sim->scratch, sw_arena_text(sim->scratch, key.data), group);
    }
    if (info->memory_bytes > group->largest->memory_bytes)
        group->largest = info;
    host->pool = pool;
    host->group = group;
    *SW_PUSH(sim->scratch, pool->hosts) = host;
    *SW_PUSH(sim->scratch, group->hosts) = host;
}

static void add_workload(struct sw_simulation *sim, const struct sw_planned_workload *planned,
                         struct sw_map *by_pod)
{
    struct sw_sim_workload *workload = &sim->workloads.items[sim->workloads.count++];

    workload->planned = planned;
    workload->awaits_change = planned->change == SW_WORKLOAD_RESIZED;
    SW_EACH (pod, planned->pods)
        sw_map_set(by_pod, sim->scratch, (*pod)->meta.key, workload);
    SW_EACH (on, planned->nodes) {
        struct sw_sim_pool *pool = sw_sim_pool_of(sim, on->node->pool);
        bool is_new = true;

        *SW_PUSH(sim->scratch, workload->destinations) =
            (struct sw_sim_destination){sw_sim_host_of(sim, on->node), on->pods};
        SW_EACH (known, workload->pools)
            is_new &= *known != pool;
        if (is_new)
            *SW_PUSH(sim->scratch, workload->pools) = pool;
    }
}

static void add_original(struct sw_simulation *sim, struct sw_sim_host *host,
                         const struct sw_pod *pod, bool is_leaving, const struct sw_map *by_pod)
{
    struct sw_sim_workload *workload = sw_map_get(by_pod, pod->meta.key);
    const struct sw_sim_resident *resident = sw_sim_add_resident(
        sim, (struct sw_sim_resident){pod, workload, host, host->pool->planned, .is_original = true,
                                      .is_leaving = is_leaving,
                                      .ends = pod->eviction.controller == SW_CONTROLLER_BATCH &&
                                              !(pod->gpu && pod->gpu->session_profile)});

    if (!is_leaving && workload && !workload->awaits_change)
        sw_sim_count_at_destination(resident, 1);
}

static void add_node(struct sw_simulation *sim, const struct sw_planned_node *node,
                     const struct sw_map *by_pod)
{
    const struct sw_cluster_state *cluster = sim->plan->cluster;
    const struct sw_occupancy *occupancy = sw_cluster_occupancy(cluster, node->info->meta.name);
    const sw_pod_list pods = sw_cluster_pods_on(cluster, node->info->meta.name, sim->scratch);
    struct sw_sim_host *host = sw_sim_host_of(sim, node);
    bool stays = node->action == SW_NODE_KEEP;

    *host = (struct sw_sim_host){node,
                                 node->info,
                                 sw_sim_pool_of(sim, node->pool_today),
                                 .occupancy = occupancy ? *occupancy : (struct sw_occupancy){0},
                                 .is_stale = true,
                                 .stays = stays,
                                 .needs_drain = !stays};
    sw_sim_join_pool(sim, host, host->pool);
    SW_EACH (pod, pods) {
        bool is_leaving = !stays;

        SW_EACH (leaving, node->leaving)
            is_leaving |= *leaving == *pod;
        add_original(sim, host, *pod, is_leaving, by_pod);
    }
    SW_EACH (pod, node->leaving)
        if (!(*pod)->gpu)
            add_original(sim, host, *pod, true, by_pod);
}

struct sw_simulation sw_sim_of(const struct sw_fleet_plan *plan, int64_t now,
                               struct sw_arena *arena, struct sw_arena *scratch)
{
    struct sw_map by_pod = {0};
    struct sw_simulation sim = {
        .plan = plan,
        .now = now,
        .arena = arena,
        .scratch = scratch,
        .hosts = {SW_NEW(scratch, struct sw_sim_host, plan->nodes.count), plan->nodes.count},
        .pools = {SW_NEW(scratch, struct sw_sim_pool, plan->pools.count), plan->pools.count},
        .workloads = {SW_NEW(scratch, struct sw_sim_workload, plan->workloads.count), 0},
        .early_removal = SIZE_MAX,
    };

    SW_EACH (pool, plan->pools)
        sw_sim_pool_of(&sim, pool)->planned = pool;
    SW_EACH (workload, plan->workloads)
        add_workload(&sim, workload, &by_pod);
    SW_EACH (node, plan->nodes)
        add_node(&sim, node, &by_pod);
    return sim;
}
