/* alike_nodes.c: a node's key must hold everything that sw_assess() reads of the node, other than
 * its devices' load and memory. alike_nodes_test.c checks that. */
#include "shared/engine/placement/alike_nodes.h"

#include "shared/base/buf.h"

#define ADD(key, field) sw_buf_append(key, &(field), sizeof(field))

static void add_text(struct sw_buf *key, const char *text)
{
    sw_buf_append(key, text, strlen(text) + 1);
}

static void add_node(struct sw_buf *key, const struct sw_node_info *node)
{
    ADD(key, node->fingerprint);
    ADD(key, node->cpu_milli);
    ADD(key, node->memory_bytes);
    /* No two DRA nodes are alike, since the key lacks their devices' taints and counters. */
    add_text(key, node->dra.devices.count > 0 ? node->meta.name : "");
    ADD(key, node->object->temporary_taints.count);
    SW_EACH (taint, node->object->temporary_taints) {
        add_text(key, taint->key);
        add_text(key, taint->value);
        add_text(key, taint->effect);
    }
    ADD(key, node->object->other_resources.count);
    SW_EACH (amount, node->object->other_resources) {
        add_text(key, amount->resource);
        ADD(key, amount->count);
    }
}

static void add_capacity(struct sw_buf *key, const struct sw_node_capacity *capacity)
{
    const bool has_room_for_a_pod = capacity->free_pods > 0;

    ADD(key, has_room_for_a_pod);
    ADD(key, capacity->free.cpu_milli);
    ADD(key, capacity->free.memory_bytes);
    ADD(key, capacity->has_fractions);
    SW_EACH (group, capacity->groups)
        ADD(key, group->free_units);
    sw_buf_append(key, capacity->free.devices,
                  capacity->device_count * sizeof *capacity->free.devices);
}

static void add_advice(struct sw_buf *key, const struct sw_node_advice *advice)
{
    const bool has_data = advice->profile->workloads_with_data > 0;
    const bool has_xid = advice->profile->recent_xid > 0;

    ADD(key, has_data);
    ADD(key, has_xid);
    ADD(key, advice->recommendation.mode);
    ADD(key, advice->recommendation.slices_per_gpu);
}

void sw_alike_nodes_done(struct sw_alike_nodes *alike)
{
    sw_arena_done(&alike->arena);
}

/* Returns what the map has under the key. If it has nothing, it stores and returns `value`. */
static const void *first_with(struct sw_map *map, const struct sw_buf *key, const void *value,
                              struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_add_bytes_as_base64(&text, key->data, key->length);

    const void *first = sw_map_get(map, text.data);
    if (!first)
        sw_map_set(map, arena, sw_arena_text(arena, text.data), value);
    return first ? first : value;
}

/* Equivalent nodes list their resources in the same order. */
static void point_at(struct sw_node_capacity *capacity, const struct sw_node_info *node)
{
    capacity->node = node;
    for (size_t i = 0; i < capacity->groups.count; i++)
        capacity->groups.items[i].resource = &node->resources.items[i];
}

size_t sw_alike_nodes_add(struct sw_alike_nodes *alike, const struct sw_node_advice *advice,
                          struct sw_node_capacity *capacity)
{
    SW_AUTO_BUF struct sw_buf key = {0};
    size_t *next_number = SW_NEW(&alike->arena, size_t, 1);

    add_node(&key, advice->info);
    point_at(capacity, first_with(&alike->first_nodes, &key, advice->info, &alike->arena));

    add_capacity(&key, capacity);
    add_advice(&key, advice);
    *next_number = alike->numbers.count;
    return *(const size_t *)first_with(&alike->numbers, &key, next_number, &alike->arena);
}
