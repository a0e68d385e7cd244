#include "shared/engine/planner/batch.h"

#include "shared/engine/planner/peaks.h"

/* A pod's time in a pool, on one of the pool's resources. */
struct run {
    struct sw_fleet_pool *pool;
    struct sw_fleet_node *node; /* NULL unless it is still in that pool */
    size_t resource;
    const struct sw_pod_period *period;
    struct sw_fleet_workload *workload;
};

typedef SW_LIST(struct run) run_list;

static bool find_resource(struct sw_fleet_pool *pool, struct run *run)
{
    const struct sw_node_info *example = pool->about.example;

    SW_EACH (resource, example->resources) {
        if (sw_streq(resource->mig_profile, run->period->mig_profile) &&
            (run->period->shares || !sw_is_surely_shared(resource->sharing))) {
            run->pool = pool;
            run->resource = (size_t)(resource - example->resources.items);
            return true;
        }
    }
    return false;
}

static bool find_own_node(const struct sw_fleet *fleet, struct run *run)
{
    const struct sw_node_info *info = run->period->node;
    struct sw_fleet_node *node = info ? sw_fleet_find_node(fleet, info->meta.name) : NULL;

    if (node && find_resource(node->pool, run))
        run->node = node;
    return run->node != NULL;
}

static bool has_same_gpus(struct sw_fleet_pool *pool, struct run *run)
{
    const struct sw_hardware *hardware = &pool->about.example->hardware;

    return hardware->model == run->period->model &&
           (run->period->shares || sw_is_set(run->period->mig_profile) ||
            hardware->gpus >= run->period->units || !sw_is_set(pool->about.instance_type)) &&
           find_resource(pool, run);
}

/* The run's node is gone, or is cut in another way by now. So it counts where the workload's other
 * runs were, or else in the pool of such GPUs that has the most free. */
static bool guess_pool(const struct sw_fleet *fleet, struct sw_fleet_pool *usual, struct run *run)
{
    if (usual && has_same_gpus(usual, run))
        return true;
    SW_EACH (pool, fleet->pools)
        if (run->period->model &&
            (!run->pool || sw_free_gpus_of(*pool) > sw_free_gpus_of(run->pool)))
            has_same_gpus(*pool, run);
    return run->pool != NULL;
}

/* The largest pods come first within a resource. */
static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left, *b = right;

    if (a->resource != b->resource)
        return a->resource < b->resource ? -1 : 1;
    if (a->period->units != b->period->units)
        return a->period->units > b->period->units ? -1 : 1;
    if (a->workload != b->workload)
        return a->workload->index < b->workload->index ? -1 : 1;
    return strcmp(a->period->pod_name, b->period->pod_name);
}

static int64_t units_of(const struct sw_pod_demand *demand)
{
    return sw_allocation_total(demand->pod, demand->pool->about.example).units;
}

static void add_pod(const struct sw_fleet *fleet, const struct run *run)
{
    struct sw_fleet_workload *workload = run->workload;
    const struct sw_node_info *example = run->pool->about.example;

    struct sw_pod_demand demand = {0};

    if (workload->newest)
        demand = sw_demand_like_pod(fleet, workload->newest);
    if (!demand.pod || sw_allocation_total(demand.pod, example).units != run->period->units ||
        !sw_demand_fits(&demand, example, NULL))
        demand = sw_demand_of_gpus(fleet, workload->namespace, run->pool,
                                   &example->resources.items[run->resource], run->period->units);
    demand.ran_on = run->node;
    if (run->node) {
        run->node->has_had_batch = true;
        if (!demand.input) /* It may select that zone. */
            sw_demand_keep_label(&demand, SW_LABEL_ZONE, fleet->arena);
    }
    sw_workload_add_demand(fleet, workload, demand, run->pool);
}

/* A pod that runs now has its room already. */
static bool is_present(const struct run *run)
{
    SW_EACH (pod, run->workload->pods)
        if (sw_streq((*pod)->meta.name, run->period->pod_name))
            return true;
    return false;
}

/* What is kept for pods already. */
struct room {
    int64_t units[SW_MAX_DEVICES + 1]; /* of the pods of each size or more */
};

static void add_room(struct room *room, int64_t pod_units)
{
    for (int64_t size = SW_MIN(pod_units, SW_MAX_DEVICES); size > 0; size--)
        room->units[size] += pod_units;
}

/* Room for a large pod also holds smaller ones at other times. So for each size, from the largest
 * down, there must be room for the peak of the pods of that size or more. */
static void add_peaks(const struct sw_fleet *fleet, const run_list *runs,
                      const struct room *present)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    sw_period_list at_least = {0};
    int64_t added = 0;

    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        int32_t size = runs->items[first].period->units;

        for (; end < runs->count && runs->items[end].period->units == size; end++)
            *SW_PUSH(&scratch, at_least) = runs->items[end].period;

        const struct sw_peak peak = sw_peak_units(&at_least);
        int64_t room = added + present->units[SW_MIN(size, SW_MAX_DEVICES)];

        /* Those that are gone come first, so that the plan names the workloads that return. */
        for (int pass = 0; pass < 2; pass++) {
            for (size_t i = first; i < end && room < peak.amount; i++) {
                const struct run *run = &runs->items[i];

                if (sw_period_covers(run->period, peak.step) && is_present(run) == (pass == 1)) {
                    add_pod(fleet, run);
                    room += size;
                    added += size;
                }
            }
        }
    }
}

/* Orders one resource's runs by workload, and each workload's as compare_runs() does. */
static int compare_workloads(const void *left, const void *right)
{
    const struct run *a = left, *b = right;

    if (a->workload != b->workload)
        return a->workload->index < b->workload->index ? -1 : 1;
    return compare_runs(a, b);
}

/* Room on a shared GPU is a load and an amount of memory, so the room of one job may not hold
 * another. Each job that returns keeps room there for its own peak. It reorders the runs. */
static void add_own_peaks(const struct sw_fleet *fleet, run_list *runs)
{
    SW_SORT(*runs, compare_workloads);
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        const struct run *run = &runs->items[first];
        struct room room = {0};

        while (end < runs->count && runs->items[end].workload == run->workload)
            end++;
        if (!run->workload->profiles.items[0]->returns)
            continue;
        SW_EACH (demand, run->workload->demands)
            if (demand->pool == run->pool && demand->resource == run->resource)
                add_room(&room, units_of(demand));
        add_peaks(fleet, &(run_list){runs->items + first, end - first}, &room);
    }
}

struct present_pod {
    size_t resource;
    int64_t units;
};

void sw_add_batch_peaks(const struct sw_fleet *fleet, const struct sw_demand *demand)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct {
        run_list runs;
        SW_LIST(struct present_pod) present;
    } *pools = sw_arena_alloc(&scratch, fleet->pools.count, sizeof *pools);

    SW_EACH (entry, demand->workloads) {
        struct sw_fleet_workload *workload = *entry;
        if (workload->class != SW_CLASS_BATCH)
            continue;

        SW_EACH (pod, workload->demands)
            *SW_PUSH(&scratch, pools[pod->pool->index].present) =
                (struct present_pod){pod->resource, units_of(pod)};
        const struct sw_workload_profile *profile = workload->profiles.items[0];
        struct sw_fleet_pool *usual =
            workload->demands.count > 0 ? workload->demands.items[0].pool : NULL;
        SW_EACH (period, profile->periods) {
            struct run run = {.period = period};

            usual = !usual && find_own_node(fleet, &run) ? run.pool : usual;
        }
        SW_EACH (period, profile->periods) {
            struct run run = {.period = period, .workload = workload};

            if (period->units > 0 && (find_own_node(fleet, &run) || guess_pool(fleet, usual, &run)))
                *SW_PUSH(&scratch, pools[run.pool->index].runs) = run;
        }
    }
    for (size_t i = 0; i < fleet->pools.count; i++) {
        run_list *runs = &pools[i].runs;

        SW_SORT(*runs, compare_runs);
        for (size_t first = 0, end = 0; first < runs->count; first = end) {
            size_t resource = runs->items[first].resource;
            struct room present = {0};

            while (end < runs->count && runs->items[end].resource == resource)
                end++;
            SW_EACH (pod, pools[i].present)
                if (pod->resource == resource)
                    add_room(&present, pod->units);

            run_list on_resource = {runs->items + first, end - first};
            const struct sw_node_info *example = runs->items[first].pool->about.example;

            add_peaks(fleet, &on_resource, &present);
            if (sw_is_surely_shared(example->resources.items[resource].sharing))
                add_own_peaks(fleet, &on_resource);
        }
    }
}
