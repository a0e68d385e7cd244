#include "shared/engine/planner/rearrangement.h"

struct pool_state {
    sw_demand_list demands;
    bool has_changes, is_stale;
    size_t batch; /* how many movables it sent back last time */
};

struct rearranger {
    const struct sw_rearrangement *from;
    const int64_t *node_counts;
    struct sw_arrangement result;
    struct sw_arena scratch;
    size_t *targets;
    const struct sw_pod_demand **moved; /* by movable */
    struct pool_state *pools;
};

static size_t pool_of(const struct rearranger *r, size_t target)
{
    return r->from->movables->targets.items[target].pool->index;
}

static void add_demands(struct rearranger *r, const struct sw_pod_demand *demands, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct pool_state *pool = &r->pools[demands[i].pool->index];

        if (pool->is_stale)
            *SW_PUSH(&r->result.arena, pool->demands) = &demands[i];
    }
}

/* The movables are in the order of the demand, so `next` is the first that has not been added. */
static void add_pods(struct rearranger *r, const sw_pod_demands *pods, size_t *next)
{
    const struct sw_movables *movables = r->from->movables;
    const struct sw_movable *movable =
        *next < movables->list.count ? &movables->list.items[*next] : NULL;
    if (!movable || movable->demands != pods->items) {
        add_demands(r, pods->items, pods->count);
        return;
    }

    size_t index = (*next)++, target = r->targets[index];
    if (target == movable->home) {
        add_demands(r, pods->items, pods->count);
        return;
    }
    r->pools[pool_of(r, movable->home)].has_changes = true;
    if (target == SW_SCALED_TO_ZERO)
        return;
    r->pools[pool_of(r, target)].has_changes = true;
    if (!r->moved[index]) {
        struct sw_pod_demand *moved = sw_move_demands(
            r->from->fleet, movable, &movables->targets.items[target], &r->result.arena);

        for (size_t i = 0; i < movable->pods; i++)
            moved[i].movable = (uint32_t)index;
        r->moved[index] = moved;
    }
    add_demands(r, r->moved[index], movable->pods);
}

static bool grows(const struct rearranger *r, const struct sw_fleet_pool *pool)
{
    return r->node_counts[pool->index] > (int64_t)pool->nodes.count;
}

/* What a pool that grows can take depends on the others, so it is always packed again. */
static void list_pods(struct rearranger *r)
{
    size_t next = 0;

    SW_EACH (pool, r->from->fleet->pools) {
        struct pool_state *state = &r->pools[(*pool)->index];

        *state = (struct pool_state){.is_stale = state->is_stale || grows(r, *pool),
                                     .batch = state->batch};
    }
    SW_EACH (workload, r->from->demand->workloads)
        add_pods(r, &(*workload)->demands, &next);
    SW_EACH (pod, r->from->demand->without_gpus)
        add_pods(r, &(sw_pod_demands){pod, 1}, &next);
}

static void pack_pool(struct rearranger *r, struct sw_fleet_pool *pool, const bool *is_spare,
                      enum sw_effort effort)
{
    const struct sw_fleet *fleet = r->from->fleet;
    struct sw_pool_arrangement *arranged = &r->result.pools.items[pool->index];
    const struct pool_state *state = &r->pools[pool->index];
    sw_fleet_nodes spare = {0};

    if (!state->has_changes) {
        *arranged = pool->base ? (struct sw_pool_arrangement){.choice.is_complete = true}
                               : r->from->consolidated->pools.items[pool->index];
        return;
    }
    if (grows(r, pool))
        SW_EACH (node, fleet->nodes)
            if (is_spare[node->index] && node->family == pool->family && !node->has_had_batch)
                *SW_PUSH(&r->scratch, spare) = node;
    *arranged = (struct sw_pool_arrangement){
        .packer = sw_packer_of(fleet, pool, state->demands, &r->result.arena)};
    arranged->choice = sw_choose_nodes(&arranged->packer, &spare, effort, &r->result.arena);
}

static void take_turn(struct rearranger *r, struct sw_fleet_pool *pool, bool *is_spare,
                      enum sw_effort effort)
{
    if (r->pools[pool->index].is_stale)
        pack_pool(r, pool, is_spare, effort);
    r->pools[pool->index].is_stale = false;
    SW_EACH (node, pool->nodes)
        is_spare[(*node)->index] = true;
    SW_EACH (node, r->result.pools.items[pool->index].choice.packing.nodes)
        is_spare[(*node)->index] = false;
}

/* The pools that grow come last, when it is known what the others give up. */
static void pack_pools(struct rearranger *r, enum sw_effort effort)
{
    const struct sw_fleet *fleet = r->from->fleet;
    bool *is_spare = SW_NEW(&r->scratch, bool, fleet->nodes.count);

    list_pods(r);
    SW_EACH (pool, fleet->pools)
        if (!grows(r, *pool))
            take_turn(r, *pool, is_spare, effort);
    SW_EACH (pool, fleet->pools)
        if (grows(r, *pool))
            take_turn(r, *pool, is_spare, effort);
}

/* Returns false if it is there already. */
static bool send_back(struct rearranger *r, size_t index)
{
    size_t home = r->from->movables->list.items[index].home, target = r->targets[index];
    if (target == home)
        return false;

    r->pools[pool_of(r, home)].is_stale = true;
    if (target != SW_SCALED_TO_ZERO)
        r->pools[pool_of(r, target)].is_stale = true;
    r->targets[index] = home;
    return true;
}

/* Moved pods without a place go back. If there are none, the smallest moved pods make room, more of
 * them each time. If none was moved there, its own come back, and it is as it was. */
static void relieve(struct rearranger *r, const struct sw_pool_arrangement *arranged)
{
    const struct sw_movables *movables = r->from->movables;
    const sw_demand_list *demands = &arranged->packer.demands;
    struct pool_state *state = &r->pools[arranged->packer.pool->index];
    const struct sw_pod_demand *unplaced = NULL;
    size_t sent = 0;

    for (size_t i = 0; i < demands->count; i++) {
        if (arranged->choice.packing.places[i])
            continue;
        unplaced = unplaced ? unplaced : demands->items[i];
        sent += demands->items[i]->is_moved && send_back(r, demands->items[i]->movable);
    }
    if (sent > 0 || state->is_stale)
        return;

    state->batch = 2 * state->batch + 1;
    for (int pass = 0; pass < 2 && sent == 0; pass++) {
        for (size_t i = demands->count; i-- > 0 && sent < state->batch;) {
            const struct sw_pod_demand *demand = demands->items[i];
            bool competes = unplaced ? !demand->workload == !unplaced->workload &&
                                           demand->resource == unplaced->resource
                                     : demand->workload != NULL;

            sent += demand->is_moved && (competes || pass == 1) && send_back(r, demand->movable);
        }
    }
    for (size_t i = 0; i < movables->list.count && sent == 0; i++)
        if (movables->list.items[i].demands->pool == arranged->packer.pool)
            send_back(r, i);
}

struct sw_arrangement sw_rearrange(const struct sw_rearrangement *from, const size_t *targets,
                                   const int64_t *node_counts, enum sw_effort effort,
                                   struct sw_pool_outcome *outcomes)
{
    size_t pools = from->fleet->pools.count, movables = from->movables->list.count;
    struct rearranger r = {from, .node_counts = node_counts};

    r.targets = sw_arena_copy(&r.result.arena, targets, movables, sizeof *targets);
    r.moved = SW_NEW(&r.scratch, const struct sw_pod_demand *, movables);
    r.pools = SW_NEW(&r.scratch, struct pool_state, pools);
    r.result.targets = r.targets;
    r.result.pools.items = SW_NEW(&r.result.arena, struct sw_pool_arrangement, pools);
    r.result.pools.count = pools;
    for (size_t i = 0; i < pools; i++)
        r.pools[i].is_stale = true;

    for (bool is_complete = false; !is_complete; outcomes = NULL) {
        pack_pools(&r, effort);
        is_complete = true;
        for (size_t i = 0; i < pools; i++) {
            const struct sw_pool_arrangement *arranged = &r.result.pools.items[i];
            const struct sw_packing *packing = &arranged->choice.packing;
            bool holds = arranged->choice.is_complete || arranged->is_short;

            if (outcomes)
                outcomes[i] = (struct sw_pool_outcome){
                    (size_t)sw_count_like(from->fleet->pools.items[i], &packing->nodes),
                    arranged->packer.demands.count, packing->unplaced, holds};
            if (!holds)
                relieve(&r, arranged);
            is_complete &= holds;
        }
    }
    sw_arena_done(&r.scratch);
    return r.result;
}
