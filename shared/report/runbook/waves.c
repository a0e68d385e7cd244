/* This follows the pods through a copy of each node's capacity. It tries the ways of making
 * progress from the least disruptive to the most, and starts again after each one that works. A
 * change is tried in full, and taken back if one of its pods finds no place. */
#include "shared/report/runbook/waves.h"

#include "shared/model/fit.h"
#include "shared/policy/verdict.h"

enum {
    MAX_FAILED_SEARCHES = 32, /* of one pool in one wave, which keeps the time linear */
    DISRUPTED_PART = 4,       /* a wave evicts a quarter of a workload's pods at most, or one */
    ADDED_PART = 10,          /* a wave adds nodes for a tenth of the remaining changes, or one */
};

/* Where a pod may go. Each includes those before it. */
enum reach {
    REACH_PLANNED,    /* the nodes that stay, once they have their planned layout */
    REACH_REMOVED,    /* those that will be removed */
    REACH_UNRESLICED, /* those that wait to be resliced */
    REACH_ADDED,      /* a new node */
};

struct workload;

/* A pod on a node. When it moves it becomes another resident. */
struct resident {
    const struct sw_pod *pod;
    struct workload *workload; /* NULL if the plan has none for it */
    struct host *host;
    bool is_original; /* it is the cluster's pod, and not one that replaces it */
    bool is_leaving;  /* from a node that stays */
    bool ends;        /* nothing replaces it */
    bool is_gone;
};
typedef SW_LIST(struct resident *) residents;

struct host {
    const struct sw_planned_node *node; /* NULL for an added one */
    const struct sw_node_info *info;
    struct pool *pool;
    residents residents;
    struct sw_occupancy occupancy;
    struct sw_node_capacity capacity;
    bool is_stale; /* `capacity` still counts a pod that has gone */
    bool stays;    /* and has its planned layout */
    bool needs_drain;
    size_t emptied_in, filled_in; /* the last turns in which pods left it and came to it */
    size_t waves_needed;          /* it has pods until this many waves are done */
};
typedef SW_LIST(struct host *) hosts;

struct pool {
    const struct sw_planned_pool *planned;
    hosts hosts;   /* some may have moved to another pool */
    size_t cursor; /* where the last search ended */
    size_t turn, failed_searches;
};

struct destination {
    struct host *host;
    int64_t missing_pods;
};

struct workload {
    const struct sw_planned_workload *planned;
    residents residents;
    SW_LIST(struct destination) destinations;
    size_t first_open; /* the destinations before it have all of their pods */
    SW_LIST(struct pool *) pools;
    bool awaits_change;
    size_t turn, disrupted;
};

struct simulation {
    const struct sw_fleet_plan *plan;
    int64_t now;
    struct sw_arena *arena, *scratch;
    struct sw_waves waves;

    SW_LIST(struct host) hosts; /* these three are in the plan's order */
    SW_LIST(struct pool) pools;
    SW_LIST(struct workload) workloads;
    hosts added;

    /* A turn is one try at a wave. */
    size_t turn;
    const struct method *method;
    struct sw_wave wave;
    size_t changes_left;
    residents journal;    /* those that the change on trial has made or removed */
    size_t early_removal; /* the index of that wave, or SIZE_MAX */
};

struct method {
    void (*try)(struct simulation *sim);
    enum reach reach;
    bool strays; /* pods may go to nodes that stay, though the plan has them on others */
    bool parks;  /* pods that will be resized may first move as they are */
    bool waits;  /* for batch work and sessions to end */
    bool forces; /* it goes on even if a pod has no place */
};

static struct host *host_of(const struct simulation *sim, const struct sw_planned_node *node)
{
    return &sim->hosts.items[node - sim->plan->nodes.items];
}

static struct pool *pool_of(const struct simulation *sim, const struct sw_planned_pool *pool)
{
    return &sim->pools.items[pool - sim->plan->pools.items];
}

static bool has_action(const struct host *host, enum sw_node_action action)
{
    return host->node && host->node->action == action;
}

static const struct sw_node_capacity *capacity_of(struct simulation *sim, struct host *host)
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

static void set_gone(struct resident *resident, bool is_gone)
{
    struct sw_occupancy *occupancy = &resident->host->occupancy;
    int64_t sign = is_gone ? -1 : 1;

    resident->is_gone = is_gone;
    occupancy->pods += sign;
    occupancy->cpu_milli += sign * resident->pod->cpu_milli;
    occupancy->memory_bytes += sign * resident->pod->memory_bytes;
    resident->host->is_stale = true;
}

static void release(struct simulation *sim, struct resident *resident)
{
    set_gone(resident, true);
    *SW_PUSH(sim->scratch, sim->journal) = resident;
}

static struct resident *add_resident(struct simulation *sim, struct resident fields)
{
    struct resident *resident = SW_NEW(sim->scratch, struct resident, 1);

    *resident = fields;
    *SW_PUSH(sim->scratch, fields.host->residents) = resident;
    if (fields.workload)
        *SW_PUSH(sim->scratch, fields.workload->residents) = resident;
    return resident;
}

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

static bool is_in_reach(const struct simulation *sim, const struct host *host, enum reach reach)
{
    if (host->emptied_in == sim->turn)
        return false;
    if (host->stays)
        return true;
    return reach >= (has_action(host, SW_NODE_RESLICE) ? REACH_UNRESLICED : REACH_REMOVED);
}

static bool fits(struct simulation *sim, const struct sw_pod *pod, struct host *host)
{
    const struct sw_cluster_state *cluster = sim->plan->cluster;

    if (sw_pod_fit(pod, host->info, capacity_of(sim, host)).obstacle != SW_OBSTACLE_NONE ||
        !reaches_volumes(cluster, pod, host->info))
        return false;
    SW_EACH (other, host->residents)
        if (!(*other)->is_gone && (*other)->pod->gpu && !sw_pods_may_share_node(pod, (*other)->pod))
            return false;

    const struct sw_policy_input input =
        sw_policy_input_uncapped(cluster, pod, SW_STAGE_PLACEMENT, sim->now);
    return !sw_verdict_filter(&input, host->info).rule;
}

static struct host *search_pool(struct simulation *sim, const struct sw_pod *pod, struct pool *pool,
                                bool skips_staying)
{
    enum reach reach = sim->method->reach;

    if (skips_staying && reach == REACH_PLANNED)
        return NULL;
    if (pool->turn != sim->turn) {
        pool->turn = sim->turn;
        pool->failed_searches = 0;
    }
    for (size_t i = 0; i < pool->hosts.count && pool->failed_searches < MAX_FAILED_SEARCHES; i++) {
        size_t index = (pool->cursor + i) % pool->hosts.count;
        struct host *host = pool->hosts.items[index];

        if (host->pool == pool && !(skips_staying && host->stays) &&
            is_in_reach(sim, host, reach) && fits(sim, pod, host)) {
            pool->cursor = index;
            return host;
        }
    }
    pool->failed_searches++;
    return NULL;
}

/* A pod goes where the plan has it if it can, and otherwise to another node of those pools that
 * the method allows. */
static struct host *search_planned(struct simulation *sim, const struct sw_pod *pod,
                                   struct workload *workload)
{
    struct host *host = NULL;

    for (size_t i = workload->first_open; i < workload->destinations.count; i++) {
        struct destination *destination = &workload->destinations.items[i];

        workload->first_open += i == workload->first_open && destination->missing_pods <= 0;
        if (destination->missing_pods > 0 && is_in_reach(sim, destination->host, REACH_PLANNED) &&
            fits(sim, pod, destination->host))
            return destination->host;
    }
    for (size_t i = 0; !host && i < workload->pools.count; i++)
        host = search_pool(sim, pod, workload->pools.items[i], !sim->method->strays);
    return host;
}

static struct host *add_host(struct simulation *sim, const struct sw_pod *pod,
                             const struct sw_node_info *like, struct pool *pool)
{
    struct host *host = SW_NEW(sim->scratch, struct host, 1);

    *host = (struct host){.info = like, .pool = pool, .is_stale = true};
    if (!fits(sim, pod, host))
        return NULL;
    *SW_PUSH(sim->scratch, pool->hosts) = host;
    *SW_PUSH(sim->scratch, sim->added) = host;
    pool->cursor = pool->hosts.count - 1;
    pool->failed_searches = 0;
    return host;
}

/* `from` is NULL for a pod that has been resized. */
static struct host *find_host(struct simulation *sim, const struct sw_pod *pod,
                              struct workload *workload, const struct host *from)
{
    bool follows_plan = workload && !(from && workload->awaits_change);
    struct host *host = follows_plan ? search_planned(sim, pod, workload) : NULL;

    /* What stays of its own pool may be planned for others, unless this pod will leave again. */
    if (!host && from)
        host = search_pool(sim, pod, from->pool, follows_plan);
    if (host || sim->method->reach < REACH_ADDED)
        return host;
    if (from)
        host = add_host(sim, pod, from->info, from->pool);
    for (size_t i = 0; !host && follows_plan && i < workload->destinations.count; i++) {
        const struct sw_planned_node *node = workload->destinations.items[i].host->node;

        host = add_host(sim, pod, node->planned, pool_of(sim, node->pool));
    }
    return host;
}

static void count_at_destination(const struct resident *resident, int64_t pods)
{
    struct workload *workload = resident->workload;

    for (size_t i = 0; workload && i < workload->destinations.count; i++) {
        if (workload->destinations.items[i].host != resident->host)
            continue;
        workload->destinations.items[i].missing_pods -= pods;
        workload->first_open = SW_MIN(workload->first_open, i);
        return;
    }
}

static bool place(struct simulation *sim, const struct sw_pod *like, struct workload *workload,
                  const struct host *from)
{
    struct sw_pod *pod = SW_NEW(sim->scratch, struct sw_pod, 1);

    *pod = *like;
    pod->node_name = "";

    struct host *host = find_host(sim, pod, workload, from);
    if (!host) {
        sim->wave.lacks_room |= sim->method->forces;
        return sim->method->forces;
    }

    struct resident *resident = add_resident(sim, (struct resident){pod, workload, .host = host});
    set_gone(resident, false);
    if (!(from && workload && workload->awaits_change))
        count_at_destination(resident, 1);
    *SW_PUSH(sim->scratch, sim->journal) = resident;
    return true;
}

static bool needs_place(const struct resident *resident)
{
    return resident->pod->gpu && !resident->ends;
}

static bool evict(struct simulation *sim, struct resident *resident)
{
    release(sim, resident);
    return !needs_place(resident) || place(sim, resident->pod, resident->workload, resident->host);
}

static void borrow(struct simulation *sim, struct host *host)
{
    if (host->node && !host->stays && host->filled_in != sim->turn)
        *SW_PUSH(sim->arena, sim->wave.borrowed) = host->node;
    host->needs_drain |= !host->stays;
    host->filled_in = sim->turn;
}

/* Keeps what the journal lists if `succeeded`, and otherwise takes it back. */
static bool conclude(struct simulation *sim, bool succeeded, size_t added_before, bool resizes)
{
    for (size_t i = sim->journal.count; i-- > 0;) {
        struct resident *resident = sim->journal.items[i];
        struct workload *workload = resident->workload;

        if (succeeded) {
            if (!resident->is_gone)
                borrow(sim, resident->host);
            else if (workload)
                workload->disrupted++;
            continue;
        }
        if (!resident->is_gone) { /* it is the last of its lists */
            if (resizes || !workload || !workload->awaits_change)
                count_at_destination(resident, -1);
            resident->host->residents.count--;
            if (workload)
                workload->residents.count--;
        }
        set_gone(resident, !resident->is_gone);
    }
    for (; !succeeded && sim->added.count > added_before; sim->added.count--)
        sim->added.items[sim->added.count - 1]->pool = NULL;
    sim->journal.count = 0;
    sim->changes_left -= succeeded;
    return succeeded;
}

static bool may_disrupt(const struct simulation *sim, const struct resident *resident)
{
    struct workload *workload = resident->workload;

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

static int64_t units_of(const struct resident *resident)
{
    int64_t units = 0;

    if (needs_place(resident))
        SW_EACH (demand, resident->pod->gpu->demand)
            units += demand->count;
    return units;
}

/* A pod with several GPUs moves before smaller ones can scatter over the room that it needs. */
static bool is_evicted_alone(const struct simulation *sim, const struct resident *resident)
{
    const struct host *host = resident->host;

    if (resident->is_gone || !resident->is_original)
        return false;
    if (has_action(host, SW_NODE_KEEP))
        return resident->is_leaving && !(resident->workload && resident->workload->awaits_change) &&
               sw_pod_is_waited_for(resident->pod) == sim->method->waits;
    return !sim->method->waits && sim->method->reach == REACH_PLANNED && units_of(resident) > 1 &&
           resident->pod->eviction.controller == SW_CONTROLLER_SERVICE;
}

static int largest_first(const void *left, const void *right)
{
    const struct resident *a = *(struct resident *const *)left,
                          *b = *(struct resident *const *)right;

    if (units_of(a) != units_of(b))
        return units_of(a) > units_of(b) ? -1 : 1;
    return strcmp(a->pod->meta.key, b->pod->meta.key);
}

static void try_evictions(struct simulation *sim)
{
    residents chosen = {0};
    int64_t units = 0;

    sim->wave.kind = SW_WAVE_EVICT;
    SW_EACH (host, sim->hosts)
        SW_EACH (resident, host->residents)
            if (is_evicted_alone(sim, *resident))
                *SW_PUSH(sim->scratch, chosen) = *resident;
    SW_SORT(chosen, largest_first);

    SW_EACH (each, chosen) {
        struct resident *resident = *each;
        struct host *host = resident->host;
        size_t emptied_before = host->emptied_in, added_before = sim->added.count;

        if (SW_MAX(units_of(resident), 1) < units || sim->changes_left == 0)
            break;
        if (host->filled_in == sim->turn || !may_disrupt(sim, resident))
            continue;
        host->emptied_in = sim->turn;
        if (!conclude(sim, evict(sim, resident), added_before, false)) {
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
static bool resize(struct simulation *sim, struct workload *workload, residents *old)
{
    const struct sw_planned_workload *planned = workload->planned;
    bool surges = !sw_streq(planned->workload.kind, "StatefulSet");
    size_t old_before = old->count, added_before = sim->added.count;
    bool succeeded = true;

    SW_EACH (resident, workload->residents)
        if (!(*resident)->is_gone)
            *SW_PUSH(sim->scratch, *old) = *resident;
    for (size_t i = old_before; !surges && i < old->count; i++)
        set_gone(old->items[i], true);
    for (size_t i = 0; succeeded && planned->planned_pod && i < planned->pods.count; i++) {
        struct sw_pod pod = *planned->planned_pod;

        pod.eviction = planned->pods.items[i]->eviction;
        succeeded = place(sim, &pod, workload, NULL);
    }
    for (size_t i = old_before; !surges && i < old->count; i++)
        set_gone(old->items[i], false);
    if (!succeeded)
        old->count = old_before;
    return conclude(sim, succeeded, added_before, true);
}

/* A wave's rollouts run side by side, so none may count on the room that another frees. */
static void try_resizing(struct simulation *sim)
{
    residents old = {0};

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
            set_gone(*resident, true);
    }
}

static bool is_drained(const struct resident *resident)
{
    return !resident->is_gone && resident->pod->eviction.controller != SW_CONTROLLER_NODE;
}

static void try_drain(struct simulation *sim, struct host *host)
{
    size_t added_before = sim->added.count, emptied_before = host->emptied_in;
    residents leaving = {0};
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
        succeeded = evict(sim, leaving.items[i]);
    if (!conclude(sim, succeeded, added_before, false)) {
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

static void try_drains(struct simulation *sim, enum sw_node_action action)
{
    sim->wave.kind = SW_WAVE_DRAIN;
    SW_EACH (host, sim->hosts)
        if (host->needs_drain && has_action(host, action) && host->filled_in != sim->turn &&
            sim->changes_left > 0)
            try_drain(sim, host);
}

static void try_reslicing(struct simulation *sim)
{
    try_drains(sim, SW_NODE_RESLICE);
}

static void try_removing(struct simulation *sim)
{
    try_drains(sim, SW_NODE_REMOVE);
}

static void count_added(struct sw_wave *wave, const struct host *host, struct sw_arena *arena)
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

/* The added nodes go together, as soon as no node or workload can need them. */
static void try_removing_added(struct simulation *sim)
{
    bool succeeded = true;

    sim->wave.kind = SW_WAVE_REMOVE_ADDED;
    SW_EACH (host, sim->hosts)
        if (host->needs_drain && has_action(host, SW_NODE_RESLICE))
            return;
    SW_EACH (workload, sim->workloads)
        if (workload->awaits_change)
            return;
    SW_EACH (host, sim->added)
        SW_EACH (resident, (*host)->residents)
            if (succeeded && !(*resident)->is_gone)
                succeeded = evict(sim, *resident);
    if (!conclude(sim, succeeded, sim->added.count, false))
        return;
    SW_EACH (host, sim->added) {
        count_added(&sim->wave, *host, sim->arena);
        (*host)->pool = NULL;
    }
    sim->waves.added_nodes += sim->added.count;
    sim->added.count = 0;
}

static void reslice_drained(struct simulation *sim)
{
    SW_EACH (node, sim->wave.nodes) {
        struct host *host = host_of(sim, *node);

        host->info = (*node)->planned;
        host->pool = pool_of(sim, (*node)->pool);
        host->stays = host->is_stale = true;
        *SW_PUSH(sim->scratch, host->pool->hosts) = host;
    }
    *SW_PUSH(sim->arena, sim->waves.all) =
        (struct sw_wave){SW_WAVE_RESLICE, .nodes = sim->wave.nodes};
}

static size_t count_remaining(const struct simulation *sim)
{
    size_t count = sim->added.count;

    SW_EACH (host, sim->hosts)
        count += host->needs_drain;
    SW_EACH (workload, sim->workloads)
        count += workload->awaits_change;
    return count;
}

static void begin_turn(struct simulation *sim, const struct method *method)
{
    sim->turn++;
    sim->method = method;
    sim->wave = (struct sw_wave){0};
    sim->changes_left =
        method->reach == REACH_ADDED ? 1 + count_remaining(sim) / ADDED_PART : SIZE_MAX;
}

static bool try_method(struct simulation *sim, const struct method *method)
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
    for (size_t i = added_before; i < sim->added.count; i++)
        count_added(&adding, sim->added.items[i], sim->arena);
    if (adding.added.count > 0)
        *SW_PUSH(sim->arena, sim->waves.all) = adding;
    *SW_PUSH(sim->arena, sim->waves.all) = sim->wave;
    if (method->try == try_reslicing)
        reslice_drained(sim);
    return true;
}

static const struct method without_waiting[] = {
    {.try = try_evictions},
    {.try = try_resizing},
    {.try = try_reslicing},
    {try_reslicing, .parks = true},
    {try_reslicing, REACH_REMOVED, .parks = true},
    {.try = try_removing},
    {.try = try_removing_added},
    {0},
};

/* These are tried only while a node or a workload has yet to change. */
static const struct method when_stuck[] = {
    {try_evictions, .reach = REACH_REMOVED},
    {try_resizing, .reach = REACH_REMOVED},
    {try_reslicing, REACH_UNRESLICED, .strays = true, .parks = true},
    {try_resizing, REACH_REMOVED, .strays = true},
    {try_reslicing, .waits = true},
    {try_reslicing, REACH_UNRESLICED, .strays = true, .parks = true, .waits = true},
    {try_removing, .waits = true},
    {try_evictions, .waits = true},
    {try_reslicing, REACH_ADDED, .strays = true, .parks = true},
    {try_reslicing, REACH_ADDED, .strays = true, .parks = true, .waits = true},
    {try_resizing, .reach = REACH_ADDED},
    {try_removing, .strays = true},
    {try_removing, .strays = true, .waits = true},
    {try_removing_added, .strays = true},
    {try_evictions, .reach = REACH_ADDED},
    {try_reslicing, .strays = true, .parks = true, .waits = true, .forces = true},
    {try_resizing, .strays = true, .forces = true},
    {try_removing, .strays = true, .waits = true, .forces = true},
    {try_removing_added, .strays = true, .forces = true},
    {0},
};

static bool try_methods(struct simulation *sim, const struct method *methods)
{
    for (; methods->try; methods++)
        if (try_method(sim, methods))
            return true;
    return false;
}

static void scale_to_zero(struct simulation *sim)
{
    struct sw_wave wave = {.kind = SW_WAVE_SCALE_TO_ZERO};

    SW_EACH (workload, sim->workloads) {
        if (workload->planned->change != SW_WORKLOAD_SCALED_TO_ZERO)
            continue;
        *SW_PUSH(sim->arena, wave.workloads) = workload->planned;
        SW_EACH (resident, workload->residents) {
            (*resident)->ends = true;
            if (!workload->planned->is_sessions)
                set_gone(*resident, true);
        }
    }
    if (wave.workloads.count > 0)
        *SW_PUSH(sim->arena, sim->waves.all) = wave;
}

static void remove_nodes(struct simulation *sim)
{
    struct sw_wave last = {.kind = SW_WAVE_REMOVE};
    size_t kept = 0;

    SW_EACH (host, sim->hosts) {
        bool is_early = sim->early_removal != SIZE_MAX && host->waves_needed <= sim->early_removal;
        struct sw_wave *wave = is_early ? &sim->waves.all.items[sim->early_removal] : &last;

        if (has_action(host, SW_NODE_REMOVE))
            *SW_PUSH(sim->arena, wave->nodes) = host->node;
    }
    *SW_PUSH(sim->arena, sim->waves.all) = last;
    SW_EACH (wave, sim->waves.all)
        if (wave->kind != SW_WAVE_REMOVE || wave->nodes.count > 0)
            sim->waves.all.items[kept++] = *wave;
    sim->waves.all.count = kept;
}

static void find_kept_free(struct simulation *sim)
{
    bool *is_planned = SW_NEW(sim->scratch, bool, sim->hosts.count);

    SW_EACH (workload, sim->plan->workloads)
        SW_EACH (on, workload->nodes)
            is_planned[on->node - sim->plan->nodes.items] = true;
    SW_EACH (host, sim->hosts) {
        bool is_free = is_planned[host - sim->hosts.items] && has_action(host, SW_NODE_KEEP);

        SW_EACH (resident, host->residents)
            is_free &= !is_drained(*resident);
        if (is_free && sim->waves.all.count > 0)
            *SW_PUSH(sim->arena, sim->waves.kept_free) = host->node;
    }
}

static void add_workload(struct simulation *sim, const struct sw_planned_workload *planned,
                         struct sw_map *by_pod)
{
    struct workload *workload = &sim->workloads.items[sim->workloads.count++];

    workload->planned = planned;
    workload->awaits_change = planned->change == SW_WORKLOAD_RESIZED;
    SW_EACH (pod, planned->pods)
        sw_map_set(by_pod, sim->scratch, (*pod)->meta.key, workload);
    SW_EACH (on, planned->nodes) {
        struct pool *pool = pool_of(sim, on->node->pool);
        bool is_new = true;

        *SW_PUSH(sim->scratch, workload->destinations) =
            (struct destination){host_of(sim, on->node), on->pods};
        SW_EACH (known, workload->pools)
            is_new &= *known != pool;
        if (is_new)
            *SW_PUSH(sim->scratch, workload->pools) = pool;
    }
}

static void add_original(struct simulation *sim, struct host *host, const struct sw_pod *pod,
                         bool is_leaving, const struct sw_map *by_pod)
{
    struct workload *workload = sw_map_get(by_pod, pod->meta.key);
    const struct resident *resident = add_resident(
        sim, (struct resident){pod, workload, host, .is_original = true, .is_leaving = is_leaving,
                               .ends = pod->eviction.controller == SW_CONTROLLER_BATCH &&
                                       !(pod->gpu && pod->gpu->session_profile)});

    if (!is_leaving && workload && !workload->awaits_change)
        count_at_destination(resident, 1);
}

static void add_node(struct simulation *sim, const struct sw_planned_node *node,
                     const struct sw_map *by_pod)
{
    const struct sw_cluster_state *cluster = sim->plan->cluster;
    const struct sw_occupancy *occupancy = sw_cluster_occupancy(cluster, node->info->meta.name);
    const sw_pod_list pods = sw_cluster_pods_on(cluster, node->info->meta.name, sim->scratch);
    struct host *host = host_of(sim, node);
    bool stays = node->action == SW_NODE_KEEP;

    *host = (struct host){node,
                          node->info,
                          pool_of(sim, node->pool_today),
                          .occupancy = occupancy ? *occupancy : (struct sw_occupancy){0},
                          .is_stale = true,
                          .stays = stays,
                          .needs_drain = !stays};
    *SW_PUSH(sim->scratch, host->pool->hosts) = host;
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

struct sw_waves sw_waves_of(const struct sw_fleet_plan *plan, int64_t now, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map by_pod = {0};
    struct simulation sim = {
        .plan = plan,
        .now = now,
        .arena = arena,
        .scratch = &scratch,
        .hosts = {SW_NEW(&scratch, struct host, plan->nodes.count), plan->nodes.count},
        .pools = {SW_NEW(&scratch, struct pool, plan->pools.count), plan->pools.count},
        .workloads = {SW_NEW(&scratch, struct workload, plan->workloads.count), 0},
        .early_removal = SIZE_MAX,
    };

    SW_EACH (pool, plan->pools)
        pool_of(&sim, pool)->planned = pool;
    SW_EACH (workload, plan->workloads)
        add_workload(&sim, workload, &by_pod);
    SW_EACH (node, plan->nodes)
        add_node(&sim, node, &by_pod);

    scale_to_zero(&sim);
    while (try_methods(&sim, without_waiting) ||
           (count_remaining(&sim) > 0 && try_methods(&sim, when_stuck)))
        continue;
    remove_nodes(&sim);
    find_kept_free(&sim);
    return sim.waves;
}
