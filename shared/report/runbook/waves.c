/* This tries the ways of making progress from the least disruptive to the most, and starts again
 * after each one that works. */
#include "shared/report/runbook/waves.h"

#include "shared/report/runbook/fences.h"
#include "shared/report/runbook/moves.h"

enum {
    DISRUPTED_PART = 4, /* a wave evicts a quarter of a workload's pods at most, or one */
    ADDED_PART = 10,    /* a wave adds nodes for a tenth of the remaining changes, or one */
};

static bool may_disrupt(const struct sw_simulation *sim, const struct sw_sim_resident *resident)
{
    struct sw_sim_workload *workload = resident->workload;

    if (sw_pod_is_waited_for(resident->pod))
        return sim->method->waits;
    if (!workload)
        return true;
    if (workload->turn != sim->turn) {
        workload->turn = sim->turn;
        workload->disrupted = 0;
    }
    return (sim->method->parks || !workload->awaits_change) &&
           workload->disrupted < SW_MAX(workload->planned->pods.count / DISRUPTED_PART, 1);
}

static int64_t units_of(const struct sw_sim_resident *resident)
{
    int64_t units = 0;

    if (sw_sim_needs_place(resident))
        SW_EACH (demand, resident->pod->gpu->demand)
            units += demand->count;
    return units;
}

/* A pod with several GPUs moves before smaller ones can scatter over the room that it needs. */
static bool is_evicted_alone(const struct sw_simulation *sim,
                             const struct sw_sim_resident *resident)
{
    const struct sw_sim_host *host = resident->host;

    if (resident->is_gone || !resident->is_original)
        return false;
    if (sw_sim_has_action(host, SW_NODE_KEEP))
        return resident->is_leaving && !(resident->workload && resident->workload->awaits_change) &&
               sw_pod_is_waited_for(resident->pod) == sim->method->waits;
    if (sim->method->waits || resident->pod->eviction.controller != SW_CONTROLLER_SERVICE)
        return false;
    return sim->method->reach == SW_REACH_PLANNED && units_of(resident) > 1;
}

static int largest_first(const void *left, const void *right)
{
    const struct sw_sim_resident *a = *(struct sw_sim_resident *const *)left,
                                 *b = *(struct sw_sim_resident *const *)right;

    if (units_of(a) != units_of(b))
        return units_of(a) > units_of(b) ? -1 : 1;
    return strcmp(a->pod->meta.key, b->pod->meta.key);
}

static void try_evictions(struct sw_simulation *sim)
{
    sw_sim_residents chosen = {0};
    int64_t units = 0;

    sim->wave.kind = SW_WAVE_EVICT;
    SW_EACH (host, sim->hosts)
        SW_EACH (resident, host->residents)
            if (is_evicted_alone(sim, *resident))
                *SW_PUSH(sim->scratch, chosen) = *resident;
    SW_SORT(chosen, largest_first);

    SW_EACH (each, chosen) {
        struct sw_sim_resident *resident = *each;
        struct sw_sim_host *host = resident->host;
        size_t emptied_before = host->emptied_in, added_before = sim->added.count;

        if (SW_MAX(units_of(resident), 1) < units || sim->changes_left == 0)
            break;
        if (host->filled_in == sim->turn || !may_disrupt(sim, resident))
            continue;
        host->emptied_in = sim->turn;
        if (!sw_sim_conclude(sim, sw_sim_evict(sim, resident), added_before, false)) {
            host->emptied_in = emptied_before;
            continue;
        }
        units = units_of(resident);
        *SW_PUSH(sim->arena, sim->wave.pods) = resident->pod;
        if (emptied_before != sim->turn)
            *SW_PUSH(sim->arena, sim->wave.nodes) = host->node;
    }
}

/* A Deployment starts new pods before it stops old ones, and a session runs until it ends. So only
 * a StatefulSet's new pods may use what its old ones hold. The old ones are added to `old`. */
static bool resize(struct sw_simulation *sim, struct sw_sim_workload *workload,
                   sw_sim_residents *old)
{
    const struct sw_planned_workload *planned = workload->planned;
    bool surges = !sw_streq(planned->workload.kind, "StatefulSet");
    size_t old_before = old->count, added_before = sim->added.count;
    bool succeeded = true;

    SW_EACH (resident, workload->residents)
        if (!(*resident)->is_gone)
            *SW_PUSH(sim->scratch, *old) = *resident;
    for (size_t i = old_before; !surges && i < old->count; i++)
        sw_sim_set_gone(old->items[i], true);
    for (size_t i = 0; succeeded && planned->planned_pod && i < planned->pods.count; i++) {
        struct sw_pod pod = *planned->planned_pod;

        pod.eviction = planned->pods.items[i]->eviction;
        succeeded = sw_sim_place(sim, &pod, workload, NULL);
    }
    for (size_t i = old_before; !surges && i < old->count; i++)
        sw_sim_set_gone(old->items[i], false);
    succeeded = sw_sim_conclude(sim, succeeded, added_before, true);
    if (!succeeded)
        old->count = old_before;
    return succeeded;
}

/* A wave's rollouts run side by side, so none may count on the room that another frees. */
static void try_resizing(struct sw_simulation *sim)
{
    sw_sim_residents old = {0};

    sim->wave.kind = SW_WAVE_RESIZE;
    SW_EACH (workload, sim->workloads) {
        if (!workload->awaits_change || sim->changes_left == 0 || !resize(sim, workload, &old))
            continue;
        workload->awaits_change = false;
        *SW_PUSH(sim->arena, sim->wave.workloads) = workload->planned;
    }
    SW_EACH (resident, old) {
        (*resident)->ends = true;
        if (!(*resident)->workload->planned->is_sessions || !(*resident)->is_original)
            sw_sim_set_gone(*resident, true);
    }
}

static bool is_drained(const struct sw_sim_resident *resident)
{
    return !resident->is_gone && resident->pod->eviction.controller != SW_CONTROLLER_NODE;
}

static void try_drain(struct sw_simulation *sim, struct sw_sim_host *host)
{
    size_t added_before = sim->added.count, emptied_before = host->emptied_in;
    sw_sim_residents leaving = {0};
    bool succeeded = true;

    SW_EACH (resident, host->residents)
        if (is_drained(*resident) && !may_disrupt(sim, *resident))
            return;
    SW_EACH (resident, host->residents)
        if (is_drained(*resident))
            *SW_PUSH(sim->scratch, leaving) = *resident;
    SW_SORT(leaving, largest_first);

    host->emptied_in = sim->turn;
    for (size_t i = 0; succeeded && i < leaving.count; i++)
        succeeded = sw_sim_evict(sim, leaving.items[i]);
    if (!sw_sim_conclude(sim, succeeded, added_before, false)) {
        host->emptied_in = emptied_before;
        return;
    }
    host->needs_drain = false;
    host->waves_needed = sim->waves.all.count + 1;
    if (host->node)
        *SW_PUSH(sim->arena, sim->wave.nodes) = host->node;
    SW_EACH (resident, leaving)
        if ((*resident)->is_original)
            *SW_PUSH(sim->arena, sim->wave.pods) = (*resident)->pod;
}

static void try_drains(struct sw_simulation *sim, enum sw_node_action action)
{
    sim->wave.kind = SW_WAVE_DRAIN;
    SW_EACH (host, sim->hosts)
        if (host->needs_drain && sw_sim_has_action(host, action) && host->filled_in != sim->turn &&
            sim->changes_left > 0)
            try_drain(sim, host);
}

static void try_reslicing(struct sw_simulation *sim)
{
    try_drains(sim, SW_NODE_RESLICE);
}

static void try_removing(struct sw_simulation *sim)
{
    try_drains(sim, SW_NODE_REMOVE);
}

static void count_added(struct sw_wave *wave, const struct sw_sim_host *host,
                        struct sw_arena *arena)
{
    SW_EACH (added, wave->added) {
        if (added->pool == host->pool->planned &&
            sw_nodes_are_equivalent(added->like, host->info)) {
            added->count++;
            return;
        }
    }
    *SW_PUSH(arena, wave->added) = (struct sw_added_nodes){host->pool->planned, host->info, 1};
}

/* Adds the workloads that have used an added node to the wave that adds it. */
static void offer_to_stop(struct sw_simulation *sim, const struct sw_sim_host *host)
{
    struct sw_wave *adding = &sim->waves.all.items[host->added_in];

    SW_EACH (resident, host->residents) {
        struct sw_sim_workload *workload = (*resident)->workload;

        if (!workload || workload->is_stopped)
            continue;
        workload->is_stopped = true;
        *SW_PUSH(sim->arena, adding->to_stop) = workload->planned;
    }
}

/* The added nodes go together, as soon as no node or workload can need them. */
static void try_removing_added(struct sw_simulation *sim)
{
    bool succeeded = true;

    sim->wave.kind = SW_WAVE_REMOVE_ADDED;
    SW_EACH (host, sim->hosts)
        if (host->needs_drain && sw_sim_has_action(host, SW_NODE_RESLICE))
            return;
    SW_EACH (workload, sim->workloads)
        if (workload->awaits_change)
            return;
    SW_EACH (host, sim->added)
        SW_EACH (resident, (*host)->residents)
            if (succeeded && !(*resident)->is_gone)
                succeeded = sw_sim_evict(sim, *resident);
    if (!sw_sim_conclude(sim, succeeded, sim->added.count, false))
        return;
    SW_EACH (host, sim->added) {
        count_added(&sim->wave, *host, sim->arena);
        offer_to_stop(sim, *host);
        (*host)->pool = NULL;
    }
    SW_EACH (workload, sim->workloads)
        workload->is_stopped = false;
    sim->waves.added_nodes += sim->added.count;
    sim->added.count = 0;
}

static void reslice_drained(struct sw_simulation *sim)
{
    SW_EACH (node, sim->wave.nodes) {
        struct sw_sim_host *host = sw_sim_host_of(sim, *node);

        host->info = (*node)->planned;
        host->stays = host->is_stale = true;
        sw_sim_join_pool(sim, host, sw_sim_pool_of(sim, (*node)->pool));
    }
    *SW_PUSH(sim->arena, sim->waves.all) =
        (struct sw_wave){SW_WAVE_RESLICE, .nodes = sim->wave.nodes};
}

static size_t count_remaining(const struct sw_simulation *sim)
{
    size_t count = sim->added.count;

    SW_EACH (host, sim->hosts) {
        count += host->needs_drain;
        if (sw_sim_has_action(host, SW_NODE_KEEP))
            SW_EACH (resident, host->residents)
                count += (*resident)->is_leaving && !(*resident)->is_gone && !(*resident)->ends;
    }
    SW_EACH (workload, sim->workloads)
        count += workload->awaits_change;
    return count;
}

static void begin_turn(struct sw_simulation *sim, const struct sw_sim_method *method)
{
    sim->turn++;
    sim->method = method;
    sim->wave = (struct sw_wave){0};
    sim->changes_left =
        method->reach == SW_REACH_ADDED ? 1 + count_remaining(sim) / ADDED_PART : SIZE_MAX;
}

static bool try_method(struct sw_simulation *sim, const struct sw_sim_method *method)
{
    size_t added_before = sim->added.count;
    struct sw_wave adding = {.kind = SW_WAVE_ADD};

    begin_turn(sim, method);
    method->try(sim);
    if (sim->wave.nodes.count + sim->wave.workloads.count + sim->wave.added.count == 0)
        return false;

    /* A job may run for days, so the nodes that are no longer needed go before the first wait. */
    if (method->waits && sim->early_removal == SIZE_MAX) {
        sim->early_removal = sim->waves.all.count;
        SW_PUSH(sim->arena, sim->waves.all)->kind = SW_WAVE_REMOVE;
    }
    for (size_t i = added_before; i < sim->added.count; i++) {
        count_added(&adding, sim->added.items[i], sim->arena);
        sim->added.items[i]->added_in = sim->waves.all.count;
    }
    sw_sim_list_fenced(sim);
    if (adding.added.count > 0)
        *SW_PUSH(sim->arena, sim->waves.all) = adding;
    *SW_PUSH(sim->arena, sim->waves.all) = sim->wave;
    if (method->try == try_reslicing)
        reslice_drained(sim);
    return true;
}

static const struct sw_sim_method without_waiting[] = {
    {.try = try_evictions},
    {.try = try_resizing},
    {.try = try_reslicing},
    {try_reslicing, .parks = true},
    {try_reslicing, SW_REACH_REMOVED, .parks = true},
    {.try = try_removing},
    {.try = try_removing_added},
    {0},
};

/* These are tried only while a node, a workload or a pod has yet to change. */
static const struct sw_sim_method when_stuck[] = {
    {try_evictions, .reach = SW_REACH_REMOVED},
    {try_resizing, .reach = SW_REACH_REMOVED},
    {try_reslicing, SW_REACH_UNRESLICED, .strays = true, .parks = true},
    {try_resizing, SW_REACH_REMOVED, .strays = true},
    {try_reslicing, .waits = true},
    {try_reslicing, SW_REACH_UNRESLICED, .strays = true, .parks = true, .waits = true},
    {try_removing, .waits = true},
    {try_evictions, .waits = true},
    {try_reslicing, SW_REACH_ADDED, .strays = true, .parks = true},
    {try_reslicing, SW_REACH_ADDED, .strays = true, .parks = true, .waits = true},
    {try_resizing, .reach = SW_REACH_ADDED},
    {try_removing, .strays = true},
    {try_removing, .strays = true, .waits = true},
    {try_removing_added, .strays = true},
    {try_evictions, .reach = SW_REACH_ADDED},
    {try_reslicing, .strays = true, .parks = true, .waits = true, .forces = true},
    {try_resizing, .strays = true, .forces = true},
    {try_removing, .strays = true, .waits = true, .forces = true},
    {try_evictions, .strays = true, .forces = true},
    {try_evictions, .strays = true, .waits = true, .forces = true},
    {try_removing_added, .strays = true, .forces = true},
    {0},
};

static bool try_methods(struct sw_simulation *sim, const struct sw_sim_method *methods)
{
    for (; methods->try; methods++)
        if (try_method(sim, methods))
            return true;
    return false;
}

static void scale_to_zero(struct sw_simulation *sim)
{
    struct sw_wave wave = {.kind = SW_WAVE_SCALE_TO_ZERO};

    SW_EACH (workload, sim->workloads) {
        if (workload->planned->change != SW_WORKLOAD_SCALED_TO_ZERO)
            continue;
        *SW_PUSH(sim->arena, wave.workloads) = workload->planned;
        SW_EACH (resident, workload->residents) {
            (*resident)->ends = true;
            if (!workload->planned->is_sessions)
                sw_sim_set_gone(*resident, true);
        }
    }
    if (wave.workloads.count > 0)
        *SW_PUSH(sim->arena, sim->waves.all) = wave;
}

static void remove_nodes(struct sw_simulation *sim)
{
    struct sw_wave last = {.kind = SW_WAVE_REMOVE};
    size_t kept = 0;

    SW_EACH (host, sim->hosts) {
        bool is_early = sim->early_removal != SIZE_MAX && host->waves_needed <= sim->early_removal;
        struct sw_wave *wave = is_early ? &sim->waves.all.items[sim->early_removal] : &last;

        if (sw_sim_has_action(host, SW_NODE_REMOVE))
            *SW_PUSH(sim->arena, wave->nodes) = host->node;
    }
    *SW_PUSH(sim->arena, sim->waves.all) = last;
    SW_EACH (wave, sim->waves.all)
        if (wave->kind != SW_WAVE_REMOVE || wave->nodes.count > 0)
            sim->waves.all.items[kept++] = *wave;
    sim->waves.all.count = kept;
}

static void find_kept_free(struct sw_simulation *sim)
{
    bool *is_planned = SW_NEW(sim->scratch, bool, sim->hosts.count);

    SW_EACH (workload, sim->plan->workloads)
        SW_EACH (on, workload->nodes)
            is_planned[on->node - sim->plan->nodes.items] = true;
    SW_EACH (host, sim->hosts) {
        bool is_free = is_planned[host - sim->hosts.items] && sw_sim_has_action(host, SW_NODE_KEEP);

        SW_EACH (resident, host->residents)
            is_free &= !is_drained(*resident);
        if (is_free && sim->waves.all.count > 0)
            *SW_PUSH(sim->arena, sim->waves.kept_free) = host->node;
    }
}

struct sw_waves sw_waves_of(const struct sw_fleet_plan *plan, int64_t now, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_simulation sim = sw_sim_of(plan, now, arena, &scratch);

    scale_to_zero(&sim);
    while (try_methods(&sim, without_waiting) ||
           (count_remaining(&sim) > 0 && try_methods(&sim, when_stuck)))
        continue;
    remove_nodes(&sim);
    find_kept_free(&sim);
    return sim.waves;
}
