#include "shared/model/capacity.h"

#include <math.h>

#include "shared/model/reservation_pods.h"

static struct sw_device_group group_of(const struct sw_node_info *node,
                                       const struct sw_gpu_resource *resource, size_t first)
{
    struct sw_device_group group = {.resource = resource,
                                    .free_units = resource->count,
                                    .first = first,
                                    .size = SW_WHOLE_GPU,
                                    .unit = SW_WHOLE_GPU};
    if (!sw_resource_is_nvidia(resource->name) || resource->count == 0)
        return group;

    /* If the node does not say how many replicas a device has, all count as those of one. */
    int64_t replicas =
        SW_MIN(resource->replicas > 0 ? resource->replicas : resource->count, SW_WHOLE_GPU);
    int64_t devices = (resource->count - 1) / replicas + 1;
    double size = SW_WHOLE_GPU * sw_mig_profile_share(node->hardware.model, resource->mig_profile);

    group.count = (size_t)SW_MIN(devices, (int64_t)(SW_MAX_DEVICES - first));
    group.unit = (int32_t)fmax(1, size / (double)replicas);
    group.size = group.unit * (int32_t)replicas;
    return group;
}

struct sw_node_capacity sw_capacity_empty(const struct sw_node_info *node, struct sw_arena *arena)
{
    struct sw_node_capacity capacity = {.node = node};

    capacity.groups.items = SW_NEW(arena, struct sw_device_group, node->resources.count);
    SW_EACH (resource, node->resources) {
        const struct sw_device_group group = group_of(node, resource, capacity.device_count);

        capacity.groups.items[capacity.groups.count++] = group;
        capacity.device_count += group.count;
    }
    capacity.free.devices = SW_NEW(arena, int32_t, capacity.device_count);
    SW_EACH (group, capacity.groups)
        for (size_t i = 0; i < group->count; i++)
            capacity.free.devices[group->first + i] = group->size;
    sw_capacity_set_occupancy(&capacity, NULL);
    return capacity;
}

struct sw_node_capacity sw_capacity_of(const struct sw_cluster_state *cluster,
                                       const struct sw_node_info *node, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_pod_list pods = sw_cluster_pods_on(cluster, node->meta.name, &scratch);
    struct sw_node_capacity capacity = sw_capacity_empty(node, arena);

    SW_EACH (pod, pods) {
        for (size_t i = 0; i < sw_allocation_count(*pod); i++) {
            struct sw_gpu_request request = sw_gpu_request_of(&capacity, *pod, i);

            request.only_reserves = sw_pod_reserves_gpu(cluster, *pod);
            sw_capacity_take_request(&capacity, request, SW_ANY_DEVICE);
        }
    }
    sw_capacity_set_occupancy(&capacity, sw_cluster_occupancy(cluster, node->meta.name));
    return capacity;
}

void sw_capacity_set_occupancy(struct sw_node_capacity *capacity,
                               const struct sw_occupancy *occupancy)
{
    const struct sw_node_info *node = capacity->node;
    const struct sw_occupancy used = occupancy ? *occupancy : (struct sw_occupancy){0};

    capacity->free.cpu_milli = node->cpu_milli > 0 ? node->cpu_milli - used.cpu_milli : INT64_MAX;
    capacity->free.memory_bytes =
        node->memory_bytes > 0 ? node->memory_bytes - used.memory_bytes : INT64_MAX;
}

double sw_capacity_free_gpus(const struct sw_node_capacity *capacity,
                             const struct sw_device_group *group)
{
    if (capacity->has_fractions && group->count > 0)
        return (double)sw_available_sum(&capacity->free, group->first, group->count) / SW_WHOLE_GPU;
    return (double)group->free_units * sw_resource_gpu_share(capacity->node, group->resource);
}

struct sw_gpu_request sw_gpu_request_of(const struct sw_node_capacity *capacity,
                                        const struct sw_pod *pod, size_t index)
{
    const struct sw_allocation allocation = sw_allocation_of(pod, capacity->node, index);
    struct sw_gpu_request request = {.count = allocation.units};
    if (!allocation.resource)
        return request;

    request.group = &capacity->groups.items[allocation.resource - capacity->node->resources.items];
    request.each = request.group->unit;
    /* A fraction that is not known counts as the whole. */
    if (allocation.fraction < 1 && request.group->count > 0)
        request.each = (int32_t)fmax(1, round(allocation.fraction * request.group->unit));
    return request;
}

static bool is_fraction(const struct sw_gpu_request *request)
{
    return request->each < request->group->unit;
}

bool sw_capacity_holds_request(const struct sw_node_capacity *capacity,
                               const struct sw_gpu_request *request)
{
    if (!request->group)
        return false;
    if (!is_fraction(request) && request->count > request->group->free_units)
        return false;
    if (is_fraction(request) || (capacity->has_fractions && request->group->count > 0))
        return sw_available_for_request(&capacity->free, request) > 0;
    return true;
}

bool sw_capacity_holds(const struct sw_node_capacity *capacity, const struct sw_pod *pod)
{
    for (size_t i = 0; i < sw_allocation_count(pod); i++) {
        const struct sw_gpu_request request = sw_gpu_request_of(capacity, pod, i);

        if (!sw_capacity_holds_request(capacity, &request))
            return false;
    }
    return pod->cpu_milli <= capacity->free.cpu_milli &&
           pod->memory_bytes <= capacity->free.memory_bytes;
}

void sw_capacity_take_request(struct sw_node_capacity *capacity, struct sw_gpu_request request,
                              size_t device)
{
    if (!request.group)
        return;

    if (is_fraction(&request))
        capacity->has_fractions = true;
    else
        request.group->free_units = SW_MAX(request.group->free_units - request.count, 0);
    if (device != SW_ANY_DEVICE) {
        capacity->free.devices[device] = SW_MAX(capacity->free.devices[device] - request.each, 0);
        request.count--;
    }
    if (!request.only_reserves)
        sw_available_take_devices(&capacity->free, &request);
}

int64_t sw_available_for_request(const struct sw_free_resources *available,
                                 const struct sw_gpu_request *request)
{
    const int32_t *amounts = available->devices + request->group->first;
    int64_t usable = 0, devices = 0;

    for (size_t i = 0; i < request->group->count; i++) {
        usable += amounts[i] >= request->each ? amounts[i] : 0;
        devices += amounts[i] >= request->each;
    }

    /* Several replicas may come from one device. Anything else needs distinct devices. */
    int64_t units = sw_group_has_replicas(request->group) ? usable / request->each : devices;
    return units >= request->count ? usable : 0;
}

void sw_available_take_devices(struct sw_free_resources *available,
                               const struct sw_gpu_request *request)
{
    const size_t first = request->group->first, end = first + request->group->count;
    const bool replicas = sw_group_has_replicas(request->group);
    int32_t *amounts = available->devices;
    bool taken[SW_MAX_DEVICES] = {0};

    for (int64_t left = request->count; left > 0; left--) {
        size_t chosen = SIZE_MAX;

        for (size_t i = first; i < end; i++) {
            if (amounts[i] < request->each || taken[i])
                continue;
            if (chosen == SIZE_MAX ||
                (replicas ? amounts[i] > amounts[chosen] : amounts[i] < amounts[chosen]))
                chosen = i;
        }
        if (chosen == SIZE_MAX)
            break;
        amounts[chosen] -= request->each;
        taken[chosen] = !replicas;
    }
}

void sw_available_take_cpu_and_memory(struct sw_free_resources *available, const struct sw_pod *pod)
{
    if (available->cpu_milli != INT64_MAX)
        available->cpu_milli = SW_MAX(available->cpu_milli - pod->cpu_milli, 0);
    if (available->memory_bytes != INT64_MAX)
        available->memory_bytes = SW_MAX(available->memory_bytes - pod->memory_bytes, 0);
}

int64_t sw_available_sum(const struct sw_free_resources *available, size_t first, size_t count)
{
    int64_t sum = 0;

    for (size_t i = first; i < first + count; i++)
        sum += available->devices[i];
    return sum;
}
