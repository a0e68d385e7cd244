#include "shared/engine/placement/placement.h"

#include "shared/engine/placement/alike_nodes.h"

/* The names are copied so that they lie together, since a request looks up thousands of them. */
static void index_by_name(struct sw_placement *placement, struct sw_arena *arena)
{
    sw_map_reserve(&placement->by_name, arena, placement->usage->nodes.count);
    for (size_t i = 0; i < placement->usage->nodes.count; i++) {
        struct sw_node_placement *node = &placement->nodes[i];

        node->name = sw_arena_text(arena, node->info->meta.name);
        sw_map_set(&placement->by_name, arena, node->name, node);
    }
}

struct sw_placement sw_placement_of(const struct sw_advice *advice, struct sw_arena *arena)
{
    const struct sw_usage *usage = advice->usage;
    struct sw_pod_classes classes = sw_pod_classes_of(usage->cluster, usage->now, arena);
    SW_CLEANUP(sw_alike_nodes_done) struct sw_alike_nodes alike = {0};
    struct sw_placement placement = {
        usage, classes.cpu_milli_per_gpu,
        .nodes = SW_NEW(arena, struct sw_node_placement, advice->nodes.count)};

    SW_EACH (node, advice->nodes) {
        const struct sw_occupancy *occupancy =
            sw_cluster_occupancy(usage->cluster, node->info->meta.name);
        struct sw_node_placement *result = &placement.nodes[node->profile->index];

        result->info = node->info;
        result->zone = sw_node_zone(node->info);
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
        result->alike = sw_alike_nodes_add(&alike, result->advice, &result->load.capacity);
    }
    index_by_name(&placement, arena);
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
    return placement ? sw_map_get(&placement->by_name, name) : NULL;
}

const bool *sw_placement_changes(const struct sw_placement *placement,
                                 const struct sw_cluster_state *cluster,
                                 const struct sw_map *assumed, struct sw_arena *arena)
{
    const struct sw_cluster_state *then = placement->usage->cluster;
    bool *has_changed = SW_NEW(arena, bool, placement->usage->nodes.count);
    sw_texts names = {0};
    const char *name;

    sw_cow_map_add_changed_keys(then->objects[SW_KIND_NODE], cluster->objects[SW_KIND_NODE], &names,
                                arena);
    sw_cow_map_add_changed_keys(then->occupancies, cluster->occupancies, &names, arena);
    for (size_t cursor = 0; assumed && (name = sw_map_next_key(assumed, &cursor));)
        *SW_PUSH(arena, names) = name;
    SW_EACH (changed, names) {
        const struct sw_node_placement *node = sw_find_node_placement(placement, *changed);

        if (node)
            has_changed[node - placement->nodes] = true;
    }
    return has_changed;
}
