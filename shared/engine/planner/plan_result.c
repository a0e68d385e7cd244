#include "shared/engine/planner/plan_result.h"

#include "shared/engine/advice/server_memory.h"
#include "shared/engine/planner/new_pools.h"
#include "shared/engine/planner/resized_pod.h"
#include "shared/model/prices.h"

struct describer {
    const struct sw_rearrangement *from;
    const struct sw_fleet *fleet;
    const struct sw_arrangement *arrangement;
    struct sw_fleet_plan *plan;
    struct sw_arena *arena;
    struct sw_planned_pool **pools; /* by the fleet's index; NULL for a new one that is not made */
    const struct sw_pod_demand **pins; /* by node: one of the pods that pin it, or NULL */
};

#define ADD_NOTE(d, kind, ...) \
    (*SW_PUSH((d)->arena, (d)->plan->notes) = \
         (struct sw_plan_note){kind, sw_arena_printf((d)->arena, __VA_ARGS__)})

static void add_node(struct sw_fleet_totals *totals, const struct sw_fleet_node *node)
{
    totals->bill += isnan(node->monthly_cost) ? 0 : node->monthly_cost;
    totals->gpus += node->info->hardware.gpus > 0 ? node->info->hardware.gpus
                                                  : (int64_t)ceil(sw_offered_gpus(node->info));
}

static struct sw_fleet_totals totals_of_nodes(const sw_fleet_nodes *nodes)
{
    struct sw_fleet_totals totals = {0};

    SW_EACH (node, *nodes)
        add_node(&totals, *node);
    return totals;
}

struct sw_fleet_totals sw_totals_of(const struct sw_fleet *fleet,
                                    const struct sw_arrangement *arrangement)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    bool *stays = SW_NEW(&scratch, bool, fleet->nodes.count), has_price = false;
    struct sw_fleet_totals totals = {0};

    if (arrangement)
        SW_EACH (pool, arrangement->pools)
            SW_EACH (node, pool->choice.packing.nodes)
                stays[(*node)->index] = true;
    SW_EACH (node, fleet->nodes) {
        has_price |= !isnan(node->monthly_cost);
        if (!arrangement || stays[node->index])
            add_node(&totals, node);
    }
    return (struct sw_fleet_totals){has_price ? totals.bill : NAN, totals.gpus};
}

static void describe_pool(struct describer *d, const struct sw_fleet_pool *pool,
                          const struct sw_pool_arrangement *arranged)
{
    struct sw_fleet_plan *plan = d->plan;
    struct sw_planned_pool *planned = &plan->pools.items[plan->pools.count++];
    const struct sw_fleet_totals headroom = totals_of_nodes(&arranged->choice.for_headroom);

    *planned = pool->about;
    planned->copied_from = pool->base ? d->pools[pool->base->index] : NULL;
    planned->nodes = pool->nodes.count;
    planned->gpus = totals_of_nodes(&pool->nodes).gpus;
    planned->planned_nodes = arranged->choice.packing.nodes.count;
    planned->planned_gpus = totals_of_nodes(&arranged->choice.packing.nodes).gpus;
    planned->headroom_nodes = arranged->choice.for_headroom.count;
    planned->is_short = arranged->is_short;
    d->pools[pool->index] = planned;

    plan->headroom_cost += headroom.bill;
    plan->headroom_gpus += headroom.gpus;
    plan->needs_mixed_strategy |= sw_pool_needs_mixed_strategy(pool);
    if (pool->frozen_because &&
        (!plan->options.pool || sw_streq(plan->options.pool, planned->name)))
        ADD_NOTE(d, SW_NOTE_SHORT_POOL,
                 "Pool %s keeps all its nodes: it has had some of its notebook sessions for under "
                 "a day.",
                 planned->name);
    else if (arranged->is_short)
        ADD_NOTE(d, SW_NOTE_SHORT_POOL,
                 "Pool %s keeps all its nodes: at its peak, they have no room for %zu of its pods.",
                 planned->name, arranged->choice.packing.unplaced);
    if (pool->base &&
        sw_price_of_node(plan->cluster->settings, pool->example_node->info).origin.source ==
            SW_PRICE_CONFIG &&
        sw_node_hourly_price(plan->cluster->settings, planned->example) !=
            sw_node_hourly_price(plan->cluster->settings, pool->example_node->info))
        ADD_NOTE(d, SW_NOTE_UNPRICED_POOL,
                 "Give the new pool %s the price of pool %s in the config.", planned->name,
                 pool->base->about.name);
}

static void describe_pools(struct describer *d)
{
    d->plan->pools.items = SW_NEW(d->arena, struct sw_planned_pool, d->arrangement->pools.count);
    d->plan->headroom_cost = isnan(d->plan->bill) ? NAN : 0;
    for (size_t i = 0; i < d->arrangement->pools.count; i++) {
        const struct sw_pool_arrangement *arranged = &d->arrangement->pools.items[i];

        if (!d->fleet->pools.items[i]->base || arranged->choice.packing.nodes.count > 0)
            describe_pool(d, d->fleet->pools.items[i], arranged);
    }
}

static const char *why_kept(struct describer *d, const struct sw_fleet_node *node)
{
    const struct sw_planned_pool *pool = d->pools[node->pool->index];
    const struct sw_pod_demand *pin = d->pins[node->index];
    const char *name = node->info->meta.name;

    if (node->pool->frozen_because)
        return node->pool->frozen_because;
    if (pool->is_short)
        return "Its pool has too little room for its peak.";
    if (node->kept_because) {
        ADD_NOTE(d, SW_NOTE_PINNED_NODE, "Node %s stays: it %s.", name, node->kept_because);
        return sw_arena_printf(d->arena, "It %s.", node->kept_because);
    }
    if (pin) {
        ADD_NOTE(d, SW_NOTE_PINNED_NODE, "Node %s stays: its pod %s %s.", name,
                 pin->existing->meta.key, pin->pinned_because);
        return sw_arena_printf(d->arena, "Its pod %s %s.", pin->existing->meta.key,
                               pin->pinned_because);
    }
    return d->plan->options.headroom > 0 ? "Its pool needs it for the peak and the headroom."
                                         : "Its pool needs it for the peak.";
}

/* A cause in the pod itself is worth more to the reader than one in its pool. */
static void note_pin(const struct describer *d, const struct sw_pod_demand *demand)
{
    const struct sw_pod_demand **pin = &d->pins[demand->node->index];

    if (!*pin || (*pin)->may_change_pool > demand->may_change_pool)
        *pin = demand;
}

static void describe_nodes(struct describer *d)
{
    struct sw_fleet_plan *plan = d->plan;

    plan->nodes.items = SW_NEW(d->arena, struct sw_planned_node, d->fleet->nodes.count);
    plan->nodes.count = d->fleet->nodes.count;
    plan->unpriced_nodes = d->fleet->unpriced_nodes;
    SW_EACH (node, d->fleet->nodes) {
        const struct sw_planned_pool *pool = d->pools[node->pool->index];

        plan->nodes.items[node->index] = (struct sw_planned_node){
            node->info,
            node->info,
            pool,
            pool,
            SW_NODE_REMOVE,
            plan->knows_peaks ? "The other nodes have room for every pod at its peak."
                              : "The other nodes have room for the pods that exist now. Without "
                                "history, peaks are unknown.",
            .monthly_cost = node->monthly_cost};
    }
    SW_EACH (arranged, d->arrangement->pools) {
        SW_EACH (demand, arranged->packer.demands)
            if ((*demand)->pinned_because)
                note_pin(d, *demand);
        SW_EACH (entry, arranged->choice.packing.nodes) {
            struct sw_planned_node *node = &plan->nodes.items[(*entry)->index];
            bool is_own = (*entry)->pool == arranged->packer.pool;

            node->pool = d->pools[arranged->packer.pool->index];
            node->planned = sw_node_in_pool(d->fleet, *entry, arranged->packer.pool);
            node->action = is_own ? SW_NODE_KEEP : SW_NODE_RESLICE;
            node->reason =
                is_own ? why_kept(d, *entry)
                       : sw_arena_printf(d->arena,
                                         "Pool %s needs it for the workloads that move there.",
                                         node->pool->name);
        }
    }
}

static void describe_change(const struct describer *d, const struct sw_movable *movable, size_t at)
{
    struct sw_planned_workload *planned = &d->plan->workloads.items[movable->workload->index];

    if (at == SW_SCALED_TO_ZERO) {
        planned->change = SW_WORKLOAD_SCALED_TO_ZERO;
        SW_EACH (demand, movable->workload->demands)
            if (demand->node)
                *SW_PUSH(d->arena, d->plan->nodes.items[demand->node->index].leaving) =
                    demand->existing;
        return;
    }

    const struct sw_target *target = &d->from->movables->targets.items[at];
    const struct sw_workload_profile *profile = movable->workload->profiles.items[0];
    const struct sw_resized_pod resized = sw_resize_pod(
        planned->pod, movable->demands->pool, target->pool, target->resource->name, d->arena);
    const struct sw_device_memory memory = {
        sw_node_device_mib(target->pool->about.example, target->resource->mig_profile),
        target->device.replicas};

    planned->change = SW_WORKLOAD_RESIZED;
    planned->resource = target->resource->name;
    planned->pool = d->pools[target->pool->index];
    planned->planned_pod = resized.pod;
    planned->changes_affinity = resized.changes_affinity;
    planned->speed = sw_speed_on_device(&movable->need, &target->device);
    planned->server_fraction = sw_server_fraction_on(profile, memory);
    planned->server = isnan(planned->server_fraction) ? NULL : profile->reserved_memory;
}

static void describe_workloads(struct describer *d)
{
    const struct sw_movables *movables = d->from->movables;

    d->plan->workloads.items =
        SW_NEW(d->arena, struct sw_planned_workload, d->from->demand->workloads.count);
    SW_EACH (entry, d->from->demand->workloads) {
        const struct sw_fleet_workload *workload = *entry;
        const struct sw_pod *pod =
            workload->demands.count > 0 ? workload->demands.items[0].pod : workload->newest;
        struct sw_planned_workload *planned = &d->plan->workloads.items[d->plan->workloads.count++];

        *planned = (struct sw_planned_workload){
            workload->namespace,
            workload->workload,
            workload->class == SW_CLASS_SESSIONS,
            workload->pods,
            workload->newest,
            .resource = pod && pod->gpu->demand.count > 0 ? pod->gpu->demand.items[0].resource : "",
            .left_alone = movables ? movables->left_alone[workload->index] : NULL};
        SW_MOVE(d->arena, planned->pods);
        if (workload->measured_steps >= SW_STEPS_TO_RESIZE)
            SW_EACH (profile, workload->profiles)
                *SW_PUSH(d->arena, planned->profiles) = *profile;
        if (workload->without_pool.count > 0)
            ADD_NOTE(d, SW_NOTE_FITS_NOWHERE,
                     "Pod %s fits no node, even an empty one, so the plan makes no room for it.",
                     workload->without_pool.items[0]->meta.key);
    }
    for (size_t i = 0; movables && d->arrangement->targets && i < movables->list.count; i++)
        if (movables->list.items[i].workload &&
            d->arrangement->targets[i] != movables->list.items[i].home)
            describe_change(d, &movables->list.items[i], d->arrangement->targets[i]);
}

/* Where no node goes and no workload changes, a pod is asked to move only to end an overload. */
static bool stays_as_it_is(const struct describer *d, const struct sw_pool_arrangement *arranged)
{
    SW_EACH (node, arranged->packer.pool->nodes)
        if (d->plan->nodes.items[(*node)->index].action != SW_NODE_KEEP)
            return false;
    SW_EACH (demand, arranged->packer.demands)
        if ((*demand)->workload &&
            d->plan->workloads.items[(*demand)->workload->index].change != SW_WORKLOAD_UNCHANGED)
            return false;
    return true;
}

static int by_node(const void *left, const void *right)
{
    const struct sw_pods_on_node *a = left, *b = right;

    return (a->node > b->node) - (a->node < b->node);
}

static void add_up_nodes(struct sw_planned_workload *workload)
{
    size_t count = 0;

    SW_SORT(workload->nodes, by_node);
    SW_EACH (entry, workload->nodes) {
        if (count > 0 && workload->nodes.items[count - 1].node == entry->node)
            workload->nodes.items[count - 1].pods++;
        else
            workload->nodes.items[count++] = *entry;
    }
    workload->peak_pods = (int64_t)workload->nodes.count;
    workload->nodes.count = count;
}

static void describe_places(const struct describer *d)
{
    struct sw_fleet_plan *plan = d->plan;
    size_t count = 0;

    SW_EACH (arranged, d->arrangement->pools) {
        bool stays = arranged->packer.pool && stays_as_it_is(d, arranged);

        for (size_t i = 0; i < arranged->packer.demands.count; i++) {
            const struct sw_pod_demand *demand = arranged->packer.demands.items[i];
            const struct sw_fleet_node *place = arranged->choice.packing.places[i];
            struct sw_planned_workload *workload =
                demand->workload ? &plan->workloads.items[demand->workload->index] : NULL;
            struct sw_planned_node *today =
                demand->node ? &plan->nodes.items[demand->node->index] : NULL;

            if (workload && place)
                *SW_PUSH(d->arena, workload->nodes) =
                    (struct sw_pods_on_node){&plan->nodes.items[place->index], 1};
            if (today && (today->action != SW_NODE_KEEP ||
                          ((!stays || demand->shares) && place != demand->node) ||
                          (workload && workload->change != SW_WORKLOAD_UNCHANGED)))
                *SW_PUSH(d->arena, today->leaving) = demand->existing;
        }
    }
    SW_EACH (workload, plan->workloads) {
        add_up_nodes(workload);
        if (workload->pods.count > 0 || workload->nodes.count > 0)
            plan->workloads.items[count++] = *workload;
    }
    plan->workloads.count = count;
}

void sw_describe_plan(const struct sw_rearrangement *from, const struct sw_arrangement *arrangement,
                      struct sw_fleet_plan *plan)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct describer d = {
        from,
        from->fleet,
        arrangement,
        plan,
        sw_refcount_arena(plan),
        SW_NEW(&scratch, struct sw_planned_pool *, from->fleet->pools.count),
        SW_NEW(&scratch, const struct sw_pod_demand *, from->fleet->nodes.count),
    };

    describe_pools(&d);
    describe_nodes(&d);
    describe_workloads(&d);
    describe_places(&d);
}
