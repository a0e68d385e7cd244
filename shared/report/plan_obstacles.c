#include "shared/report/plan_obstacles.h"

#include "shared/engine/advice/sizing.h"
#include "shared/report/runbook/kubectl_steps.h"

#define ADD(arena, list, ...) (*SW_PUSH(arena, list) = sw_arena_printf(arena, __VA_ARGS__))

enum {
    MAX_LINES = 3 /* of each kind */
};

enum measure {
    MEASURE_GPUS,
    MEASURE_CPU,
    MEASURE_MEMORY,
    MEASURE_COUNT,
};

/* The nodes of one pool that stay for one reason. */
struct kept {
    const struct sw_planned_node *first;
    size_t nodes;
};

struct pool_use {
    double asked[MEASURE_COUNT], offered[MEASURE_COUNT];
};

static void name_blockers(const struct sw_fleet_plan *plan, const struct sw_waves *waves,
                          sw_texts *lines, struct sw_arena *arena)
{
    sw_pod_list evicted = {0};
    bool lacks_room = false;

    SW_EACH (wave, waves->all) {
        lacks_room |= wave->lacks_room;
        SW_EACH (pod, wave->pods)
            if (!sw_pod_is_waited_for(*pod))
                *SW_PUSH(arena, evicted) = *pod;
    }

    const sw_blocking_budgets budgets = sw_budgets_blocking(plan->cluster, &evicted, arena);
    for (size_t i = 0; i < SW_MIN(budgets.count, MAX_LINES); i++)
        *SW_PUSH(arena, *lines) = sw_blocking_budget_text(&budgets.items[i], arena);
    if (budgets.count > MAX_LINES)
        ADD(arena, *lines, "The runbook names %zu more PodDisruptionBudget%s that would block it.",
            budgets.count - MAX_LINES, sw_plural(budgets.count - MAX_LINES));
    if (lacks_room)
        ADD(arena, *lines,
            "No order of the steps gives every pod a place throughout. The runbook says where to "
            "add a node.");
}

static struct pool_use *use_of_pools(const struct sw_fleet_plan *plan, struct sw_arena *arena)
{
    struct pool_use *pools = SW_NEW(arena, struct pool_use, plan->pools.count);

    SW_EACH (node, plan->nodes) {
        double *offered = pools[node->pool - plan->pools.items].offered;

        SW_EACH (resource, node->info->resources)
            offered[MEASURE_GPUS] +=
                (double)resource->count * sw_resource_gpu_share(node->info, resource);
        offered[MEASURE_CPU] += (double)node->info->cpu_milli;
        offered[MEASURE_MEMORY] += (double)node->info->memory_bytes;
    }
    SW_EACH (workload, plan->workloads) {
        const struct sw_pod *pod = workload->pod;

        for (size_t i = 0; pod && i < workload->nodes.count; i++) {
            const struct sw_pods_on_node *on = &workload->nodes.items[i];
            double *asked = pools[on->node->pool - plan->pools.items].asked;

            SW_EACH (demand, pod->gpu->demand) {
                const struct sw_gpu_resource *resource =
                    sw_node_resource(on->node->info, demand->resource);

                if (resource)
                    asked[MEASURE_GPUS] += (double)(on->pods * demand->count) *
                                           sw_resource_gpu_share(on->node->info, resource);
            }
            asked[MEASURE_CPU] += (double)on->pods * (double)pod->cpu_milli;
            asked[MEASURE_MEMORY] += (double)on->pods * (double)pod->memory_bytes;
        }
    }
    return pools;
}

/* Says what the pool's pods fill most, and whether that alone explains its size. */
static const char *fullness_text(const struct sw_fleet_plan *plan,
                                 const struct sw_planned_pool *pool, const struct pool_use *use,
                                 struct sw_arena *arena)
{
    static const char *const names[] = {"GPUs", "CPU", "memory"};
    size_t fullest = 0;
    double share = 0;

    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (use->offered[i] > 0 && use->asked[i] / use->offered[i] > share) {
            share = use->asked[i] / use->offered[i];
            fullest = i;
        }
    }
    if (share == 0)
        return NULL;

    bool has_spare_node = share * (double)pool->nodes <=
                          (double)(pool->nodes - 1) * (1 - plan->options.headroom / 100);
    return sw_arena_printf(arena, "The pods of pool %s ask for %.0f%% of its %s.%s", pool->name,
                           100 * share, names[fullest],
                           has_spare_node
                               ? " Their sizes, their loads or where they may run (anti-affinity, "
                                 "spreading, volumes) keep them from fewer nodes."
                               : "");
}

static int most_nodes_first(const void *left, const void *right)
{
    const struct kept *a = *(struct kept *const *)left, *b = *(struct kept *const *)right;

    if (a->nodes != b->nodes)
        return a->nodes > b->nodes ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static void explain_nodes(const struct sw_fleet_plan *plan, sw_texts *lines, struct sw_arena *arena)
{
    const struct pool_use *use = use_of_pools(plan, arena);
    bool *is_described = SW_NEW(arena, bool, plan->pools.count);
    SW_LIST(struct kept *) groups = {0};
    struct sw_map by_reason = {0};

    SW_EACH (node, plan->nodes) {
        const char *key =
            sw_arena_printf(arena, "%td %s", node->pool - plan->pools.items, node->reason);
        struct kept *group = sw_map_get(&by_reason, key);

        if (!group) {
            group = *SW_PUSH(arena, groups) = SW_NEW(arena, struct kept, 1);
            group->first = node;
            sw_map_set(&by_reason, arena, key, group);
        }
        group->nodes++;
    }
    SW_SORT(groups, most_nodes_first);
    for (size_t i = 0; i < SW_MIN(groups.count, MAX_LINES); i++) {
        const struct kept *group = groups.items[i];
        const struct sw_planned_node *node = group->first;
        size_t pool = (size_t)(node->pool - plan->pools.items);
        const char *fullness = group->nodes > 1 && !is_described[pool]
                                   ? fullness_text(plan, node->pool, &use[pool], arena)
                                   : NULL;

        is_described[pool] |= fullness != NULL;
        ADD(arena, *lines, "Node %s stays%s. %s%s%s", node->info->meta.name,
            group->nodes > 1 ? sw_arena_printf(arena, ", like %zu more", group->nodes - 1) : "",
            node->reason, fullness ? " " : "", fullness ? fullness : "");
    }
    if (groups.count > MAX_LINES)
        ADD(arena, *lines, "-o json and -o html have every node's reason.");
}

/* The summary lists the workloads that may not be resized. This is about the others. */
static void explain_workloads(const struct sw_fleet_plan *plan, sw_texts *lines,
                              struct sw_arena *arena)
{
    const struct sw_planned_workload *largest = NULL;
    struct sw_device_need most = {0};
    size_t count = 0;

    SW_EACH (workload, plan->workloads) {
        if (workload->left_alone)
            continue;
        count++;
        SW_EACH (profile, workload->profiles) {
            const struct sw_device_need need =
                sw_device_need_of(&plan->cluster->settings->engine, *profile);

            if (need.memory_mib > most.memory_mib && !isnan(need.load)) {
                most = need;
                largest = workload;
            }
        }
    }
    if (largest)
        ADD(arena, *lines,
            "Resizing %zu workload%s would free no node. The largest, %s/%s, needs %.1f GiB for "
            "its "
            "peak, and %.0f%% of a GPU at p95.",
            count, sw_plural(count), largest->namespace, largest->workload.name,
            most.memory_mib / 1024, most.load);
}

static bool changes_nothing(const struct sw_fleet_plan *plan)
{
    SW_EACH (node, plan->nodes)
        if (node->action != SW_NODE_KEEP)
            return false;
    SW_EACH (workload, plan->workloads)
        if (workload->change != SW_WORKLOAD_UNCHANGED)
            return false;
    return true;
}

sw_texts sw_plan_obstacles(const struct sw_fleet_plan *plan, const struct sw_waves *waves,
                           struct sw_arena *arena)
{
    sw_texts lines = {0};

    if (changes_nothing(plan)) {
        explain_nodes(plan, &lines, arena);
        if (plan->options.stage > SW_PLAN_CONSOLIDATE)
            explain_workloads(plan, &lines, arena);
    }
    name_blockers(plan, waves, &lines, arena);
    return lines;
}
