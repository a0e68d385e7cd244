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
    bool has_replicas = resource->sharing != SW_SHARING_NONE; /* also under another name */
    if ((!sw_resource_is_nvidia(resource->name) && !has_replicas) || resource->count == 0)
        return group;

    /* If the node does not say how many replicas a device has, all count as those of one. */
    int64_t unstated = resource->from_dra ? SW_UNLIMITED_SHARES : resource->count;
    int64_t replicas = SW_MIN(resource->replicas > 0 ? resource->replicas : unstated, SW_WHOLE_GPU);
    int64_t devices = resource->from_dra ? resource->devices : (resource->count - 1) / replicas + 1;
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
    capacity.used_others =
        SW_NEW(arena, int64_t, node->object ? node->object->other_resources.count : 0);
    capacity.used_counters = SW_NEW(arena, int64_t, node->dra.counters.count);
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

    SW_EACH (pod, pods)
        for (size_t i = 0; i < sw_allocation_count(*pod); i++)
            sw_capacity_take_request(&capacity, sw_held_request_of(&capacity, cluster, *pod, i),
                                     SW_ANY_DEVICE);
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
    capacity->free_pods =
        node->object && node->object->max_pods > 0 ? node->object->max_pods - used.pods : INT64_MAX;
}

double sw_capacity_free_gpus(const struct sw_node_capacity *capacity,
                             const struct sw_device_group *group)
{
    if ((capacity->has_fractions || group->resource->from_dra) && group->count > 0)
        return (double)sw_available_sum(&capacity->free, group->first, group->count) / SW_WHOLE_GPU;
    return (double)group->free_units * sw_resource_gpu_share(capacity->node, group->resource);
}

struct sw_gpu_request sw_gpu_request_of(const struct sw_node_capacity *capacity,
                                        const struct sw_pod *pod, size_t index)
{
    const struct sw_allocation allocation = sw_allocation_of(pod, capacity->node, index);
    struct sw_gpu_request request = {.count = allocation.units, .allocation = allocation};
    if (!allocation.resource)
        return request;

    request.group = &capacity->groups.items[allocation.resource - capacity->node->resources.items];
    request.each = request.group->unit;
    /* A fraction that is not known counts as the whole. */
    if (allocation.device && request.group->count > 0)
        request.each = (int32_t)fmin(
            fmax(1, floor(allocation.fraction * request.group->unit + 1e-6)), request.group->size);
    else if (allocation.fraction < 1 && request.group->count > 0)
        request.each = (int32_t)fmax(1, round(allocation.fraction * request.group->unit));
    return request;
}

struct sw_gpu_request sw_held_request_of(const struct sw_node_capacity *capacity,
                                         const struct sw_cluster_state *cluster,
                                         const struct sw_pod *pod, size_t index)
{
    struct sw_gpu_request request = sw_gpu_request_of(capacity, pod, index);
    const struct sw_pod *other;

    request.only_reserves = sw_pod_reserves_gpu(cluster, pod);
    if (request.allocation.allocated)
        SW_COW_MATCHES (other, cluster->claim_users, request.allocation.allocated->key)
            if (other != pod && sw_pod_is_placed(other) && sw_pod_is_older(other, pod))
                request.count = 0;
    return request;
}

static bool is_fraction(const struct sw_gpu_request *request)
{
    return request->each != request->group->unit;
}

size_t sw_capacity_device(const struct sw_node_capacity *capacity,
                          const struct sw_node_device *device)
{
    const struct sw_device_group *group = &capacity->groups.items[device->resource_index];

    return device->index < group->count ? group->first + device->index : SW_ANY_DEVICE;
}

/* Dynamic MIG slices overlap, so one is free only if its counters are. */
static bool is_free_for(const struct sw_node_capacity *capacity,
                        const struct sw_node_device *device, const struct sw_gpu_request *request)
{
    const struct sw_device_query query = request->allocation.query;
    size_t index = sw_capacity_device(capacity, device);

    if (index == SW_ANY_DEVICE || capacity->free.devices[index] < request->each ||
        !sw_device_may_match(device->published, query) ||
        !sw_device_is_tolerated(device->published, query.option))
        return false;
    SW_EACH (use, device->counters)
        if (use->amount > capacity->node->dra.counters.items[use->counter] -
                              capacity->used_counters[use->counter])
            return false;
    return true;
}

const struct sw_node_device *sw_capacity_next_device(const struct sw_node_capacity *capacity,
                                                     const struct sw_gpu_request *request)
{
    SW_EACH (device, capacity->node->dra.devices)
        if (is_free_for(capacity, device, request))
            return device;
    return NULL;
}

bool sw_capacity_holds_request(const struct sw_node_capacity *capacity,
                               const struct sw_gpu_request *request)
{
    if (!request->group)
        return false;
    if (request->allocation.device) {
        int64_t free = 0;

        SW_EACH (device, capacity->node->dra.devices)
            free += is_free_for(capacity, device, request);
        return free >= request->count;
    }
    if (!is_fraction(request) && request->count > request->group->free_units)
        return false;
    if (is_fraction(request) || (capacity->has_fractions && request->group->count > 0))
        return sw_available_for_request(&capacity->free, request) > 0;
    return true;
}

static struct sw_node_capacity copy_of(const struct sw_node_capacity *capacity,
                                       struct sw_arena *arena)
{
    struct sw_node_capacity copy = sw_capacity_empty(capacity->node, arena);

    for (size_t i = 0; i < capacity->groups.count; i++)
        copy.groups.items[i] = capacity->groups.items[i];
    for (size_t i = 0; i < capacity->device_count; i++)
        copy.free.devices[i] = capacity->free.devices[i];
    for (size_t i = 0; i < capacity->node->dra.counters.count; i++)
        copy.used_counters[i] = capacity->used_counters[i];
    copy.has_fractions = capacity->has_fractions;
    return copy;
}

/* Returns how much of the resource is in use, or NULL if the node has none. */
static int64_t *used_of_other(const struct sw_node_capacity *capacity, const char *resource)
{
    const struct sw_node *node = capacity->node->object;

    for (size_t i = 0; node && i < node->other_resources.count; i++)
        if (sw_streq(node->other_resources.items[i].resource, resource))
            return &capacity->used_others[i];
    return NULL;
}

static bool holds_others(const struct sw_node_capacity *capacity, const struct sw_pod *pod)
{
    SW_EACH (request, pod->gpu->other_requests) {
        const int64_t *used = used_of_other(capacity, request->resource);

        if (!used ||
            request->count >
                sw_amounts_get(&capacity->node->object->other_resources, request->resource) - *used)
            return false;
    }
    return true;
}

bool sw_capacity_holds(const struct sw_node_capacity *capacity, const struct sw_pod *pod)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t count = sw_allocation_count(pod);

    /* Unlike a pod's resources, its claims' requests may compete for the same devices. */
    bool may_compete = count > 1 && pod->gpu->claimed.count > 0;
    struct sw_node_capacity left = may_compete ? copy_of(capacity, &scratch) : *capacity;

    for (size_t i = 0; i < count; i++) {
        const struct sw_gpu_request request = sw_gpu_request_of(&left, pod, i);

        if (!sw_capacity_holds_request(&left, &request))
            return false;
        if (may_compete)
            sw_capacity_take_request(&left, request, SW_ANY_DEVICE);
    }
    return capacity->free_pods > 0 && (!pod->gpu || holds_others(capacity, pod)) &&
           pod->cpu_milli <= capacity->free.cpu_milli &&
           pod->memory_bytes <= capacity->free.memory_bytes;
}

/* Counters are consumed once, however many claims share the device, so those of a device that
 * allows several allocations are left to its free amount. */
static void take_device(struct sw_node_capacity *capacity, const struct sw_node_device *device,
                        int32_t amount)
{
    size_t index = device ? sw_capacity_device(capacity, device) : SW_ANY_DEVICE;
    if (index == SW_ANY_DEVICE)
        return;

    capacity->free.devices[index] = SW_MAX(capacity->free.devices[index] - amount, 0);
    SW_EACH (use, device->counters)
        if (!device->published->allows_several)
            capacity->used_counters[use->counter] =
                sw_quantity_add(capacity->used_counters[use->counter], use->amount);
}

static void take_dra_devices(struct sw_node_capacity *capacity,
                             const struct sw_gpu_request *request)
{
    const struct sw_allocation *allocation = &request->allocation;
    int64_t left = request->count;

    if (allocation->allocated) {
        SW_EACH (result, allocation->allocated->claim->results)
            if (sw_allocation_covers(allocation, result))
                take_device(capacity, sw_dra_device_of(&capacity->node->dra, result),
                            request->each);
        return;
    }
    SW_EACH (device, capacity->node->dra.devices) {
        if (left > 0 && is_free_for(capacity, device, request)) {
            take_device(capacity, device, request->each);
            left--;
        }
    }
}

void sw_capacity_take_request(struct sw_node_capacity *capacity, struct sw_gpu_request request,
                              size_t device)
{
    if (!request.group || request.count == 0)
        return;

    if (is_fraction(&request))
        capacity->has_fractions = true;
    else
        request.group->free_units = SW_MAX(request.group->free_units - request.count, 0);
    if (request.allocation.device) {
        take_dra_devices(capacity, &request);
        return;
    }
    if (device != SW_ANY_DEVICE) {
        capacity->free.devices[device] = SW_MAX(capacity->free.devices[device] - request.each, 0);
        request.count--;
    }
    if (!request.only_reserves)
        sw_available_take_devices(&capacity->free, &request);
}

void sw_capacity_take_pod(struct sw_node_capacity *capacity, const struct sw_pod *pod)
{
    for (size_t i = 0; i < sw_allocation_count(pod); i++)
        sw_capacity_take_request(capacity, sw_gpu_request_of(capacity, pod, i), SW_ANY_DEVICE);
    sw_available_take_cpu_and_memory(&capacity->free, pod);
    capacity->free_pods -= capacity->free_pods != INT64_MAX;
    for (size_t i = 0; pod->gpu && i < pod->gpu->other_requests.count; i++) {
        const struct sw_amount *request = &pod->gpu->other_requests.items[i];
        int64_t *used = used_of_other(capacity, request->resource);

        if (used)
            *used = sw_quantity_add(*used, request->count);
    }
}

/* Several of the device plugin's replicas may come from one device. */
static bool may_repeat_devices(const struct sw_gpu_request *request)
{
    return sw_group_has_replicas(request->group) && !request->group->resource->from_dra;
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

    int64_t units = may_repeat_devices(request) ? usable / request->each : devices;
    return units >= request->count ? usable : 0;
}

void sw_available_take_devices(struct sw_free_resources *available,
                               const struct sw_gpu_request *request)
{
    const size_t first = request->group->first, end = first + request->group->count;
    const bool replicas = may_repeat_devices(request),
               takes_first = request->group->resource->from_dra;
    int32_t *amounts = available->devices;
    bool taken[SW_MAX_DEVICES] = {0};

    for (int64_t left = request->count; left > 0; left--) {
        size_t chosen = SIZE_MAX;

        for (size_t i = first; i < end && !(takes_first && chosen != SIZE_MAX); i++) {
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
