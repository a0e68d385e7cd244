#include "shared/engine/planner/amounts.h"

#include "shared/model/fit.h"

#define ROUNDING 1e-6

/* Amounts within about a fifth of each other are in one class. */
#define CLASSES_PER_DOUBLING 4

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

static struct sw_pool_amounts model_of(const struct sw_fleet_pool *pool)
{
    const struct sw_fleet_node *example = pool->example_node;
    const sw_fleet_nodes nodes = pool->base ? (sw_fleet_nodes){&example, 1} : pool->nodes;
    struct sw_pool_amounts model = {.pool = pool};

    SW_EACH (entry, nodes) {
        const struct sw_fleet_node *node = *entry;
        const double has[SW_DIMENSION_COUNT] = {
            sw_offered_gpus(pool->base ? pool->about.example : node->info) * (1 - pool->headroom),
            left_for_pods(node->info->cpu_milli, node->daemons.cpu_milli),
            left_for_pods(node->info->memory_bytes, node->daemons.memory_bytes),
            left_for_pods(node->info->object->max_pods, node->daemons.pods),
        };

        for (size_t d = 0; d < SW_DIMENSION_COUNT; d++)
            model.per_node[d] += has[d] / (double)nodes.count;
    }
    return model;
}

static struct sw_target_amounts target_model_of(const struct sw_target *target,
                                                struct sw_pool_amounts *pool)
{
    const struct sw_node_info *example = target->pool->about.example;
    double unit = sw_resource_gpu_share(example, target->resource);
    double offered = pool->per_node[SW_DIMENSION_GPUS] / (1 - target->pool->headroom);
    double part = example->resources.count == 1
                      ? 1
                      : unit * (double)target->resource->count / sw_offered_gpus(example);

    return (struct sw_target_amounts){pool, unit, .node_gpus = fmax(ROUNDING, offered * part)};
}

static struct sw_target_amounts *home_of(const struct sw_fleet_amounts *amounts,
                                         const struct sw_pod_demand *demand)
{
    return &amounts->targets[amounts->from->movables->first_targets[demand->pool->index] +
                             demand->resource];
}

static void add_charge_at_home(const struct sw_fleet_amounts *amounts,
                               const struct sw_pod_demand *demand, double times,
                               struct sw_charge_in_nodes *charge)
{
    const struct sw_target_amounts *target = home_of(amounts, demand);
    const double *per_node = target->pool->per_node;
    double gpus = demand->gpus;

    if (demand->shares && demand->units == 1) /* A heavy pod leaves replicas unused. */
        gpus *= fmax(1, fmax(demand->load_share, demand->memory_share) *
                            (double)demand->pool->about.layout.replicas);
    charge->of_target += times * gpus / target->node_gpus;
    charge->of_pool[SW_DIMENSION_GPUS] += times * demand->gpus / per_node[SW_DIMENSION_GPUS];
    charge->of_pool[SW_DIMENSION_CPU] +=
        times * part_of_node((double)demand->pod->cpu_milli, per_node[SW_DIMENSION_CPU]);
    charge->of_pool[SW_DIMENSION_MEMORY] +=
        times * part_of_node((double)demand->pod->memory_bytes, per_node[SW_DIMENSION_MEMORY]);
    charge->of_pool[SW_DIMENSION_PODS] += times / per_node[SW_DIMENSION_PODS];
}

static void add_fixed(struct sw_fleet_amounts *amounts, const struct sw_pod_demand *demands,
                      size_t count, sw_demand_list *by_pool, struct sw_arena *scratch)
{
    for (const struct sw_pod_demand *demand = demands; demand < demands + count; demand++) {
        struct sw_pool_amounts *pool = amounts->by_index[demand->pool->index];
        struct sw_charge_in_nodes charge = {0};
        if (!pool)
            continue;

        add_charge_at_home(amounts, demand, 1, &charge);
        home_of(amounts, demand)->fixed += charge.of_target;
        for (size_t d = 0; d < SW_DIMENSION_COUNT; d++)
            pool->fixed[d] += charge.of_pool[d];
        pool->filled_nodes +=
            charge.of_target > 1 - ROUNDING && demand->pool->about.example->resources.count == 1;
        *SW_PUSH(scratch, by_pool[demand->pool->index]) = demand;
    }
}

/* The movables are in the order of the demand. */
static void add_all_fixed(struct sw_fleet_amounts *amounts)
{
    const struct sw_rearrangement *from = amounts->from;
    const struct sw_movable *next = from->movables->list.items,
                            *end = next + from->movables->list.count;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    sw_demand_list *by_pool = SW_NEW(&scratch, sw_demand_list, from->fleet->pools.count);

    SW_EACH (workload, from->demand->workloads) {
        if (next < end && next->workload == *workload)
            next++;
        else
            add_fixed(amounts, (*workload)->demands.items, (*workload)->demands.count, by_pool,
                      &scratch);
    }
    SW_EACH (demand, from->demand->without_gpus) {
        if (next < end && next->demands == demand)
            next++;
        else
            add_fixed(amounts, demand, 1, by_pool, &scratch);
    }
    SW_EACH (model, amounts->pools) {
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

static void describe_class(struct sw_fleet_amounts *amounts, struct sw_movable_class *class)
{
    double members = (double)class->members.count, pods = (double)class->example->pods;
    double cpu_milli = 0, memory_bytes = 0;

    SW_EACH (member, class->members) {
        for (size_t i = 0; i < (*member)->pods; i++)
            add_charge_at_home(amounts, &(*member)->demands[i], 1 / members, &class->at_home);
        cpu_milli += (double)(*member)->demands->pod->cpu_milli / members;
        memory_bytes += (double)(*member)->demands->pod->memory_bytes / members;
    }
    class->least_nodes = least_nodes_of(class->example);
    class->elsewhere =
        sw_arena_alloc(amounts->arena, amounts->pools.count, sizeof *class->elsewhere);
    for (size_t i = 0; i < amounts->pools.count; i++) {
        const double *per_node = amounts->pools.items[i].per_node;

        class->elsewhere[i][SW_DIMENSION_CPU] =
            (float)(pods * part_of_node(cpu_milli, per_node[SW_DIMENSION_CPU]));
        class->elsewhere[i][SW_DIMENSION_MEMORY] =
            (float)(pods * part_of_node(memory_bytes, per_node[SW_DIMENSION_MEMORY]));
        class->elsewhere[i][SW_DIMENSION_PODS] = (float)(pods / per_node[SW_DIMENSION_PODS]);
    }
}

static void add_classes(struct sw_fleet_amounts *amounts)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sorted_movable) sorted = {0};
    struct sw_movable_class *class = NULL;

    SW_EACH (movable, amounts->from->movables->list) {
        const struct sw_pod *pod = movable->demands->pod;
        struct sw_charge_in_nodes charge = {0};
        if (!amounts->targets[movable->home].pool)
            continue;

        add_charge_at_home(amounts, movable->demands, 1, &charge);
        *SW_PUSH(&scratch, sorted) = (struct sorted_movable){
            movable,
            {movable->workload != NULL, (double)movable->pods, size_class((double)pod->cpu_milli),
             size_class((double)pod->memory_bytes), size_class(charge.of_target),
             (double)least_nodes_of(movable), (double)movable->home,
             movable->is_idle && amounts->may_scale, movable->breaks_a_rule}};
    }
    SW_SORT(sorted, compare_movables);
    SW_EACH (entry, sorted) {
        if (!class || compare_classes(entry, entry - 1) != 0) {
            class = SW_PUSH(amounts->arena, amounts->classes);
            class->example = entry->movable;
            class->targets = *entry->movable->targets;
        }
        amounts->class_of[entry->movable - amounts->from->movables->list.items] =
            amounts->classes.count - 1;
        *SW_PUSH(amounts->arena, class->members) = entry->movable;
    }
    SW_EACH (each, amounts->classes)
        describe_class(amounts, each);
}

double sw_mean_nodes(const struct sw_pool_amounts *model, int64_t count)
{
    return sw_sum_of_nodes(model->pool, count).gpus * (1 - model->pool->headroom) /
           model->per_node[SW_DIMENSION_GPUS];
}

/* What has really been packed must count as fitting. */
static void calibrate(struct sw_fleet_amounts *amounts)
{
    const struct sw_rearrangement *from = amounts->from;

    SW_EACH (pool, amounts->pools)
        memcpy(pool->scale, pool->fixed, sizeof pool->scale);

    SW_EACH (class, amounts->classes) {
        struct sw_target_amounts *home = &amounts->targets[class->example->home];

        home->own_demand += class->at_home.of_target * (double)class->members.count;
        for (size_t d = 0; d < SW_DIMENSION_COUNT; d++)
            home->pool->scale[d] += class->at_home.of_pool[d] * (double)class->members.count;
    }
    for (size_t i = 0; i < from->movables->targets.count; i++) {
        struct sw_pool_amounts *pool = amounts->targets[i].pool;
        if (!pool)
            continue;

        const struct sw_pool_arrangement *today =
            pool->pool->base ? NULL : &from->consolidated->pools.items[pool->pool->index];
        int64_t count =
            today && !today->is_short ? sw_count_like(pool->pool, &today->choice.packing.nodes) : 0;
        double nodes = count > 0 ? sw_mean_nodes(pool, count) : INFINITY;

        pool->holds_own_from = count > 0 ? count : INT64_MAX;
        amounts->targets[i].scale =
            fmax(1, (amounts->targets[i].fixed + amounts->targets[i].own_demand) / nodes);
        for (size_t d = 0;
             d < SW_DIMENSION_COUNT && i == from->movables->first_targets[pool->pool->index]; d++)
            pool->scale[d] = fmax(1, pool->scale[d] / nodes);
    }
}

struct sw_fleet_amounts sw_fleet_amounts_of(const struct sw_rearrangement *from,
                                            const bool *is_open, bool may_scale,
                                            struct sw_arena *arena)
{
    const struct sw_movables *movables = from->movables;
    struct sw_fleet_amounts amounts = {
        from,
        arena,
        may_scale,
        .class_of = SW_NEW(arena, size_t, movables->list.count),
        .by_index = SW_NEW(arena, struct sw_pool_amounts *, from->fleet->pools.count),
        .targets = SW_NEW(arena, struct sw_target_amounts, movables->targets.count),
    };

    SW_EACH (pool, from->fleet->pools)
        if (is_open[(*pool)->index])
            *SW_PUSH(arena, amounts.pools) = model_of(*pool);
    SW_EACH (model, amounts.pools)
        amounts.by_index[model->pool->index] = model;
    for (size_t i = 0; i < movables->targets.count; i++) {
        const struct sw_target *target = &movables->targets.items[i];

        if (is_open[target->pool->index])
            amounts.targets[i] = target_model_of(target, amounts.by_index[target->pool->index]);
    }
    add_all_fixed(&amounts);
    add_classes(&amounts);
    calibrate(&amounts);
    return amounts;
}
