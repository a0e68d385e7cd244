/* capacity.h: what is free on a node, device by device. A device is a GPU or a MIG slice. GPU
 * amounts are thousandths of a physical GPU, so that every way of sharing is counted alike. */
#pragma once

#include "shared/model/allocation.h"
#include "shared/model/cluster_state.h"

#define SW_WHOLE_GPU 1000

/* Sixteen GPUs of seven slices. Scores ignore a node's devices past this many. */
#define SW_MAX_DEVICES 112

/* The devices behind one GPU resource. Only NVIDIA's resources are followed device by device. */
struct sw_device_group {
    const struct sw_gpu_resource *resource;
    int64_t free_units;  /* as the scheduler counts them */
    size_t first, count; /* among the node's devices; the count is 0 for other resources */
    int32_t size;        /* of a device */
    int32_t unit;        /* what one unit of the resource takes: a device, or a replica's part */
};

static inline bool sw_group_has_replicas(const struct sw_device_group *group)
{
    return sw_is_surely_shared(group->resource->sharing);
}

struct sw_free_resources {
    int64_t cpu_milli, memory_bytes; /* INT64_MAX if the node states none */
    int32_t *devices;                /* what is free of each */
};

struct sw_node_capacity {
    const struct sw_node_info *node;
    SW_LIST(struct sw_device_group) groups; /* one for each of the node's resources */
    size_t device_count;
    struct sw_free_resources free;
    int64_t free_pods;      /* under the node's pod limit; INT64_MAX if it states none */
    int64_t *used_others;   /* of each of its other resources, by sw_capacity_take_pod() */
    int64_t *used_counters; /* one for each of the node's DRA counters */
    bool has_fractions;     /* a pod holds part of a device, which `free_units` cannot show */
};

/* Both live in `arena`. The first has no pods, and the second those that `cluster` has placed. */
struct sw_node_capacity sw_capacity_empty(const struct sw_node_info *node, struct sw_arena *arena);
struct sw_node_capacity sw_capacity_of(const struct sw_cluster_state *cluster,
                                       const struct sw_node_info *node, struct sw_arena *arena);

/* Sets the free CPU, memory and pods. `occupancy` is NULL for a node without pods. */
void sw_capacity_set_occupancy(struct sw_node_capacity *capacity,
                               const struct sw_occupancy *occupancy);

/* The physical GPUs that are free in a group. */
double sw_capacity_free_gpus(const struct sw_node_capacity *capacity,
                             const struct sw_device_group *group);

/* One of a pod's allocations, in the terms of a node's devices. */
struct sw_gpu_request {
    struct sw_device_group *group; /* NULL if the node does not advertise the resource */
    int64_t count;
    int32_t each;       /* differs from the group's unit for a fraction */
    bool only_reserves; /* KAI holds the GPU with this pod, so that pods with fractions can fill it
                         */
    struct sw_allocation allocation;
};

/* `index` is below sw_allocation_count(). */
struct sw_gpu_request sw_gpu_request_of(const struct sw_node_capacity *capacity,
                                        const struct sw_pod *pod, size_t index);

/* The same, for a pod that `cluster` has on the node. Its count is 0 if an older pod there names
 * the same claim, and so has taken the devices already. */
struct sw_gpu_request sw_held_request_of(const struct sw_node_capacity *capacity,
                                         const struct sw_cluster_state *cluster,
                                         const struct sw_pod *pod, size_t index);

/* The capacity's index of a DRA device, or SW_ANY_DEVICE if it does not follow that one. */
size_t sw_capacity_device(const struct sw_node_capacity *capacity,
                          const struct sw_node_device *device);

/* The DRA device that the scheduler would give the request next, or NULL. */
const struct sw_node_device *sw_capacity_next_device(const struct sw_node_capacity *capacity,
                                                     const struct sw_gpu_request *request);

/* Is the request for devices that the capacity follows one by one? */
static inline bool sw_request_has_devices(const struct sw_gpu_request *request)
{
    return request->group && request->group->count > 0;
}

/* Are there enough free GPUs for the request? For the pod, with its GPUs, CPU and memory? */
bool sw_capacity_holds_request(const struct sw_node_capacity *capacity,
                               const struct sw_gpu_request *request);
bool sw_capacity_holds(const struct sw_node_capacity *capacity, const struct sw_pod *pod);

#define SW_ANY_DEVICE SIZE_MAX

/* Takes as much of the request as is there. An allocated claim takes its own devices. Otherwise one
 * unit comes from `device`, unless that is SW_ANY_DEVICE. */
void sw_capacity_take_request(struct sw_node_capacity *capacity, struct sw_gpu_request request,
                              size_t device);

/* Takes as much as is there of all that a pod without a node would get. */
void sw_capacity_take_pod(struct sw_node_capacity *capacity, const struct sw_pod *pod);

/* The rest work on free resources alone, so that a score can try a pod on a copy of them. */

/* The free amount that requests like this one could use, or 0 if not even one of them fits. */
int64_t sw_available_for_request(const struct sw_free_resources *available,
                                 const struct sw_gpu_request *request);

/* Takes what the node would hand out: the first DRA device that holds it, a GPU replica from the
 * device with the fewest in use, and anything else from the fullest device that holds it. */
void sw_available_take_devices(struct sw_free_resources *available,
                               const struct sw_gpu_request *request);
void sw_available_take_cpu_and_memory(struct sw_free_resources *available,
                                      const struct sw_pod *pod);

/* The free amount of `count` devices, from `first` on. */
int64_t sw_available_sum(const struct sw_free_resources *available, size_t first, size_t count);
