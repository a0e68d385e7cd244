#include "shared/engine/score.h"

/* Utilisation leads, because many servers allocate nearly all memory whatever they do. */
#define UTILIZATION_WEIGHT 0.7

/* A node without data is not an idle node. */
#define LEAST_ASSUMED_LOAD 0.5

/* The part of the offer that would be handed out with the pod there. */
static double allocated_with(const struct sw_cluster *cluster, const struct sw_host *host,
                             const struct sw_offer *offer, int64_t count)
{
    const struct sw_pod *other;
    double taken = (double)count;

    SW_TABLE_MATCHES (other, cluster->placed_pods, host->meta.name)
        taken += (double)sw_amounts_get(&other->gpu->demand, offer->resource);
    return fmin(1, taken / (double)offer->count);
}

/* From 0 to 1; NaN without fresh telemetry. */
static double measured_load(const struct sw_advice *advice, const struct sw_host *host,
                            const struct sw_offer *offer)
{
    const struct sw_node_advice *node = advice ? sw_advice_node(advice, host->meta.name) : NULL;

    if (!node)
        return NAN;
    SW_EACH (load, node->recent) {
        double memory = isnan(load->memory_used) ? load->utilization : fmin(100, load->memory_used);

        if (sw_equal(load->resource, offer->resource))
            return (UTILIZATION_WEIGHT * load->utilization + (1 - UTILIZATION_WEIGHT) * memory) /
                   100;
    }
    return NAN;
}

static double suitability(const struct sw_cluster *cluster, const struct sw_advice *advice,
                          const struct sw_host *host, const struct sw_amount *demand)
{
    const struct sw_offer *offer = sw_host_offer(host, demand->resource);
    if (!offer)
        return 0;

    /* Neighbours cannot slow a pod with its own device, so pack, and keep room for large jobs. */
    double allocated = allocated_with(cluster, host, offer, demand->count);
    if (offer->sharing <= SW_SHARING_UNKNOWN)
        return (1 + allocated) / 2;

    double load = measured_load(advice, host, offer);
    return 1 - (isnan(load) ? LEAST_ASSUMED_LOAD + (1 - LEAST_ASSUMED_LOAD) * allocated : load);
}

int sw_score(const struct sw_cluster *cluster, const struct sw_advice *advice,
             const struct sw_pod *pod, const struct sw_host *host)
{
    double worst = 1;

    if (!host || !pod->gpu || pod->gpu->demand.count == 0)
        return 0;
    SW_EACH (demand, pod->gpu->demand)
        worst = fmin(worst, suitability(cluster, advice, host, demand));
    return (int)lround(SW_SCORE_MAX * worst);
}
