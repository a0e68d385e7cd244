#include "shared/engine/usage/node_load.h"

#include "shared/engine/usage/location.h"

/* After this long, a pod's use shows in its device's recent figures. */
#define SETTLED_SECONDS (2 * SW_STEP_SECONDS)

/* A device's measurement, and how much of it the pods assigned so far are expected to use. */
struct measurement {
    const struct sw_recent_use *use; /* NULL without fresh telemetry */
    double explained_load, explained_mib;
};

struct builder {
    const struct sw_cluster_state *cluster;
    const struct sw_usage *usage;
    struct sw_arena *scratch;
    struct sw_node_load result;
    struct measurement measurements[SW_MAX_DEVICES];
};

/* Pods are assigned in this order, so that guesses fill only the gaps that facts leave. */
enum pass {
    PASS_NAMED,   /* the exporter names the pod on a device */
    PASS_MATCHED, /* the measurements suggest one */
    PASS_SETTLED, /* the pod is in some device's measurement */
    PASS_NEW,
};

static double load_on(const struct sw_node_load *node, const struct sw_device_group *group,
                      const struct sw_usage_estimate *estimate)
{
    return sw_estimated_load_on(estimate, node->capacity.node) * SW_WHOLE_GPU / group->size;
}

static int32_t amount_held(const struct sw_gpu_request *request)
{
    return request->allocation.device ? request->each : request->group->unit;
}

static double memory_on(const struct sw_gpu_request *request, const struct sw_device_load *device,
                        const struct sw_usage_estimate *estimate)
{
    return isnan(estimate->memory_mib)
               ? device->total_mib * amount_held(request) / request->group->size
               : estimate->memory_mib;
}

/* A DRA device names its GPU. The device plugin's are told apart only by the order of the series.
 */
static size_t device_measured_by(const struct builder *builder, const struct sw_device_group *group,
                                 const struct sw_recent_use *use)
{
    const struct sw_node_capacity *capacity = &builder->result.capacity;

    if (!sw_streq(use->mig_profile, group->resource->mig_profile))
        return SW_ANY_DEVICE;
    SW_EACH (device, capacity->node->dra.devices) {
        size_t index = sw_capacity_device(capacity, device);

        if (device->resource == group->resource && index != SW_ANY_DEVICE &&
            !builder->measurements[index].use && sw_device_id_is_of(use->device, device->published))
            return index;
    }
    for (size_t i = group->first; !group->resource->from_dra && i < group->first + group->count;
         i++)
        if (!builder->measurements[i].use)
            return i;
    return SW_ANY_DEVICE;
}

static void add_measurements(struct builder *builder, const struct sw_node_profile *profile)
{
    const struct sw_node_capacity *capacity = &builder->result.capacity;

    SW_EACH (group, capacity->groups) {
        const char *mig_profile = group->resource->mig_profile;

        for (size_t i = group->first; i < group->first + group->count; i++)
            builder->result.devices[i].total_mib = sw_node_device_mib(capacity->node, mig_profile);
        if (!profile || profile->telemetry != SW_TELEMETRY_FRESH)
            continue;
        SW_EACH (use, profile->recent) {
            size_t index = device_measured_by(builder, group, use);
            if (index == SW_ANY_DEVICE)
                continue;
            struct sw_device_load *device = &builder->result.devices[index];

            device->measured = true;
            device->load = use->load;
            device->memory_mib = isnan(use->memory_mib) ? 0 : use->memory_mib;
            device->total_mib = isnan(use->total_mib) ? device->total_mib : use->total_mib;
            builder->measurements[index].use = use;
        }
    }
}

static bool is_settled(const struct builder *builder, const struct sw_pod *pod)
{
    return sw_is_set(pod->node_name) && builder->usage &&
           pod->started <= builder->usage->now - SETTLED_SECONDS;
}

/* Returns the pass for the pod, and sets `device` if the telemetry tells it. */
static enum pass find_device(const struct builder *builder, const struct sw_device_group *group,
                             const struct sw_pod *pod, size_t *device)
{
    for (size_t i = group->first; sw_is_set(pod->node_name) && i < group->first + group->count;
         i++) {
        const struct sw_recent_use *use = builder->measurements[i].use;
        bool is_named = use && sw_texts_contain(&use->pods, pod->meta.key);

        if (is_named || (use && sw_texts_contain(&use->likely_pods, pod->meta.key))) {
            *device = i;
            return is_named ? PASS_NAMED : PASS_MATCHED;
        }
    }
    return is_settled(builder, pod) ? PASS_SETTLED : PASS_NEW;
}

/* The device plugin hands out a device with the fewest replicas in use. Among those, the likeliest
 * is the one with the most measured use that no pod explains yet. */
static size_t likeliest_device(const struct builder *builder, const struct sw_device_group *group)
{
    const int32_t *free = builder->result.capacity.free.devices;
    size_t best = group->first;
    double most = -INFINITY;

    for (size_t i = group->first; i < group->first + group->count; i++) {
        const struct sw_device_load *device = &builder->result.devices[i];
        const struct measurement *measurement = &builder->measurements[i];
        double unexplained = device->load - measurement->explained_load +
                             (device->memory_mib - measurement->explained_mib) / SW_MIB_PER_GIB;

        if (free[i] > free[best] || (free[i] == free[best] && unexplained > most)) {
            best = i;
            most = unexplained;
        }
    }
    return best;
}

/* A pod that no measurement includes yet adds its estimate to the device. For any other, the
 * measurement shows what it uses now and the estimate what it may come to, so the larger counts. */
static void add_estimate(struct builder *builder, const struct sw_assignment *assignment,
                         const struct sw_gpu_request *request, enum pass pass)
{
    const struct sw_pod *pod = assignment->pod;
    const struct sw_usage_estimate estimate =
        sw_estimate_usage(sw_find_workload_profile(builder->usage, pod), pod);
    struct sw_device_load *device = &builder->result.devices[assignment->device];
    struct measurement *measurement = &builder->measurements[assignment->device];
    double load = fmin(100, load_on(&builder->result, assignment->group, &estimate));
    double memory_mib = fmax(0, memory_on(request, device, &estimate));

    if (pass == PASS_NEW || !device->measured) {
        device->load += load;
        device->memory_mib += memory_mib;
        return;
    }
    /* The measurement is better than our default, unless the pod may still be loading its model. */
    if (estimate.load_from != SW_FROM_DEFAULT || !is_settled(builder, pod)) {
        measurement->explained_load += load;
        device->load = fmax(device->load, measurement->explained_load);
    }
    if (estimate.memory_from != SW_FROM_DEFAULT || !is_settled(builder, pod)) {
        measurement->explained_mib += memory_mib;
        device->memory_mib = fmax(device->memory_mib, measurement->explained_mib);
    } else if (isnan(measurement->use->memory_mib)) {
        device->memory_mib += memory_mib;
    }
}

static void assign_replicas(struct builder *builder, const struct sw_pod *pod,
                            struct sw_gpu_request request, enum pass pass)
{
    size_t device = SW_ANY_DEVICE;
    if (pass != find_device(builder, request.group, pod, &device))
        return;
    if (device == SW_ANY_DEVICE ||
        (pass == PASS_MATCHED && builder->result.capacity.free.devices[device] < request.each))
        device = likeliest_device(builder, request.group);

    struct sw_assignment *assignment = SW_PUSH(builder->scratch, builder->result.assignments);
    *assignment = (struct sw_assignment){pod, request.group, device,
                                         pass == PASS_NAMED || request.group->count == 1};
    sw_capacity_take_request(&builder->result.capacity, request, assignment->device);
    add_estimate(builder, assignment, &request, pass);
}

/* A claim's devices are known, or follow from the order in which the scheduler tries them. Placed
 * pods go first, so that the others take only what those leave. */
static void assign_claim(struct builder *builder, const struct sw_pod *pod,
                         const struct sw_gpu_request *request, enum pass pass)
{
    struct sw_node_capacity *capacity = &builder->result.capacity;
    bool is_allocated = request->allocation.allocated != NULL;
    if (pass != (is_allocated ? PASS_NAMED : PASS_NEW))
        return;

    const struct sw_node_device *device =
        is_allocated ? request->allocation.device : sw_capacity_next_device(capacity, request);
    size_t index = device ? sw_capacity_device(capacity, device) : SW_ANY_DEVICE;

    sw_capacity_take_request(capacity, *request, SW_ANY_DEVICE);
    if (index == SW_ANY_DEVICE ||
        !(sw_allocation_shares(&request->allocation) ||
          sw_claim_has_other_pods(builder->cluster, pod, request->allocation.allocated)))
        return;

    struct sw_assignment *assignment = SW_PUSH(builder->scratch, builder->result.assignments);
    *assignment = (struct sw_assignment){pod, request->group, index, is_allocated};
    add_estimate(builder, assignment, request, is_settled(builder, pod) ? PASS_SETTLED : PASS_NEW);
}

static void assign(struct builder *builder, const struct sw_pod *pod, enum pass pass)
{
    struct sw_node_capacity *capacity = &builder->result.capacity;

    for (size_t i = 0; i < sw_allocation_count(pod); i++) {
        const struct sw_gpu_request request =
            sw_held_request_of(capacity, builder->cluster, pod, i);

        if (request.allocation.device)
            assign_claim(builder, pod, &request, pass);
        else if (sw_request_has_devices(&request) && sw_group_has_replicas(request.group))
            assign_replicas(builder, pod, request, pass);
        else if (pass == PASS_NEW)
            sw_capacity_take_request(capacity, request, SW_ANY_DEVICE);
    }
}

struct sw_node_load sw_node_load_of(const struct sw_cluster_state *cluster,
                                    const struct sw_usage *usage, const struct sw_node_info *node,
                                    const sw_pod_list *assumed, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct builder builder = {.cluster = cluster,
                              .usage = usage,
                              .scratch = &scratch,
                              .result.capacity = sw_capacity_empty(node, arena)};
    struct sw_node_capacity *capacity = &builder.result.capacity;
    sw_pod_list pods = sw_cluster_pods_on(cluster, node->meta.name, &scratch);

    builder.result.devices = SW_NEW(arena, struct sw_device_load, capacity->device_count);
    add_measurements(&builder, sw_find_node_profile(usage, node->meta.name));
    sw_capacity_set_occupancy(capacity, sw_cluster_occupancy(cluster, node->meta.name));
    for (size_t i = 0; assumed && i < assumed->count; i++) {
        *SW_PUSH(&scratch, pods) = assumed->items[i];
        sw_available_take_cpu_and_memory(&capacity->free, assumed->items[i]);
    }
    for (enum pass pass = PASS_NAMED; pass <= PASS_NEW; pass++)
        SW_EACH (pod, pods)
            assign(&builder, *pod, pass);
    SW_MOVE(arena, builder.result.assignments);
    return builder.result;
}

void sw_node_load_take_out(struct sw_node_load *load, const struct sw_node_load *with,
                           const struct sw_pod *pod, const struct sw_usage_estimate *estimate)
{
    SW_EACH (assignment, with->assignments) {
        if (assignment->pod != pod || !with->devices[assignment->device].measured)
            continue;

        const struct sw_device_group *group = assignment->group;
        struct sw_device_load *device = &load->devices[assignment->device];
        int32_t *free = load->capacity.free.devices;

        memcpy(&load->devices[group->first], &with->devices[group->first],
               group->count * sizeof *device);
        if (!group->resource->from_dra) {
            /* Without the pod, the guesses at the other pods' devices may have differed. */
            memcpy(&free[group->first], &with->capacity.free.devices[group->first],
                   group->count * sizeof *free);
            free[assignment->device] += group->unit;
        }
        for (size_t i = 0; i < sw_allocation_count(pod); i++) {
            const struct sw_gpu_request request = sw_gpu_request_of(&with->capacity, pod, i);

            if (request.group != group)
                continue;
            device->load = fmax(0, device->load - load_on(with, group, estimate));
            device->memory_mib =
                fmax(0, device->memory_mib - memory_on(&request, device, estimate));
            break;
        }
    }
}

/* Only time-sliced pods compete for a device. MPS holds each replica to its share. */
static bool is_contended(const struct sw_gpu_request *request)
{
    if (request->allocation.device)
        return sw_allocation_shares(&request->allocation);
    return request->group->resource->sharing == SW_SHARING_TIME_SLICING;
}

/* The load that the pod would put on what it is given, in per cent of that. */
static double own_load(const struct sw_node_load *node, const struct sw_gpu_request *request,
                       const struct sw_usage_estimate *estimate)
{
    double load = load_on(node, request->group, estimate);
    if (is_contended(request))
        return load;

    load *= (double)request->group->size / amount_held(request);
    /* Without a hint or a history, nothing suggests that it needs more than it asked for. */
    return estimate->load_from == SW_FROM_DEFAULT ? SW_MIN(load, 100) : load;
}

/* Adds to `sum` what the pod would meet on one device, where it brings `load` itself. */
static void add_outcome(struct sw_forecast *sum, const struct sw_gpu_request *request,
                        const struct sw_device_load *device,
                        const struct sw_usage_estimate *estimate, double load)
{
    double memory_mib = memory_on(request, device, estimate);
    double before = 0, total_mib = device->total_mib;

    if (is_contended(request)) {
        before = device->load;
        memory_mib += device->memory_mib;
    } else {
        total_mib *= (double)amount_held(request) / request->group->size;
    }
    sum->load += before + load;
    sum->memory_mib += memory_mib;
    sum->total_mib += total_mib;
    if (memory_mib > total_mib + 1) {
        sum->overflow_chance++;
        sum->overflow += memory_mib / total_mib - 1;
    }
    sum->overload_chance += before + load > 100;

    double by_sharing = before + SW_MIN(load, 100) - SW_MAX(before, 100);
    double alone = load > 100 ? SW_MIN(load - 100, 100) : 0;
    sum->added_overload += (by_sharing > 0 ? by_sharing : 0) + alone;
    sum->measured &= device->measured;
}

struct sw_forecast sw_forecast_of(const struct sw_node_load *load,
                                  const struct sw_gpu_request *request,
                                  const struct sw_usage_estimate *estimate)
{
    const struct sw_device_group *group = request->group;
    const int32_t *free = load->capacity.free.devices;
    size_t choices = is_contended(request) ? group->count : 1, first = group->first;
    struct sw_forecast sum = {.measured = true};
    const double own = own_load(load, request, estimate);
    int32_t most_free = 0;
    double devices = 0;

    /* The scheduler gives a claim the first device that holds it. */
    const struct sw_node_device *next =
        request->allocation.device ? sw_capacity_next_device(&load->capacity, request) : NULL;
    if (next) {
        first = sw_capacity_device(&load->capacity, next);
        choices = 1;
    }

    for (size_t i = first; i < first + choices; i++)
        most_free = SW_MAX(most_free, free[i]);
    for (size_t i = first; i < first + choices; i++) {
        if (free[i] == most_free) {
            add_outcome(&sum, request, &load->devices[i], estimate, own);
            devices++;
        }
    }
    return (struct sw_forecast){
        .load = sum.load / devices,
        .memory_mib = sum.memory_mib / devices,
        .total_mib = sum.total_mib / devices,
        .overflow_chance = sum.overflow_chance / devices,
        .overflow = sum.overflow / devices,
        .overload_chance = sum.overload_chance / devices,
        .added_overload = sum.added_overload / devices,
        .guessed_neighbours = choices > 1 ? (group->size - most_free) / group->unit : 0,
        .measured = sum.measured,
    };
}
