#include "shared/engine/planner/arrangement.h"

#include "shared/engine/planner/shared_load.h"

/* After this many rounds of pinning the pods that found no place, all of a pool's are pinned. */
#define MAX_PINNING_ROUNDS 3

void sw_arrangement_done(struct sw_arrangement *arrangement)
{
    sw_arena_done(&arrangement->arena);
    *arrangement = (struct sw_arrangement){0};
}

int64_t sw_pending_without_place(const struct sw_pool_arrangement *pool)
{
    int64_t count = 0;

    for (size_t i = 0; i < pool->packer.demands.count; i++)
        count += !pool->choice.packing.places[i] && pool->packer.demands.items[i]->existing;
    return count;
}

typedef SW_LIST(struct sw_pod_demand *) own_demands;

static struct sw_packer packer_of(const struct sw_fleet *fleet, struct sw_fleet_pool *pool,
                                  const own_demands *demands, struct sw_arena *arena)
{
    sw_demand_list list = {SW_NEW(arena, const struct sw_pod_demand *, demands->count), 0};

    SW_EACH (demand, *demands)
        list.items[list.count++] = *demand;
    return sw_packer_of(fleet, pool, list, arena);
}

static void pin_pods(const struct sw_pool_arrangement *failed, const own_demands *demands,
                     bool pins_all)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map unplaced = {0};

    for (size_t i = 0; i < failed->packer.demands.count; i++)
        if (!failed->choice.packing.places[i] && failed->packer.demands.items[i]->existing)
            sw_map_set(&unplaced, &scratch, failed->packer.demands.items[i]->existing->meta.key,
                       failed);
    SW_EACH (entry, *demands) {
        struct sw_pod_demand *demand = *entry;

        if (demand->node && !demand->pinned_because &&
            (pins_all || sw_map_get(&unplaced, demand->existing->meta.key))) {
            demand->pinned_because = "finds no room on the pool's other nodes";
            demand->may_change_pool = true;
        }
    }
}

/* Where it is not known how much each pod uses, a node's pods may fit together although their
 * upper bounds do not fit. Any other mix of pods could do worse, so they stay together. */
static void pin_unknown_sharers(const struct sw_fleet_pool *pool, const own_demands *demands)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct {
        sw_demand_list pods;
        bool is_overloaded, has_unknown;
    } *nodes = sw_arena_alloc(&scratch, pool->nodes.count, sizeof *nodes);

    SW_EACH (entry, *demands) {
        const struct sw_pod_demand *demand = *entry;
        if (!demand->node || !demand->shares || !demand->workload)
            continue;

        size_t at = demand->node->index_in_pool;
        nodes[at].is_overloaded |= !sw_can_share(demand, &nodes[at].pods, demand->node->info);
        nodes[at].has_unknown |= !demand->workload->is_own_use_known;
        *SW_PUSH(&scratch, nodes[at].pods) = demand;
    }
    SW_EACH (entry, *demands) {
        struct sw_pod_demand *demand = *entry;

        if (demand->node && demand->shares && !demand->pinned_because &&
            nodes[demand->node->index_in_pool].is_overloaded &&
            nodes[demand->node->index_in_pool].has_unknown) {
            demand->pinned_because =
                "shares a GPU, and the history does not show each pod's own use there";
            demand->may_change_pool = true;
        }
    }
}

static struct sw_pool_arrangement consolidate_pool(const struct sw_fleet *fleet,
                                                   struct sw_fleet_pool *pool,
                                                   const own_demands *demands,
                                                   struct sw_arena *arena)
{
    pin_unknown_sharers(pool, demands);

    const sw_fleet_nodes no_spare = {0};
    double free_today = pool->offered_gpus > 0 ? 1 - pool->held_gpus / pool->offered_gpus : 0;
    struct sw_pool_arrangement result = {.packer = packer_of(fleet, pool, demands, arena)};

    pool->headroom = fmax(0, fmin(fleet->options->headroom / 100, free_today));
    if (!pool->frozen_because)
        result.choice = sw_choose_nodes(&result.packer, &no_spare, SW_EFFORT_FULL, arena);
    if (result.choice.is_complete)
        return result;

    struct sw_pool_arrangement as_today = {result.packer,
                                           .choice = sw_keep_all_nodes(&result.packer, arena)};
    as_today.is_short = !as_today.choice.is_complete;
    if (pool->frozen_because || as_today.is_short)
        return as_today;

    for (int round = 0; round <= MAX_PINNING_ROUNDS && !result.choice.is_complete; round++) {
        pin_pods(&result, demands, round == MAX_PINNING_ROUNDS);
        result.packer = packer_of(fleet, pool, demands, arena);
        result.choice = sw_choose_nodes(&result.packer, &no_spare, SW_EFFORT_FULL, arena);
    }
    return result.choice.is_complete ? result : as_today;
}

static void add_to_pools(own_demands *by_pool, const sw_pod_demands *demands)
{
    SW_EACH (demand, *demands) {
        own_demands *own = &by_pool[demand->pool->index];

        if (own->items)
            own->items[own->count] = demand;
        own->count++;
    }
}

/* A list that grew would leave its earlier copies in the arena, so the first pass only counts. */
static own_demands *demands_by_pool(const struct sw_fleet *fleet, const struct sw_demand *demand,
                                    struct sw_arena *arena)
{
    own_demands *by_pool = SW_NEW(arena, own_demands, fleet->pools.count);

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; pass > 0 && i < fleet->pools.count; i++)
            by_pool[i] = (own_demands){SW_NEW(arena, struct sw_pod_demand *, by_pool[i].count), 0};
        SW_EACH (workload, demand->workloads)
            add_to_pools(by_pool, &(*workload)->demands);
        add_to_pools(by_pool, &demand->without_gpus);
    }
    return by_pool;
}

struct sw_arrangement sw_consolidate(const struct sw_fleet *fleet, const struct sw_demand *demand)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const own_demands *by_pool = demands_by_pool(fleet, demand, &scratch);
    struct sw_arrangement result = {0};

    SW_EACH (pool, fleet->pools) {
        const struct sw_pool_arrangement arranged =
            consolidate_pool(fleet, *pool, &by_pool[(*pool)->index], &result.arena);

        *SW_PUSH(&result.arena, result.pools) = arranged;
    }
    return result;
}
