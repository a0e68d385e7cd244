#include "shared/engine/planner/consolidation.h"

#include "shared/base/time_text.h"

/* The least number of nodes that a pool keeps for now. */
struct hold {
    size_t nodes;
    int64_t until;
};

struct pool {
    const char *name;
    size_t needed;      /* the nodes that this plan keeps */
    size_t went, goes;  /* those that could go last time, and those that the plan removes */
    size_t extra_nodes; /* how many more than `needed` it must keep */
};

struct decider {
    const struct sw_consolidation_inputs *inputs;
    const struct sw_fleet_plan *plan;
    struct sw_map before; /* the plan's `removed_before` */
    bool follows_leader;
    struct sw_map pools;
    struct sw_arena *scratch;
    struct sw_consolidation *result;
};

const struct sw_node_decision *sw_find_node_decision(const struct sw_consolidation *consolidation,
                                                     const char *name)
{
    return consolidation ? sw_map_get(&consolidation->decisions, name) : NULL;
}

struct sw_map sw_nodes_marked_removable(const struct sw_usage *usage, struct sw_arena *arena)
{
    struct sw_map marked = {0};

    SW_EACH (node, usage->nodes)
        if (sw_labels_has(&node->info->object->annotations, SW_ANNOTATION_REMOVABLE, "true"))
            sw_map_set(&marked, arena, node->info->meta.name, node);
    return marked;
}

/* The leader starts from its own last choice, and the others follow its annotations. One that has
 * never seen any, as when the leader may not write them, chooses for itself. */
static void find_removed_before(struct decider *decider, const struct sw_usage *usage)
{
    const struct sw_consolidation *last = decider->inputs->last;
    const struct sw_map marked = sw_nodes_marked_removable(usage, decider->scratch);

    decider->result->has_seen_annotations =
        marked.count > 0 || (last && last->has_seen_annotations);
    decider->follows_leader =
        last && !decider->inputs->is_leader && decider->result->has_seen_annotations;
    if (!last || decider->follows_leader) {
        decider->before = marked;
        return;
    }
    SW_EACH (node, usage->nodes)
        if (sw_node_can_go(sw_find_node_decision(last, node->info->meta.name)))
            sw_map_set(&decider->before, decider->scratch, node->info->meta.name, node);
}

static void hold_if_needed(const struct decider *decider, struct pool *pool, int64_t now)
{
    const struct sw_consolidation *last = decider->inputs->last;
    const struct hold *old = last ? sw_map_get(&last->holds, pool->name) : NULL;
    struct hold hold = old && now < old->until ? *old : (struct hold){0};
    struct sw_arena *arena = sw_refcount_arena(decider->result);

    if ((pool->goes < pool->went || hold.nodes > 0) && pool->needed >= hold.nodes)
        hold = (struct hold){pool->needed, now + SW_POOL_HOLD_MINUTES * SW_MINUTE};
    if (hold.nodes == 0)
        return;
    pool->extra_nodes = hold.nodes - pool->needed;
    sw_map_set(&decider->result->holds, arena, sw_arena_text(arena, pool->name),
               sw_arena_copy(arena, &hold, 1, sizeof hold));
}

static void count_pools(struct decider *decider, int64_t now)
{
    SW_LIST(struct pool *) pools = {0};

    SW_EACH (node, decider->plan->nodes) {
        struct pool *pool = sw_map_get(&decider->pools, node->pool_today->name);
        const char *name = node->info->meta.name;

        if (!pool) {
            pool = *SW_PUSH(decider->scratch, pools) = SW_NEW(decider->scratch, struct pool, 1);
            pool->name = node->pool_today->name;
            sw_map_set(&decider->pools, decider->scratch, pool->name, pool);
        }
        pool->needed += node->action != SW_NODE_REMOVE;
        pool->goes += node->action == SW_NODE_REMOVE;
        pool->went += sw_node_can_go(sw_find_node_decision(decider->inputs->last, name));
    }
    if (decider->inputs->history == SW_HISTORY_SETTLED)
        SW_EACH (pool, pools)
            hold_if_needed(decider, *pool, now);
}

static struct sw_node_decision kept(const struct sw_planned_node *node, const char *reason)
{
    return (struct sw_node_decision){SW_NODE_KEEP, reason,
                                     .monthly_savings = isnan(node->monthly_cost) ? NAN : 0};
}

static struct sw_node_decision held(const struct decider *decider,
                                    const struct sw_planned_node *node)
{
    struct sw_node_decision decision =
        kept(node, sw_arena_printf(decider->scratch,
                                   "Its pool has needed this many nodes in the last %d minutes.",
                                   SW_POOL_HOLD_MINUTES));

    decision.is_held = true;
    return decision;
}

static struct sw_node_decision removed(const struct sw_planned_node *node, const char *reason)
{
    return (struct sw_node_decision){SW_NODE_REMOVE, reason, .monthly_savings = node->monthly_cost};
}

static struct sw_node_decision decide(const struct decider *decider,
                                      const struct sw_planned_node *node)
{
    bool went = sw_map_get(&decider->before, node->info->meta.name) != NULL;
    struct pool *pool = sw_map_get(&decider->pools, node->pool_today->name);
    const struct sw_node_decision *last =
        sw_find_node_decision(decider->inputs->last, node->info->meta.name);

    if (went && decider->inputs->history == SW_HISTORY_AWAITED)
        return removed(node, "An earlier plan removed it, and the history has not been read yet.");
    /* The reason stays too, or each pod that comes and goes would cause a write. */
    if (node->action != SW_NODE_REMOVE && last && last->is_held &&
        sw_map_get(&decider->result->holds, pool->name))
        return held(decider, node);
    if (node->action != SW_NODE_REMOVE)
        return kept(node, node->reason);
    if (!went && decider->inputs->history != SW_HISTORY_SETTLED)
        return kept(node, "Its pool's peaks are unknown until the history has been read.");
    if (!went && pool->extra_nodes > 0) {
        pool->extra_nodes--;
        return held(decider, node);
    }
    if (!went && decider->follows_leader)
        return kept(node, "The leader has not marked it as removable.");
    return removed(node, node->reason);
}

const struct sw_consolidation *sw_consolidation_new(const struct sw_advice *advice,
                                                    const struct sw_consolidation_inputs *inputs)
{
    const struct sw_usage *usage = advice->usage;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct decider decider = {inputs, .scratch = &scratch,
                              .result = sw_refcount_new(sizeof *decider.result, NULL)};
    struct sw_arena *arena = sw_refcount_arena(decider.result);

    find_removed_before(&decider, usage);

    const struct sw_plan_options options = {.stage = SW_PLAN_CONSOLIDATE,
                                            .headroom = usage->cluster->settings->engine.headroom,
                                            .removed_before = &decider.before};
    SW_AUTO_UNREF const struct sw_fleet_plan *plan = sw_plan_fleet(advice, &options);

    decider.plan = plan;
    count_pools(&decider, usage->now);
    SW_EACH (node, plan->nodes) {
        struct sw_node_decision *decision = SW_NEW(arena, struct sw_node_decision, 1);

        *decision = decide(&decider, node);
        decision->reason = sw_arena_text(arena, decision->reason);
        sw_map_set(&decider.result->decisions, arena, sw_arena_text(arena, node->info->meta.name),
                   decision);
    }
    return decider.result;
}
