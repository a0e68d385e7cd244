/* capacity.h: what is left on a node, device by device. GPU amounts are thousandths of a physical
 * card, so whole cards, MIG slices, replicas and fractions are all counted alike. */
#pragma once

#include "shared/model/cluster_state.h"

#define SW_WHOLE_CARD 1000

/* Eight cards of seven slices, twice over. Devices past this many are left out of scores. */
#define SW_ROOM_DEVICES 112

/* The devices behind one of a host's offers. */
struct sw_stock {
    const struct sw_gpu_resource *resource;
    size_t first, count; /* among the room's devices */
    int32_t size;        /* of a device */
    int32_t unit;        /* what one of the resource takes: all of a device, or a replica's part */
};

/* A pod's request for one resource, as it would be met on one host. */
struct sw_ask {
    const struct sw_stock *stock; /* NULL if the host does not offer it */
    int64_t count;
    int32_t each;
};

/* What placing a pod changes. */
struct sw_space {
    int64_t cpu_milli, memory_bytes; /* INT64_MAX if the node states none */
    int32_t *free;                   /* for each device */
};

struct sw_room {
    const struct sw_node_info *info;
    SW_LIST(struct sw_stock) stocks; /* only what NVIDIA's device plugin offers */
    size_t devices;
    struct sw_space space;
};

/* A host with nothing on it. */
struct sw_room sw_room_empty(const struct sw_node_info *node, struct sw_arena *arena);

/* Sets the CPU and memory that are left. `occupancy` is NULL for a node without pods. */
void sw_room_set_occupancy(struct sw_room *room, const struct sw_occupancy *occupancy);

/* The number of a pod's GPU requests that a room counts, and each of them. */
size_t sw_ask_count(const struct sw_pod *pod);
struct sw_ask sw_ask_of(const struct sw_room *room, const struct sw_pod *pod, size_t index);

bool sw_stock_has_replicas(const struct sw_stock *stock);

/* The free amount that requests like `ask` could use; 0 if not even one of them fits. */
int64_t sw_space_usable(const struct sw_space *space, const struct sw_ask *ask);

/* Takes what the node would hand out: a replica from the device with the fewest in use, anything
 * else from the fullest device that holds it. Stops when there is none. */
void sw_space_take(struct sw_space *space, const struct sw_ask *ask);

void sw_space_take_cpu_and_memory(struct sw_space *space, const struct sw_pod *pod);

int64_t sw_space_idle(const struct sw_space *space, size_t devices);
