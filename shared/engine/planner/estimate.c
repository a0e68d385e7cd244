#include "shared/engine/planner/estimate.h"

#include "shared/engine/planner/amounts.h"

#define ROUNDING 1e-6

/* A target that has nodes. */
struct active_target {
    size_t index;
    double eligible_pods; /* how many pods could come */
};

struct flow {
    const struct sw_movable_class *class;
    size_t target;
    int64_t members;
};

struct sw_estimator {
    struct sw_fleet_amounts amounts;
    int64_t work;

    /* These change only when a pool gets its first node, or loses its last. */
    SW_LIST(struct active_target) active; /* the least wanted first */
    struct sw_movable_class **order;      /* those with the fewest choices first */
    struct flow *flows;
    size_t flow_count, flow_capacity;
};

static bool may_have(const struct sw_movable_class *class, size_t target)
{
    return sw_target_set_has(&class->targets, target);
}

static int by_eligible_pods(const void *left, const void *right)
{
    const struct active_target *a = left, *b = right;

    if (a->eligible_pods != b->eligible_pods)
        return a->eligible_pods < b->eligible_pods ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void put_in_order(struct sw_estimator *e)
{
    size_t starts[SW_MAX_TARGETS + 2] = {0};

    e->active.count = 0;
    for (size_t at = 0; at < e->amounts.from->movables->targets.count; at++)
        if (e->amounts.targets[at].pool && e->amounts.targets[at].pool->nodes > 0)
            e->active.items[e->active.count++] = (struct active_target){.index = at};
    SW_EACH (class, e->amounts.classes) {
        const struct sw_movable *example = class->example;
        double pods = example->workload ? (double)(class->members.count * example->pods) : 0;

        class->choices = 0;
        SW_EACH (target, e->active) {
            if (target->index == example->home || may_have(class, target->index)) {
                target->eligible_pods += pods;
                class->choices++;
            }
        }
        if (example->is_idle && e->amounts.may_scale)
            class->choices = e->active.count;
        starts[class->choices + 1]++;
    }
    for (size_t i = 1; i <= e->active.count; i++)
        starts[i] += starts[i - 1];
    SW_EACH (class, e->amounts.classes)
        e->order[starts[class->choices]++] = class;
    SW_SORT(e->active, by_eligible_pods);
    e->work += (int64_t)(e->amounts.classes.count * e->active.count) / 4;
}

struct sw_estimator *sw_estimator_new(const struct sw_rearrangement *from, const bool *is_open,
                                      bool may_scale, struct sw_arena *arena)
{
    struct sw_estimator *e = SW_NEW(arena, struct sw_estimator, 1);

    e->amounts = sw_fleet_amounts_of(from, is_open, may_scale, arena);
    e->active.items = SW_NEW(arena, struct active_target, from->movables->targets.count);
    e->order = SW_NEW(arena, struct sw_movable_class *, e->amounts.classes.count);
    put_in_order(e);
    return e;
}

static struct sw_charge_in_nodes charge_of(const struct sw_estimator *e,
                                           const struct sw_movable_class *class, size_t at)
{
    if (at == class->example->home)
        return class->at_home;

    const struct sw_target_amounts *target = &e->amounts.targets[at];
    const float *amounts = class->elsewhere[target->pool - e->amounts.pools.items];
    double gpus = class->example->workload ? (double)class->example->pods * target->unit_gpus : 0;
    return (struct sw_charge_in_nodes){gpus / target->node_gpus,
                                       {gpus / target->pool->per_node[SW_DIMENSION_GPUS],
                                        amounts[SW_DIMENSION_CPU], amounts[SW_DIMENSION_MEMORY],
                                        amounts[SW_DIMENSION_PODS]}};
}

static int64_t times_within(double amount, double free, int64_t most)
{
    free += ROUNDING * (1 + amount * (double)most);
    return amount * (double)most <= free || amount <= 0 ? most : (int64_t)(fmax(free, 0) / amount);
}

/* How many of `wanted` members the target has room for, if `reserved` of it stays free. */
static int64_t room_for(const struct sw_estimator *e, const struct sw_movable_class *class,
                        size_t at, int64_t wanted, double reserved)
{
    const struct sw_target_amounts *target = &e->amounts.targets[at];
    const struct sw_pool_amounts *pool = target->pool;
    if (pool->nodes < class->least_nodes + (class->example->workload ? pool->filled_nodes : 0))
        return 0;

    const struct sw_charge_in_nodes charge = charge_of(e, class, at);
    double waste =
        at == class->example->home && pool->nodes >= pool->holds_own_from ? 0 : pool->waste;
    int64_t room = times_within(charge.of_target, target->free - waste - reserved, wanted);
    for (size_t d = 0; d < SW_DIMENSION_COUNT && room > 0; d++)
        room = times_within(charge.of_pool[d], pool->free[d] - waste, room);
    return room;
}

/* `members` is negative to give room back. */
static void take(struct sw_estimator *e, const struct sw_movable_class *class, size_t at,
                 int64_t members)
{
    if (at == SW_SCALED_TO_ZERO)
        return;

    const struct sw_charge_in_nodes charge = charge_of(e, class, at);
    e->amounts.targets[at].free -= charge.of_target * (double)members;
    for (size_t d = 0; d < SW_DIMENSION_COUNT; d++)
        e->amounts.targets[at].pool->free[d] -= charge.of_pool[d] * (double)members;
}

static int64_t send(struct sw_estimator *e, const struct sw_movable_class *class, size_t at,
                    int64_t members)
{
    if (members == 0)
        return 0;
    if (e->flow_count == e->flow_capacity) {
        struct flow *flows = SW_NEW(e->amounts.arena, struct flow, 2 * e->flow_capacity + 64);

        for (size_t i = 0; i < e->flow_count; i++)
            flows[i] = e->flows[i];
        e->flows = flows;
        e->flow_capacity = 2 * e->flow_capacity + 64;
    }
    e->flows[e->flow_count++] = (struct flow){class, at, members};
    take(e, class, at, members);
    return members;
}

/* Fills the targets that the fewest pods could use. Returns how many members are left. */
static int64_t send_to_least_wanted(struct sw_estimator *e, const struct sw_movable_class *class,
                                    int64_t left, bool spares_own, bool includes_home)
{
    for (size_t i = 0; i < e->active.count && left > 0; i++) {
        size_t at = e->active.items[i].index;
        const struct sw_target_amounts *target = &e->amounts.targets[at];
        double reserved = spares_own ? target->own_to_come : 0;

        if ((at == class->example->home ? includes_home : may_have(class, at)) &&
            (target->free > reserved + ROUNDING || !class->example->workload)) {
            left -= send(e, class, at, room_for(e, class, at, left, reserved));
            e->work += 2;
        }
        e->work += i % 4 == 0;
    }
    return left;
}

static bool place_class(struct sw_estimator *e, const struct sw_movable_class *class,
                        bool stays_first)
{
    const struct sw_movable *example = class->example;
    int64_t left = (int64_t) class->members.count;

    if (stays_first && !example->breaks_a_rule)
        left -= send(e, class, example->home, room_for(e, class, example->home, left, 0));
    if (example->is_idle && e->amounts.may_scale)
        left -= send(e, class, SW_SCALED_TO_ZERO, left);
    if (stays_first)
        left = send_to_least_wanted(e, class, left, true, false);
    left = send_to_least_wanted(e, class, left, false, !example->breaks_a_rule);
    if (left > 0)
        left -= send(e, class, example->home, room_for(e, class, example->home, left, 0));
    return left == 0;
}

/* Returns false if the pods that cannot change do not fit. */
static bool start(struct sw_estimator *e, const int64_t *node_counts)
{
    bool fits = true, has_other_pools = false;

    e->flow_count = 0;
    e->work += (int64_t)e->amounts.pools.count;
    SW_EACH (pool, e->amounts.pools) {
        size_t first = e->amounts.from->movables->first_targets[pool->pool->index];
        int64_t nodes = node_counts[pool->pool->index];
        double headroom = nodes > (int64_t)pool->pool->nodes.count ? pool->pool->headroom : 0;
        double size = sw_mean_nodes(pool, nodes);

        has_other_pools |= (nodes > 0) != (pool->nodes > 0);
        pool->nodes = nodes;
        for (size_t d = 0; d < SW_DIMENSION_COUNT; d++)
            pool->free[d] = size * pool->scale[d] / (d == SW_DIMENSION_GPUS ? 1 - headroom : 1) -
                            pool->fixed[d];
        fits &= nodes >= pool->least_nodes && pool->free[SW_DIMENSION_GPUS] > -ROUNDING;
        for (size_t at = first; at < first + pool->pool->about.example->resources.count; at++) {
            e->amounts.targets[at].free =
                size * e->amounts.targets[at].scale - e->amounts.targets[at].fixed;
            e->amounts.targets[at].own_to_come = e->amounts.targets[at].own_demand;
        }
    }
    if (has_other_pools)
        put_in_order(e);
    return fits;
}

static bool place_all(struct sw_estimator *e, bool stays_first)
{
    for (size_t i = 0; i < e->amounts.classes.count; i++) {
        const struct sw_movable_class *class = e->order[i];

        e->amounts.targets[class->example->home].own_to_come -=
            (double)class->members.count * class->at_home.of_target;
        e->work += 4;
        if (!place_class(e, class, stays_first))
            return false;
    }
    return true;
}

static void send_home(struct sw_estimator *e)
{
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (size_t i = 0; i < e->flow_count; i++) {
            const struct flow flow = e->flows[i];
            const struct sw_movable *example = flow.class->example;
            if (flow.target == example->home || flow.members == 0 || example->breaks_a_rule)
                continue;

            take(e, flow.class, flow.target, -flow.members);

            int64_t back = send(e, flow.class, example->home,
                                room_for(e, flow.class, example->home, flow.members, 0));
            e->flows[i].members -= back;
            take(e, flow.class, flow.target, flow.members - back);
            has_moved |= back > 0;
        }
        e->work += (int64_t)e->flow_count;
    }
}

struct sw_estimate sw_estimate(struct sw_estimator *e, const int64_t *node_counts)
{
    struct sw_estimate estimate = {.fits = start(e, node_counts)};

    if (estimate.fits && !place_all(e, true))
        estimate.fits = start(e, node_counts) && place_all(e, false);
    if (!estimate.fits)
        return estimate;
    send_home(e);
    for (const struct flow *flow = e->flows; flow < e->flows + e->flow_count; flow++) {
        const struct sw_movable *example = flow->class->example;

        if (flow->target == example->home)
            estimate.violations += example->breaks_a_rule ? flow->members : 0;
        else
            estimate.changes += example->workload ? flow->members : 0;
    }
    return estimate;
}

/* The lightest members of a class are those that move. */
void sw_estimated_targets(const struct sw_estimator *e, size_t *targets)
{
    const struct sw_movables *movables = e->amounts.from->movables;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t *moved = SW_NEW(&scratch, size_t, e->amounts.classes.count);

    for (size_t i = 0; i < movables->list.count; i++)
        targets[i] = movables->list.items[i].home;
    for (const struct flow *flow = e->flows; flow < e->flows + e->flow_count; flow++) {
        const struct sw_movable_class *class = flow->class;

        for (int64_t i = 0; i < flow->members && flow->target != class->example->home; i++)
            targets[class->members.items[moved[class - e->amounts.classes.items]++] -
                    movables->list.items] = flow->target;
    }
}

int64_t sw_nodes_for_all_eligible(const struct sw_estimator *e, const struct sw_fleet_pool *pool)
{
    size_t first = e->amounts.from->movables->first_targets[pool->index];
    double most = 0;

    for (size_t at = first; at < first + pool->about.example->resources.count; at++) {
        double nodes = 0;

        SW_EACH (class, e->amounts.classes) {
            if (!class->example->workload || (at != class->example->home && !may_have(class, at)))
                continue;

            const struct sw_charge_in_nodes charge = charge_of(e, class, at);
            double largest = charge.of_target;
            for (size_t d = 0; d < SW_DIMENSION_COUNT; d++)
                largest = fmax(largest, charge.of_pool[d]);
            nodes += largest * (double)class->members.count;
            most = fmax(most, (double)class->least_nodes);
        }
        most = fmax(most, nodes);
    }
    return (int64_t)ceil(fmin(most, INT32_MAX));
}

void sw_estimator_correct(struct sw_estimator *e, const struct sw_fleet_pool *pool, double more)
{
    struct sw_pool_amounts *model = e->amounts.by_index[pool->index];
    size_t first = e->amounts.from->movables->first_targets[pool->index];
    double unused = INFINITY;

    for (size_t d = 0; d < SW_DIMENSION_COUNT; d++)
        unused = fmin(unused, model->free[d] / model->scale[d]);
    for (size_t at = first; at < first + pool->about.example->resources.count; at++)
        unused = fmin(unused, e->amounts.targets[at].free / e->amounts.targets[at].scale);

    model->waste = fmax(model->waste, unused) + more;
}

void sw_estimator_rule_out(struct sw_estimator *e, size_t movable, size_t target)
{
    sw_target_set_put(&e->amounts.classes.items[e->amounts.class_of[movable]].targets, target,
                      false);
}

int64_t sw_estimator_work(const struct sw_estimator *e)
{
    return e->work;
}
