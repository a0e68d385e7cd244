#include "shared/engine/usage/usage.h"

#include "shared/engine/usage/recurrence.h"

struct sw_usage sw_usage_of(const struct sw_join *join, struct sw_arena *arena)
{
    struct sw_usage usage = {
        .cluster = join->cluster, .now = join->now, .is_partial = join->history->is_partial};

    usage.workloads.items = SW_NEW(arena, struct sw_workload_profile, join->workloads.count);
    SW_EACH (workload, join->workloads) {
        struct sw_workload_profile *profile = &usage.workloads.items[usage.workloads.count++];

        *profile = sw_workload_profile_of(join, *workload, arena);
        sw_map_set(&usage.workloads_by_key, arena, profile->key, profile);
    }

    sw_find_recurring(join, usage.workloads.items);

    usage.nodes.items = SW_NEW(arena, struct sw_node_profile, join->nodes.count);
    SW_EACH (node, join->nodes) {
        if (!(*node)->info || (*node)->info->resources.count == 0)
            continue;
        struct sw_node_profile *profile = &usage.nodes.items[usage.nodes.count];

        *profile = sw_node_profile_of(join, *node, usage.workloads.items, arena);
        profile->index = usage.nodes.count++;
        sw_map_set(&usage.nodes_by_name, arena, profile->info->meta.name, profile);
    }
    return usage;
}

const struct sw_node_profile *sw_find_node_profile(const struct sw_usage *usage, const char *name)
{
    return usage ? sw_map_get(&usage->nodes_by_name, name) : NULL;
}

const struct sw_workload_profile *sw_find_workload_profile(const struct sw_usage *usage,
                                                           const struct sw_pod *pod)
{
    const struct sw_workload workload = pod->gpu->workload;
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    if (!usage)
        return NULL;
    return sw_map_get(
        &usage->workloads_by_key,
        sw_arena_printf(&scratch, "%s/%s/%s", pod->meta.namespace, workload.kind, workload.name));
}
