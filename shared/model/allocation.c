#include "shared/model/allocation.h"

#include <math.h>

#include "shared/model/pod_claims.h"

const struct sw_fraction *sw_pod_fraction(const struct sw_pod *pod, const struct sw_node_info *node)
{
    int64_t gpu_mib = node && node->hardware.hami ? node->hardware.gpu_mib : 0;

    SW_EACH (fraction, pod->gpu->fractions) {
        double share = sw_fraction_share(fraction->key, fraction->amount, gpu_mib);

        if (share != 0 && share != 1)
            return fraction;
    }
    return NULL;
}

/* A pod may limit both its memory and its compute. Other pods get only what the larger leaves. */
static double largest_fraction(const struct sw_pod *pod, const struct sw_node_info *node)
{
    double largest = 0;

    SW_EACH (fraction, pod->gpu->fractions) {
        double share =
            sw_fraction_share(fraction->key, fraction->amount, node ? node->hardware.gpu_mib : 0);

        if (isnan(share))
            return NAN;
        largest = fmax(largest, share);
    }
    return largest > 0 ? largest : 1;
}

/* A fraction that an annotation asks for names no resource, and counts as one. */
static size_t resource_count(const struct sw_gpu_spec *gpu)
{
    return gpu->demand.count > 0 ? gpu->demand.count : gpu->fractions.count > 0;
}

size_t sw_allocation_count(const struct sw_pod *pod)
{
    return pod->gpu ? resource_count(pod->gpu) + pod->gpu->claimed.count : 0;
}

static bool has_replicas(const struct sw_gpu_resource *resource)
{
    return resource && sw_is_surely_shared(resource->sharing);
}

static void set_device(struct sw_allocation *allocation, const struct sw_node_info *node,
                       const struct sw_node_device *device, const sw_amounts *named)
{
    if (!device)
        return;

    const struct sw_dra_device *published = device->published;
    int64_t replicas = device->resource->replicas;
    double part = sw_device_part_taken(published, named);

    if (published->is_dynamic)
        part *= sw_mig_profile_share(node->hardware.model, published->mig_profile);
    allocation->device = device;
    allocation->resource = device->resource;
    allocation->fraction = part * (double)(replicas > 0 ? replicas : SW_UNLIMITED_SHARES);
    if (part == 0)
        allocation->fraction = 1;
}

/* Takes the devices from the claim's results. Returns false if it has none for the request. */
static bool read_results(struct sw_allocation *allocation, const struct sw_pod *pod,
                         const struct sw_node_info *node, const struct sw_claim_use *use)
{
    int64_t units = 0;

    for (size_t i = 0; use->claim && i < use->claim->results.count; i++) {
        const struct sw_claim_result *result = &use->claim->results.items[i];

        if (!sw_allocation_covers(allocation, result) || units++ > 0)
            continue;
        allocation->query = sw_query_of(pod, result->option);
        set_device(allocation, node, node ? sw_dra_device_of(&node->dra, result) : NULL,
                   &result->consumed);
    }
    if (units > 0) {
        allocation->units = units;
        allocation->allocated = use;
    }
    return units > 0;
}

/* A waiting pod's claim may be allocated again, so only a placed pod is taken to hold its devices.
 */
static struct sw_allocation claimed_allocation(const struct sw_pod *pod,
                                               const struct sw_node_info *node,
                                               const struct sw_claimed_gpus *claimed)
{
    struct sw_allocation held = {.fraction = 1, .request = claimed->request}, wanted = held;
    if (sw_is_set(pod->node_name) && read_results(&held, pod, node, claimed->use))
        return held;

    const struct sw_request_option *option =
        node ? sw_first_possible_option(pod, claimed, &node->dra) : NULL;
    if (!option) {
        wanted.units = SW_MAX(claimed->request->options.items[0].count, 1);
        wanted.units = SW_MAX(wanted.units, claimed->use->count);
        return wanted;
    }

    const struct sw_device_matches matches = sw_claimed_matches(pod, claimed, option, &node->dra);
    wanted.units = matches.wanted;
    wanted.query = sw_query_of(pod, option);
    set_device(&wanted, node, matches.first, &option->capacities);
    return wanted;
}

static struct sw_allocation extended_allocation(const struct sw_pod *pod,
                                                const struct sw_node_info *node,
                                                const struct sw_claim *class, int64_t count)
{
    const struct sw_device_query query = {class->requests.items[0].options.items, class};
    struct sw_allocation allocation = {.units = count, .fraction = 1, .query = query};

    SW_EACH (use, pod->gpu->claims)
        if (use->is_extended && sw_is_set(pod->node_name) && pod->gpu->demand.count == 1 &&
            read_results(&allocation, pod, node, use))
            return allocation;
    set_device(&allocation, node, sw_dra_matches(&node->dra, query).first,
               &query.option->capacities);
    return allocation;
}

struct sw_allocation sw_allocation_of(const struct sw_pod *pod, const struct sw_node_info *node,
                                      size_t index)
{
    const struct sw_gpu_spec *gpu = pod->gpu;
    if (index >= resource_count(gpu))
        return claimed_allocation(pod, node, &gpu->claimed.items[index - resource_count(gpu)]);

    const struct sw_amount demand = gpu->demand.count > 0
                                        ? gpu->demand.items[index]
                                        : (struct sw_amount){SW_GPU, gpu->fraction_gpus};
    const struct sw_gpu_resource *resource = node ? sw_node_resource(node, demand.resource) : NULL;
    if (resource && resource->class)
        return extended_allocation(pod, node, resource->class, demand.count);

    /* The device plugin hands out a GPU replica whole, whatever fraction the pod states. */
    return (struct sw_allocation){resource, demand.count,
                                  .fraction =
                                      has_replicas(resource) ? 1 : largest_fraction(pod, node)};
}

bool sw_allocation_shares(const struct sw_allocation *allocation)
{
    if (allocation->device)
        return sw_node_device_is_shared_by(allocation->device,
                                           &allocation->query.option->capacities);
    return has_replicas(allocation->resource);
}

/* It is NaN where the driver sets no limit on a device's claims, and the claim names no amount. */
static double physical_gpus(const struct sw_node_info *node, const struct sw_allocation *part)
{
    double gpus = (double)part->units * sw_resource_gpu_share(node, part->resource);

    if (!part->device)
        return gpus;
    if (part->resource->replicas > 0)
        return gpus * part->fraction;
    return part->fraction == 1 ? NAN : gpus * part->fraction / SW_UNLIMITED_SHARES;
}

struct sw_allocation_total sw_allocation_total(const struct sw_pod *pod,
                                               const struct sw_node_info *node)
{
    struct sw_allocation_total total = {.mig_profile = ""};

    for (size_t i = 0; i < sw_allocation_count(pod); i++) {
        const struct sw_allocation part = sw_allocation_of(pod, node, i);

        /* Some fractional schedulers count their resource in memory, so its units are not GPUs. */
        if (!has_replicas(part.resource) && sw_pod_fraction(pod, node)) {
            int64_t gpus = pod->gpu->fraction_gpus;

            return (struct sw_allocation_total){.units = gpus,
                                                .physical_gpus = (double)gpus * part.fraction,
                                                .mig_profile = "",
                                                .shares = true};
        }
        total.units = SW_MIN(total.units + part.units, INT32_MAX);
        total.shares |= sw_allocation_shares(&part);
        if (part.resource) {
            total.physical_gpus += physical_gpus(node, &part);
            total.mig_profile =
                part.device ? part.device->published->mig_profile : part.resource->mig_profile;
        } else {
            total.physical_gpus = NAN;
        }
    }
    return total;
}
