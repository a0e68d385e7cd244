#include "shared/engine/placement/assess.h"

#include "shared/model/selection.h"
#include "shared/policy/verdict.h"

/* Running out of memory outweighs an Xid or a violation, and those outweigh any overload. */
#define COST_OF_OVERFLOW 200000.0
#define COST_PER_GPU_OF_OVERFLOW 50000.0
#define COST_OF_XID 100000.0
#define COST_OF_VIOLATION 100000.0
#define COST_OF_OVERLOAD 10000.0
#define COST_PER_POINT_OF_OVERLOAD 800.0

/* A device that may be too small outweighs packing, and costs less than a certain overload. */
#define COST_OF_SMALL_DEVICE 8000.0
#define COST_PER_GPU_THAT_IT_LACKS 2000.0

/* The scheduler offers only nodes that it knows to have room, so our count may be behind. */
#define COST_OF_SEEMING_FULL 8000.0

/* The scheduler weighs these too. We count them so that our best node is the one that it picks. */
#define COST_OF_NO_PREFERENCE 1000.0
#define COST_OF_SOFT_TAINT 2000.0

/* A GPU without telemetry counts as this much busier than its pods suggest. On a node with several
 * GPUs, so does each pod on it, because a wrong guess at the pods' GPUs hurts more on a fuller one.
 */
#define UNCERTAINTY_POINTS 25.0

/* A heavy pod leaves little to share, so it is better off with a GPU of its own. */
#define COST_OF_HEAVY_SHARING 500.0

#define COST_OF_UNSUITED_ADVICE 25.0
#define COST_PER_FREE_GPU 5.0

const char *const sw_cost_term_names[SW_COST_COUNT] = {
    "memory",     "xid",      "rule",          "size",   "overload", "full",
    "preference", "crowding", "fragmentation", "advice", "packing"};

struct sw_score_context sw_score_context_of(const struct sw_cluster_state *cluster,
                                            const struct sw_placement *placement,
                                            const struct sw_map *assumed, const struct sw_pod *pod,
                                            int64_t now)
{
    struct sw_score_context context = {
        .cluster = cluster, .placement = placement, .assumed = assumed, .pod = pod};

    if (sw_pod_requests_gpu(pod)) {
        context.input = sw_policy_input_uncapped(cluster, pod, SW_STAGE_PLACEMENT, now);
        context.estimate = sw_estimate_usage(
            sw_find_workload_profile(placement ? placement->usage : NULL, pod), pod);
    }
    return context;
}

static enum sw_intensity intensity_of(const struct sw_score_context *context)
{
    return sw_intensity_of_load(&context->cluster->settings->engine, context->estimate.load);
}

/* The heaviest pods that a node's recommendation is meant for. */
static enum sw_intensity intensity_advised(const struct sw_recommendation *advice)
{
    if (advice->mode == SW_SLICING_NONE)
        return SW_INTENSITY_HIGH;
    return advice->slices_per_gpu <= 3 ? SW_INTENSITY_MEDIUM : SW_INTENSITY_LOW;
}

/* An empty node's advice follows from no workload, so it counts neither for a pod nor against it.
 */
static double advice_cost(const struct sw_score_context *context, const struct sw_node_advice *node)
{
    if (context->estimate.load_from == SW_FROM_DEFAULT)
        return 0;
    if (!node || node->profile->workloads_with_data == 0 ||
        node->recommendation.mode == SW_SLICING_NO_ADVICE)
        return COST_OF_UNSUITED_ADVICE / 2;
    return intensity_advised(&node->recommendation) == intensity_of(context)
               ? 0
               : COST_OF_UNSUITED_ADVICE;
}

static double preference_cost(const struct sw_pod *pod, const struct sw_node_info *node)
{
    double cost = COST_OF_NO_PREFERENCE * (1 - sw_pod_preference(pod, node));

    SW_EACH (taint, node->object->temporary_taints)
        cost += sw_pod_tolerates(pod, taint) ? 0 : COST_OF_SOFT_TAINT;
    return cost;
}

/* How much of a GPU would be in use where the pod runs. A device of its own counts in full. */
static double crowding_cost(const struct sw_score_context *context,
                            const struct sw_gpu_request *request,
                            const struct sw_forecast *forecast)
{
    if (!sw_allocation_shares(&request->allocation))
        return (double)request->each * (double)SW_MIN(request->count, SW_MAX_DEVICES);

    double load =
        forecast->load + UNCERTAINTY_POINTS * (!forecast->measured + forecast->guessed_neighbours);
    return load / 100 * request->group->size +
           (intensity_of(context) == SW_INTENSITY_HIGH ? COST_OF_HEAVY_SHARING : 0);
}

/* The name of a whole GPU also stands for a slice under MIG's single strategy, and for a fixed
 * share under MPS. One process cannot combine several of those, and one is enough only for a pod
 * whose memory is known. The term for memory then says whether it fits. */
static double size_cost(const struct sw_score_context *context,
                        const struct sw_gpu_request *request)
{
    const struct sw_gpu_resource *resource = request->group->resource;
    bool is_part_of_gpu = sw_is_set(resource->mig_profile) || resource->sharing == SW_SHARING_MPS;
    double lacking = 1 - (double)request->each / SW_WHOLE_GPU;

    if (!is_part_of_gpu || !sw_streq(resource->name, SW_GPU) ||
        (request->count == 1 && (lacking <= 0 || context->estimate.memory_is_known)))
        return 0;
    return (COST_OF_SMALL_DEVICE + COST_PER_GPU_THAT_IT_LACKS * lacking) *
           (double)SW_MIN(request->count, SW_MAX_DEVICES);
}

/* Points past 100 count a tenth. So overload stays below the other risks, and a pod that is too
 * much for every GPU still gets the one with the least load. */
static double overload_points(double added)
{
    return added <= 100 ? added : 100 + (added - 100) / 10;
}

/* Only these terms read what is running on the devices. */
static void assess_load(const struct sw_score_context *context, const struct sw_node_load *load,
                        const struct sw_gpu_request *request, struct sw_assessment *assessment)
{
    const struct sw_forecast forecast = sw_forecast_of(load, request, &context->estimate);
    double *terms = assessment->terms;

    assessment->forecast = forecast;
    terms[SW_COST_MEMORY] =
        fmax(terms[SW_COST_MEMORY], COST_OF_OVERFLOW * forecast.overflow_chance +
                                        COST_PER_GPU_OF_OVERFLOW * fmin(forecast.overflow, 2));
    terms[SW_COST_OVERLOAD] =
        fmax(terms[SW_COST_OVERLOAD],
             COST_OF_OVERLOAD * forecast.overload_chance +
                 COST_PER_POINT_OF_OVERLOAD * overload_points(forecast.added_overload));
    terms[SW_COST_CROWDING] += crowding_cost(context, request, &forecast);
}

static void assess_request(const struct sw_score_context *context, const struct sw_node_load *load,
                           const struct sw_gpu_request *request, struct sw_assessment *assessment)
{
    double *terms = assessment->terms;

    assess_load(context, load, request, assessment);
    terms[SW_COST_SIZE] += size_cost(context, request);
    if (sw_allocation_shares(&request->allocation) &&
        sw_violates_any_rule(&context->input, load->capacity.node))
        terms[SW_COST_RULE] = COST_OF_VIOLATION;
}

/* The load that was worked out ahead still holds while the node and its GPU pods are the same. */
static struct sw_node_load current_load(const struct sw_score_context *context,
                                        const struct sw_node_info *node,
                                        const struct sw_node_placement *known,
                                        struct sw_arena *arena)
{
    const struct sw_occupancy *occupancy = sw_cluster_occupancy(context->cluster, node->meta.name);
    const sw_pod_list *assumed =
        context->assumed ? sw_map_get(context->assumed, node->meta.name) : NULL;

    if (assumed || !known || known->gpu_pods != (occupancy ? occupancy->gpu_pods : 0) ||
        !sw_nodes_are_equivalent(node, known->load.capacity.node)) {
        struct sw_node_load load =
            sw_node_load_of(context->cluster, context->placement ? context->placement->usage : NULL,
                            node, assumed, arena);

        if (known && context->running && sw_streq(context->running->node_name, node->meta.name))
            sw_node_load_take_out(&load, &known->load, context->running, &context->estimate);
        return load;
    }

    struct sw_node_load load = known->load;
    load.capacity.node = node; /* Equivalent nodes list their devices in the same order. */
    sw_capacity_set_occupancy(&load.capacity, occupancy);
    return load;
}

static double fragmentation_growth(const struct sw_node_placement *known,
                                   const struct sw_node_capacity *capacity,
                                   const struct sw_free_resources *after)
{
    if (!known || !sw_nodes_are_equivalent(capacity->node, known->load.capacity.node))
        return 0;

    const struct sw_free_resources *then = &known->load.capacity.free, *now = &capacity->free;
    bool is_unchanged = now->devices == then->devices && now->cpu_milli == then->cpu_milli &&
                        now->memory_bytes == then->memory_bytes;
    double before =
        is_unchanged ? known->fragmentation : sw_fragmentation(known->eligible, capacity, now);
    return sw_fragmentation(known->eligible, capacity, after) - before;
}

/* The cost of the GPUs and the CPU that would be left, with the CPU counted as the GPUs that it
 * usually serves. */
static double packing_cost(const struct sw_score_context *context,
                           const struct sw_node_capacity *capacity,
                           const struct sw_free_resources *after)
{
    double cpu_per_gpu = context->placement ? context->placement->cpu_milli_per_gpu : 0;
    double gpus = (double)sw_available_sum(after, 0, capacity->device_count) / SW_WHOLE_GPU;
    double served = gpus;

    if (cpu_per_gpu > 0 && after->cpu_milli != INT64_MAX)
        served = fmin((double)after->cpu_milli / cpu_per_gpu, 2 * (double)capacity->device_count);
    return COST_PER_FREE_GPU * (gpus + served) / 2;
}

static bool assess(const struct sw_score_context *context, const struct sw_node_placement *known,
                   const struct sw_node_load *load, struct sw_assessment *assessment)
{
    const struct sw_pod *pod = context->pod;
    const struct sw_node_capacity *capacity = &load->capacity;
    const struct sw_node_info *node = capacity->node;
    int32_t devices[SW_MAX_DEVICES];
    struct sw_free_resources after = {capacity->free.cpu_milli, capacity->free.memory_bytes,
                                      devices};
    double *terms = assessment->terms;

    *assessment = (struct sw_assessment){.can_go = known && known->can_go};
    memcpy(devices, capacity->free.devices, capacity->device_count * sizeof *devices);
    sw_available_take_cpu_and_memory(&after, pod);
    /* This goes backwards, so that the forecast that is left is that of the first request. */
    for (size_t i = sw_allocation_count(pod); i-- > 0;) {
        const struct sw_gpu_request request = sw_gpu_request_of(capacity, pod, i);

        if (!sw_request_has_devices(&request))
            return false;
        assess_request(context, load, &request, assessment);
        sw_available_take_devices(&after, &request);
    }
    if (sw_pod_requests_gpu(pod)) {
        terms[SW_COST_XID] = known && known->advice->profile->recent_xid > 0 ? COST_OF_XID : 0;
        terms[SW_COST_PREFERENCE] = preference_cost(pod, node);
        terms[SW_COST_ADVICE] = advice_cost(context, known ? known->advice : NULL);
    }
    terms[SW_COST_FULL] = sw_capacity_holds(capacity, pod) ? 0 : COST_OF_SEEMING_FULL;
    terms[SW_COST_FRAGMENTATION] = fragmentation_growth(known, capacity, &after);
    terms[SW_COST_PACKING] = packing_cost(context, capacity, &after);
    return true;
}

bool sw_assess(const struct sw_score_context *context, const struct sw_node_info *node,
               struct sw_assessment *assessment)
{
    if (!node || node->resources.count == 0)
        return false;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_node_placement *known =
        sw_find_node_placement(context->placement, node->meta.name);
    const struct sw_node_load load = current_load(context, node, known, &scratch);

    return assess(context, known, &load, assessment);
}

struct sw_alike_assessment {
    struct sw_assessment assessment;
    const struct sw_node_capacity *capacity; /* the first node's */
    SW_LIST(struct sw_gpu_request) requests; /* in its terms; filled in for the second node */
};

static void assess_load_again(const struct sw_score_context *context,
                              const struct sw_node_placement *known,
                              struct sw_alike_assessment *alike, struct sw_arena *arena)
{
    const struct sw_node_load load = {*alike->capacity, .devices = known->load.devices};
    double *terms = alike->assessment.terms;

    if (alike->requests.count == 0)
        for (size_t i = sw_allocation_count(context->pod); i-- > 0;)
            *SW_PUSH(arena, alike->requests) = sw_gpu_request_of(alike->capacity, context->pod, i);
    terms[SW_COST_MEMORY] = terms[SW_COST_OVERLOAD] = terms[SW_COST_CROWDING] = 0;
    SW_EACH (request, alike->requests)
        assess_load(context, &load, request, &alike->assessment);
    alike->assessment.can_go = known->can_go;
}

const struct sw_assessment *sw_assess_unchanged(const struct sw_score_context *context,
                                                const struct sw_node_placement *known,
                                                struct sw_alike_assessment **alike,
                                                struct sw_arena *arena)
{
    if (*alike) {
        assess_load_again(context, known, *alike, arena);
        return &(*alike)->assessment;
    }

    struct sw_alike_assessment first = {.capacity = &known->load.capacity};
    if (!assess(context, known, &known->load, &first.assessment))
        return NULL;
    *alike = sw_arena_copy(arena, &first, 1, sizeof first);
    return &(*alike)->assessment;
}
