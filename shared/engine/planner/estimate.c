#include "shared/engine/planner/estimate.h"

#include "shared/model/fit.h"

#define ROUNDING 1e-6

/* Amounts within about a fifth of each other are in one class. */
#define CLASSES_PER_DOUBLING 4

/* All amounts here are in nodes: a pod with half of a node's CPU takes 0.5 of DIMENSION_CPU. */
enum dimension {
    DIMENSION_GPUS, /* less the headroom, unless the pool grows; each target also has its own limit
                     */
    DIMENSION_CPU,
    DIMENSION_MEMORY,
    DIMENSION_PODS,
    DIMENSION_COUNT,
};

struct pool_model {
    const struct sw_fleet_pool *pool;
    double per_node[DIMENSION_COUNT]; /* what a mean node has for pods; may be infinite */
    double fixed[DIMENSION_COUNT];    /* taken by the pods that cannot change */
    double scale[DIMENSION_COUNT]; /* above 1 where a real packing holds more than the sums say */
    int64_t least_nodes, filled_nodes; /* that those pods need, and that one of them fills */

    int64_t holds_own_from; /* so many nodes are known to hold all the pods that it has today */
    double waste;           /* what corrections have shown to be of no use */

    int64_t nodes;
    double free[DIMENSION_COUNT];
};

struct target_model {
    struct pool_model *pool;     /* NULL if it is not open */
    double unit_gpus, node_gpus; /* physical */
    double fixed, scale;
    double own_demand; /* what the classes have here today */

    double free;
    double own_to_come; /* what the classes that are still to come have here today */
};

/* A target that has nodes. */
struct active_target {
    size_t index;
    double eligible_pods; /* how many pods could come */
};

/* What one member of a class takes. */
struct charge {
    double of_target, of_pool[DIMENSION_COUNT];
};

typedef SW_LIST(const struct sw_movable *) member_list;

struct class
{
    member_list members; /* the lightest first */
    const struct sw_movable *example;
    struct sw_target_set targets; /* its members', less those that have been ruled out */
    int64_t least_nodes;
    struct charge at_home;
    float (*elsewhere)[DIMENSION_COUNT]; /* by pool; without DIMENSION_GPUS */
    size_t choices;                      /* among the active targets */
};

struct flow {
    const struct class *class;
    size_t target;
    int64_t members;
};

struct sw_estimator {
    const struct sw_rearrangement *from;
    struct sw_arena *arena;
    bool may_scale;
    SW_LIST(struct pool_model) pools; /* the open ones */
    struct pool_model **by_index;
    struct target_model *targets;
    SW_LIST(struct class) classes;
    size_t *class_of; /* by movable */
    int64_t work;

    /* These change only when a pool gets its first node, or loses its last. */
    SW_LIST(struct active_target) active; /* the least wanted first */
    struct class **order;                 /* those with the fewest choices first */
    struct flow *flows;
    size_t flow_count, flow_capacity;
};

/* What is left of a node by pods that are all this large is wasted. */
static double part_of_node(double amount, double per_node)
{
    if (amount <= 0 || isinf(per_node))
        return 0;
    return amount > per_node ? amount / per_node : 1 / floor(per_node / amount + ROUNDING);
}

static double left_for_pods(int64_t allocatable, int64_t for_daemons)
{
    return allocatable > 0 ? fmax(1, (double)(allocatable - for_daemons)) : INFINITY;
}

static struct pool_model model_of(const struct sw_fleet_pool *pool)
{
    const struct sw_fleet_node *example = pool->example_node;
    const sw_fleet_nodes nodes = pool->base ? (sw_fleet_nodes){&example, 1} : pool->nodes;
    struct pool_model model = {.pool = pool};

    SW_EACH (entry, nodes) {
        const struct sw_fleet_node *node = *entry;
        const double amounts[DIMENSION_COUNT] = {
            sw_offered_gpus(pool->base ? pool->about.example : node->info) * (1 - pool->headroom),
            left_for_pods(node->info->cpu_milli, node->daemons.cpu_milli),
            left_for_pods(node->info->memory_bytes, node->daemons.memory_bytes),
            left_for_pods(node->info->object->max_pods, node->daemons.pods),
        };

        for (size_t d = 0; d < DIMENSION_COUNT; d++)
            model.per_node[d] += amounts[d] / (double)nodes.count;
    }
    return model;
}

static struct target_model target_model_of(const struct sw_target *target, struct pool_model *pool)
{
    const struct sw_node_info *example = target->pool->about.example;
    double unit = sw_resource_gpu_share(example, target->resource);
    double offered = pool->per_node[DIMENSION_GPUS] / (1 - target->pool->headroom);
    double part = example->resources.count == 1
                      ? 1
                      : unit * (double)target->resource->count / sw_offered_gpus(example);

    return (struct target_model){pool, unit, .node_gpus = fmax(ROUNDING, offered * part)};
}

static struct target_model *home_of(const struct sw_estimator *e,
                                    const struct sw_pod_demand *demand)
{
    return &e->targets[e->from->movables->first_targets[demand->pool->index] + demand->resource];
}

static void add_charge_at_home(const struct sw_estimator *e, const struct sw_pod_demand *demand,
                               double times, struct charge *charge)
{
    const struct target_model *target = home_of(e, demand);
    const double *per_node = target->pool->per_node;
    double gpus = demand->gpus;

    if (demand->shares && demand->units == 1) /* A heavy pod leaves replicas unused. */
        gpus *= fmax(1, fmax(demand->load_share, demand->memory_share) *
                            (double)demand->pool->about.layout.replicas);
    charge->of_target += times * gpus / target->node_gpus;
    charge->of_pool[DIMENSION_GPUS] += times * demand->gpus / per_node[DIMENSION_GPUS];
    charge->of_pool[DIMENSION_CPU] +=
        times * part_of_node((double)demand->pod->cpu_milli, per_node[DIMENSION_CPU]);
    charge->of_pool[DIMENSION_MEMORY] +=
        times * part_of_node((double)demand->pod->memory_bytes, per_node[DIMENSION_MEMORY]);
    charge->of_pool[DIMENSION_PODS] += times / per_node[DIMENSION_PODS];
}

static void add_fixed(struct sw_estimator *e, const struct sw_pod_demand *demands, size_t count,
                      sw_demand_list *by_pool, struct sw_arena *scratch)
{
    for (const struct sw_pod_demand *demand = demands; demand < demands + count; demand++) {
        struct pool_model *pool = e->by_index[demand->pool->index];
        struct charge charge = {0};
        if (!pool)
            continue;

        add_charge_at_home(e, demand, 1, &charge);
        home_of(e, demand)->fixed += charge.of_target;
        for (size_t d = 0; d < DIMENSION_COUNT; d++)
            pool->fixed[d] += charge.of_pool[d];
        pool->filled_nodes +=
            charge.of_target > 1 - ROUNDING && demand->pool->about.example->resources.count == 1;
        *SW_PUSH(scratch, by_pool[demand->pool->index]) = demand;
    }
}

/* The movables are in the order of the demand. */
static void add_all_fixed(struct sw_estimator *e)
{
    const struct sw_rearrangement *from = e->from;
    const struct sw_movable *next = from->movables->list.items,
                            *end = next + from->movables->list.count;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    sw_demand_list *by_pool = SW_NEW(&scratch, sw_demand_list, from->fleet->pools.count);

    SW_EACH (workload, from->demand->workloads) {
        if (next < end && next->workload == *workload)
            next++;
        else
            add_fixed(e, (*workload)->demands.items, (*workload)->demands.count, by_pool, &scratch);
    }
    SW_EACH (demand, from->demand->without_gpus) {
        if (next < end && next->demands == demand)
            next++;
        else
            add_fixed(e, demand, 1, by_pool, &scratch);
    }
    SW_EACH (model, e->pools) {
        struct sw_fleet_pool *pool = from->fleet->pools.items[model->pool->index];
        const struct sw_packer packer =
            sw_packer_of(from->fleet, pool, by_pool[pool->index], &scratch);
        const struct sw_node_choice choice =
            sw_choose_nodes(&packer, &(sw_fleet_nodes){0}, SW_EFFORT_COUNT, &scratch);

        model->least_nodes =
            sw_count_like(pool, &choice.packing.nodes) - (int64_t)choice.for_headroom.count;
        if (!pool->base)
            model->least_nodes = SW_MIN(
                model->least_nodes,
                sw_count_like(pool,
                              &from->consolidated->pools.items[pool->index].choice.packing.nodes));
    }
}

static int64_t least_nodes_of(const struct sw_movable *movable)
{
    const struct sw_pod *pod = movable->demands->pod;

    if (movable->workload && !sw_pods_may_share_node(pod, pod))
        return (int64_t)movable->pods;
    return movable->workload && movable->workload->needs_two_nodes ? 2 : 1;
}

struct sorted_movable {
    const struct sw_movable *movable;
    double keys[9];
};

static double size_class(double amount)
{
    return amount > 0 ? round(CLASSES_PER_DOUBLING * log2(amount)) : -INFINITY;
}

static int compare_classes(const struct sorted_movable *a, const struct sorted_movable *b)
{
    for (size_t i = 0; i < SW_COUNT(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] > b->keys[i] ? -1 : 1;
    return memcmp(a->movable->targets, b->movable->targets, sizeof *a->movable->targets);
}

static int compare_movables(const void *left, const void *right)
{
    const struct sorted_movable *a = left, *b = right;
    int order = compare_classes(a, b);

    if (order == 0 && a->movable->need.load != b->movable->need.load &&
        !isnan(a->movable->need.load + b->movable->need.load))
        order = a->movable->need.load < b->movable->need.load ? -1 : 1;
    return order != 0 ? order : (a->movable > b->movable) - (a->movable < b->movable);
}

static void describe_class(struct sw_estimator *e, struct class *class)
{
    double members = (double)class->members.count, pods = (double)class->example->pods;
    double cpu_milli = 0, memory_bytes = 0;

    SW_EACH (member, class->members) {
        for (size_t i = 0; i < (*member)->pods; i++)
            add_charge_at_home(e, &(*member)->demands[i], 1 / members, &class->at_home);
        cpu_milli += (double)(*member)->demands->pod->cpu_milli / members;
        memory_bytes += (double)(*member)->demands->pod->memory_bytes / members;
    }
    class->least_nodes = least_nodes_of(class->example);
    class->elsewhere = sw_arena_alloc(e->arena, e->pools.count, sizeof *class->elsewhere);
    for (size_t i = 0; i < e->pools.count; i++) {
        const double *per_node = e->pools.items[i].per_node;

        class->elsewhere[i][DIMENSION_CPU] =
            (float)(pods * part_of_node(cpu_milli, per_node[DIMENSION_CPU]));
        class->elsewhere[i][DIMENSION_MEMORY] =
            (float)(pods * part_of_node(memory_bytes, per_node[DIMENSION_MEMORY]));
        class->elsewhere[i][DIMENSION_PODS] = (float)(pods / per_node[DIMENSION_PODS]);
    }
}

static void add_classes(struct sw_estimator *e)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sorted_movable) sorted = {0};
    struct class *class = NULL;

    SW_EACH (movable, e->from->movables->list) {
        const struct sw_pod *pod = movable->demands->pod;
        struct charge charge = {0};
        if (!e->targets[movable->home].pool)
            continue;

        add_charge_at_home(e, movable->demands, 1, &charge);
        *SW_PUSH(&scratch, sorted) = (struct sorted_movable){
            movable,
            {movable->workload != NULL, (double)movable->pods, size_class((double)pod->cpu_milli),
             size_class((double)pod->memory_bytes), size_class(charge.of_target),
             (double)least_nodes_of(movable), (double)movable->home,
             movable->is_idle && e->may_scale, movable->breaks_a_rule}};
    }
    SW_SORT(sorted, compare_movables);
    SW_EACH (entry, sorted) {
        if (!class || compare_classes(entry, entry - 1) != 0) {
            class = SW_PUSH(e->arena, e->classes);
            class->example = entry->movable;
            class->targets = *entry->movable->targets;
        }
        e->class_of[entry->movable - e->from->movables->list.items] = e->classes.count - 1;
        *SW_PUSH(e->arena, class->members) = entry->movable;
    }
    SW_EACH (each, e->classes)
        describe_class(e, each);
}

/* In a pool with nodes of several sizes, this is how many mean ones its first `count` amount to. */
static double mean_nodes(const struct pool_model *model, int64_t count)
{
    return sw_sum_of_nodes(model->pool, count).gpus * (1 - model->pool->headroom) /
           model->per_node[DIMENSION_GPUS];
}

/* What has really been packed must count as fitting. */
static void calibrate(struct sw_estimator *e)
{
    const struct sw_rearrangement *from = e->from;

    SW_EACH (pool, e->pools)
        memcpy(pool->scale, pool->fixed, sizeof pool->scale);

    SW_EACH (class, e->classes) {
        struct target_model *home = &e->targets[class->example->home];

        home->own_demand += class->at_home.of_target * (double)class->members.count;
        for (size_t d = 0; d < DIMENSION_COUNT; d++)
            home->pool->scale[d] += class->at_home.of_pool[d] * (double)class->members.count;
    }
    for (size_t i = 0; i < from->movables->targets.count; i++) {
        struct pool_model *pool = e->targets[i].pool;
        if (!pool)
            continue;

        const struct sw_pool_arrangement *today =
            pool->pool->base ? NULL : &from->consolidated->pools.items[pool->pool->index];
        int64_t count =
            today && !today->is_short ? sw_count_like(pool->pool, &today->choice.packing.nodes) : 0;
        double nodes = count > 0 ? mean_nodes(pool, count) : INFINITY;

        pool->holds_own_from = count > 0 ? count : INT64_MAX;
        e->targets[i].scale = fmax(1, (e->targets[i].fixed + e->targets[i].own_demand) / nodes);
        for (size_t d = 0;
             d < DIMENSION_COUNT && i == from->movables->first_targets[pool->pool->index]; d++)
            pool->scale[d] = fmax(1, pool->scale[d] / nodes);
    }
}

static bool may_have(const struct class *class, size_t target)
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
    for (size_t at = 0; at < e->from->movables->targets.count; at++)
        if (e->targets[at].pool && e->targets[at].pool->nodes > 0)
            e->active.items[e->active.count++] = (struct active_target){.index = at};
    SW_EACH (class, e->classes) {
        const struct sw_movable *example = class->example;
        double pods = example->workload ? (double)(class->members.count * example->pods) : 0;

        class->choices = 0;
        SW_EACH (target, e->active) {
            if (target->index == example->home || may_have(class, target->index)) {
                target->eligible_pods += pods;
                class->choices++;
            }
        }
        if (example->is_idle && e->may_scale)
            class->choices = e->active.count;
        starts[class->choices + 1]++;
    }
    for (size_t i = 1; i <= e->active.count; i++)
        starts[i] += starts[i - 1];
    SW_EACH (class, e->classes)
        e->order[starts[class->choices]++] = class;
    SW_SORT(e->active, by_eligible_pods);
    e->work += (int64_t)(e->classes.count * e->active.count) / 4;
}

struct sw_estimator *sw_estimator_new(const struct sw_rearrangement *from, const bool *is_open,
                                      bool may_scale, struct sw_arena *arena)
{
    const struct sw_movables *movables = from->movables;
    struct sw_estimator *e = SW_NEW(arena, struct sw_estimator, 1);

    *e = (struct sw_estimator){
        from,
        arena,
        may_scale,
        .class_of = SW_NEW(arena, size_t, movables->list.count),
        .by_index = SW_NEW(arena, struct pool_model *, from->fleet->pools.count),
        .targets = SW_NEW(arena, struct target_model, movables->targets.count),
        .active.items = SW_NEW(arena, struct active_target, movables->targets.count),
    };
    SW_EACH (pool, from->fleet->pools)
        if (is_open[(*pool)->index])
            *SW_PUSH(arena, e->pools) = model_of(*pool);
    SW_EACH (model, e->pools)
        e->by_index[model->pool->index] = model;
    for (size_t i = 0; i < movables->targets.count; i++) {
        const struct sw_target *target = &movables->targets.items[i];

        if (is_open[target->pool->index])
            e->targets[i] = target_model_of(target, e->by_index[target->pool->index]);
    }
    add_all_fixed(e);
    add_classes(e);
    calibrate(e);
    e->order = SW_NEW(arena, struct class *, e->classes.count);
    put_in_order(e);
    return e;
}

static struct charge charge_of(const struct sw_estimator *e, const struct class *class, size_t at)
{
    if (at == class->example->home)
        return class->at_home;

    const struct target_model *target = &e->targets[at];
    const float *amounts = class->elsewhere[target->pool - e->pools.items];
    double gpus = class->example->workload ? (double)class->example->pods * target->unit_gpus : 0;
    return (struct charge){gpus / target->node_gpus,
                           {gpus / target->pool->per_node[DIMENSION_GPUS], amounts[DIMENSION_CPU],
                            amounts[DIMENSION_MEMORY], amounts[DIMENSION_PODS]}};
}

static int64_t times_within(double amount, double free, int64_t most)
{
    free += ROUNDING * (1 + amount * (double)most);
    return amount * (double)most <= free || amount <= 0 ? most : (int64_t)(fmax(free, 0) / amount);
}

/* How many of `wanted` members the target has room for, if `reserved` of it stays free. */
static int64_t room_for(const struct sw_estimator *e, const struct class *class, size_t at,
                        int64_t wanted, double reserved)
{
    const struct target_model *target = &e->targets[at];
    const struct pool_model *pool = target->pool;
    if (pool->nodes < class->least_nodes + (class->example->workload ? pool->filled_nodes : 0))
        return 0;

    const struct charge charge = charge_of(e, class, at);
    double waste =
        at == class->example->home && pool->nodes >= pool->holds_own_from ? 0 : pool->waste;
    int64_t room = times_within(charge.of_target, target->free - waste - reserved, wanted);
    for (size_t d = 0; d < DIMENSION_COUNT && room > 0; d++)
        room = times_within(charge.of_pool[d], pool->free[d] - waste, room);
    return room;
}

/* `members` is negative to give room back. */
static void take(struct sw_estimator *e, const struct class *class, size_t at, int64_t members)
{
    if (at == SW_SCALED_TO_ZERO)
        return;

    const struct charge charge = charge_of(e, class, at);
    e->targets[at].free -= charge.of_target * (double)members;
    for (size_t d = 0; d < DIMENSION_COUNT; d++)
        e->targets[at].pool->free[d] -= charge.of_pool[d] * (double)members;
}

static int64_t send(struct sw_estimator *e, const struct class *class, size_t at, int64_t members)
{
    if (members == 0)
        return 0;
    if (e->flow_count == e->flow_capacity) {
        struct flow *flows = SW_NEW(e->arena, struct flow, 2 * e->flow_capacity + 64);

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
static int64_t send_to_least_wanted(struct sw_estimator *e, const struct class *class, int64_t left,
                                    bool spares_own, bool includes_home)
{
    for (size_t i = 0; i < e->active.count && left > 0; i++) {
        size_t at = e->active.items[i].index;
        const struct target_model *target = &e->targets[at];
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

static bool place_class(struct sw_estimator *e, const struct class *class, bool stays_first)
{
    const struct sw_movable *example = class->example;
    int64_t left = (int64_t) class->members.count;

    if (stays_first && !example->breaks_a_rule)
        left -= send(e, class, example->home, room_for(e, class, example->home, left, 0));
    if (example->is_idle && e->may_scale)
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
    e->work += (int64_t)e->pools.count;
    SW_EACH (pool, e->pools) {
        size_t first = e->from->movables->first_targets[pool->pool->index];
        int64_t nodes = node_counts[pool->pool->index];
        double headroom = nodes > (int64_t)pool->pool->nodes.count ? pool->pool->headroom : 0;
        double size = mean_nodes(pool, nodes);

        has_other_pools |= (nodes > 0) != (pool->nodes > 0);
        pool->nodes = nodes;
        for (size_t d = 0; d < DIMENSION_COUNT; d++)
            pool->free[d] =
                size * pool->scale[d] / (d == DIMENSION_GPUS ? 1 - headroom : 1) - pool->fixed[d];
        fits &= nodes >= pool->least_nodes && pool->free[DIMENSION_GPUS] > -ROUNDING;
        for (size_t at = first; at < first + pool->pool->about.example->resources.count; at++) {
            e->targets[at].free = size * e->targets[at].scale - e->targets[at].fixed;
            e->targets[at].own_to_come = e->targets[at].own_demand;
        }
    }
    if (has_other_pools)
        put_in_order(e);
    return fits;
}

static bool place_all(struct sw_estimator *e, bool stays_first)
{
    for (size_t i = 0; i < e->classes.count; i++) {
        const struct class *class = e->order[i];

        e->targets[class->example->home].own_to_come -=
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
    const struct sw_movables *movables = e->from->movables;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t *moved = SW_NEW(&scratch, size_t, e->classes.count);

    for (size_t i = 0; i < movables->list.count; i++)
        targets[i] = movables->list.items[i].home;
    for (const struct flow *flow = e->flows; flow < e->flows + e->flow_count; flow++) {
        const struct class *class = flow->class;

        for (int64_t i = 0; i < flow->members && flow->target != class->example->home; i++)
            targets[class->members.items[moved[class - e->classes.items]++] -
                    movables->list.items] = flow->target;
    }
}

int64_t sw_nodes_for_all_eligible(const struct sw_estimator *e, const struct sw_fleet_pool *pool)
{
    size_t first = e->from->movables->first_targets[pool->index];
    double most = 0;

    for (size_t at = first; at < first + pool->about.example->resources.count; at++) {
        double nodes = 0;

        SW_EACH (class, e->classes) {
            if (!class->example->workload || (at != class->example->home && !may_have(class, at)))
                continue;

            const struct charge charge = charge_of(e, class, at);
            double largest = charge.of_target;
            for (size_t d = 0; d < DIMENSION_COUNT; d++)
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
    struct pool_model *model = e->by_index[pool->index];
    size_t first = e->from->movables->first_targets[pool->index];
    double unused = INFINITY;

    for (size_t d = 0; d < DIMENSION_COUNT; d++)
        unused = fmin(unused, model->free[d] / model->scale[d]);
    for (size_t at = first; at < first + pool->about.example->resources.count; at++)
        unused = fmin(unused, e->targets[at].free / e->targets[at].scale);

    model->waste = fmax(model->waste, unused) + more;
}

void sw_estimator_rule_out(struct sw_estimator *e, size_t movable, size_t target)
{
    sw_target_set_put(&e->classes.items[e->class_of[movable]].targets, target, false);
}

int64_t sw_estimator_work(const struct sw_estimator *e)
{
    return e->work;
}
