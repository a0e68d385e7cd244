#include "shared/model/allocation.h"

#include <math.h>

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

size_t sw_allocation_count(const struct sw_pod *pod)
{
    if (!sw_pod_requests_gpu(pod))
        return 0;
    return SW_MAX(pod->gpu->demand.count, 1);
}

static bool has_replicas(const struct sw_gpu_resource *resource)
{
    return resource && sw_is_surely_shared(resource->sharing);
}

struct sw_allocation sw_allocation_of(const struct sw_pod *pod, const struct sw_node_info *node,
                                      size_t index)
{
    /* A fraction that an annotation asks for names no resource. */
    const struct sw_amount demand = pod->gpu->demand.count > 0
                                        ? pod->gpu->demand.items[index]
                                        : (struct sw_amount){SW_GPU, pod->gpu->fraction_gpus};
    const struct sw_gpu_resource *resource = node ? sw_node_resource(node, demand.resource) : NULL;

    /* The device plugin hands out a GPU replica whole, whatever fraction the pod states. */
    return (struct sw_allocation){resource, demand.count,
                                  has_replicas(resource) ? 1 : largest_fraction(pod, node)};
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
        total.shares |= has_replicas(part.resource);
        if (part.resource) {
            total.physical_gpus += (double)part.units * sw_resource_gpu_share(node, part.resource);
            total.mig_profile = part.resource->mig_profile;
        } else {
            total.physical_gpus = NAN;
        }
    }
    return total;
}
