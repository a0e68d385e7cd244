#include "shared/engine/placement/placement.h"

struct sw_placement sw_placement_of(const struct sw_advice *advice, struct sw_arena *arena)
{
    const struct sw_usage *usage = advice->usage;
    struct sw_pod_classes classes = sw_pod_classes_of(usage->cluster, usage->now, arena);
    const struct sw_placement placement = {
        usage, classes.cpu_milli_per_gpu,
        SW_NEW(arena, struct sw_node_placement, advice->nodes.count)};

    SW_EACH (node, advice->nodes) {
        const struct sw_occupancy *occupancy =
            sw_cluster_occupancy(usage->cluster, node->info->meta.name);
        struct sw_node_placement *result = &placement.nodes[node->profile->index];

        result->advice = node;
        result->gpu_pods = occupancy ? occupancy->gpu_pods : 0;
        result->load = sw_node_load_of(usage->cluster, usage, node->info, NULL, arena);
        result->eligible = sw_pod_classes_add_node(&classes, &result->load.capacity, arena);
    }
    sw_pod_classes_weigh(&classes);
    for (size_t i = 0; i < advice->nodes.count; i++) {
        struct sw_node_placement *result = &placement.nodes[i];
        const struct sw_node_capacity *capacity = &result->load.capacity;

        result->fragmentation = sw_fragmentation(result->eligible, capacity, &capacity->free);
    }
    return placement;
}

void sw_placement_note_removals(struct sw_placement *placement,
                                const struct sw_consolidation *consolidation)
{
    SW_EACH (node, placement->usage->nodes)
        placement->nodes[node->index].can_go =
            sw_node_can_go(sw_find_node_decision(consolidation, node->info->meta.name));
}

const struct sw_node_placement *sw_find_node_placement(const struct sw_placement *placement,
                                                       const char *name)
{
    const struct sw_node_profile *node =
        placement ? sw_find_node_profile(placement->usage, name) : NULL;

    return node ? &placement->nodes[node->index] : NULL;
}
