#include "shared/model/capacity.h"

#include <math.h>

bool sw_stock_has_replicas(const struct sw_stock *stock)
{
    return sw_is_surely_shared(stock->resource->sharing);
}

/* Replicas that nothing tells how to group count as those of one card. */
static int64_t replicas_of(const struct sw_gpu_resource *resource)
{
    return SW_MIN(resource->replicas > 0 ? resource->replicas : resource->count, SW_WHOLE_CARD);
}

struct sw_room sw_room_empty(const struct sw_node_info *node, struct sw_arena *arena)
{
    struct sw_room room = {.info = node};

    SW_EACH (resource, node->resources) {
        if (!sw_resource_is_nvidia(resource->name))
            continue;

        int64_t replicas = replicas_of(resource), devices = (resource->count - 1) / replicas + 1;
        double size =
            SW_WHOLE_CARD * sw_mig_profile_share(node->hardware.model, resource->mig_profile);
        int32_t unit = (int32_t)fmax(1, size / (double)replicas);
        size_t count = (size_t)SW_MIN(devices, (int64_t)(SW_ROOM_DEVICES - room.devices));

        if (count > 0)
            *SW_PUSH(arena, room.stocks) =
                (struct sw_stock){resource, room.devices, count, unit * (int32_t)replicas, unit};
        room.devices += count;
    }
    room.space.free = SW_NEW(arena, int32_t, room.devices);
    SW_EACH (stock, room.stocks)
        for (size_t i = 0; i < stock->count; i++)
            room.space.free[stock->first + i] = stock->size;
    sw_room_set_occupancy(&room, NULL);
    return room;
}

void sw_room_set_occupancy(struct sw_room *room, const struct sw_occupancy *occupancy)
{
    const struct sw_node_info *node = room->info;

    room->space.cpu_milli =
        node->cpu_milli > 0 ? node->cpu_milli - (occupancy ? occupancy->cpu_milli : 0) : INT64_MAX;
    room->space.memory_bytes = node->memory_bytes > 0
                                   ? node->memory_bytes - (occupancy ? occupancy->memory_bytes : 0)
                                   : INT64_MAX;
}

/* A fraction by annotation names no resource. */
size_t sw_ask_count(const struct sw_pod *pod)
{
    return pod->gpu ? SW_MAX(pod->gpu->demand.count, (size_t)(pod->gpu->fractions.count > 0)) : 0;
}

struct sw_ask sw_ask_of(const struct sw_room *room, const struct sw_pod *pod, size_t index)
{
    const struct sw_gpu_spec *gpu = pod->gpu;
    const struct sw_amount demand = gpu->demand.count > 0
                                        ? gpu->demand.items[index]
                                        : (struct sw_amount){SW_GPU, gpu->fraction_gpus};
    struct sw_ask ask = {.count = demand.count};

    SW_EACH (stock, room->stocks)
        if (sw_streq(stock->resource->name, demand.resource))
            ask.stock = stock;
    if (!ask.stock)
        return ask;

    /* The largest of its fractions decides. One that cannot be read counts as the whole. */
    double share = gpu->fractions.count > 0 && !sw_stock_has_replicas(ask.stock) ? 0 : 1;
    SW_EACH (fraction, gpu->fractions) {
        double part =
            sw_fraction_share(fraction->key, fraction->amount, room->info->hardware.gpu_mib);

        share = fmax(share, isnan(part) ? 1 : part);
    }
    ask.each = (int32_t)fmax(1, round(share * ask.stock->unit));
    return ask;
}

int64_t sw_space_usable(const struct sw_space *space, const struct sw_ask *ask)
{
    const int32_t *free = space->free + ask->stock->first;
    int64_t usable = 0, devices = 0;

    for (size_t i = 0; i < ask->stock->count; i++) {
        usable += free[i] >= ask->each ? free[i] : 0;
        devices += free[i] >= ask->each;
    }
    return (sw_stock_has_replicas(ask->stock) ? usable / ask->each : devices) >= ask->count ? usable
                                                                                            : 0;
}

void sw_space_take(struct sw_space *space, const struct sw_ask *ask)
{
    const size_t first = ask->stock->first, end = first + ask->stock->count;
    const bool replicas = sw_stock_has_replicas(ask->stock);
    bool taken[SW_ROOM_DEVICES] = {0};

    for (int64_t left = ask->count; left > 0; left--) {
        size_t chosen = SIZE_MAX;

        for (size_t i = first; i < end; i++)
            if (space->free[i] >= ask->each && (replicas || !taken[i]) &&
                (chosen == SIZE_MAX || (replicas ? space->free[i] > space->free[chosen]
                                                 : space->free[i] < space->free[chosen])))
                chosen = i;
        if (chosen == SIZE_MAX)
            break;
        space->free[chosen] -= ask->each;
        taken[chosen] = true;
    }
}

void sw_space_take_cpu_and_memory(struct sw_space *space, const struct sw_pod *pod)
{
    if (space->cpu_milli != INT64_MAX)
        space->cpu_milli = SW_MAX(space->cpu_milli - pod->cpu_milli, 0);
    if (space->memory_bytes != INT64_MAX)
        space->memory_bytes = SW_MAX(space->memory_bytes - pod->memory_bytes, 0);
}

int64_t sw_space_idle(const struct sw_space *space, size_t devices)
{
    int64_t idle = 0;

    for (size_t i = 0; i < devices; i++)
        idle += space->free[i];
    return idle;
}
