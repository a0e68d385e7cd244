#include "shared/engine/cost/costs.h"

#include <math.h>

#include "shared/model/prices.h"

double sw_gpu_monthly_cost(const struct sw_settings *settings, const struct sw_node_info *node)
{
    if (!node || node->hardware.gpus == 0)
        return NAN;
    return sw_node_hourly_price(settings, node) * SW_HOURS_A_MONTH / (double)node->hardware.gpus;
}

struct sw_costs sw_costs_of(const struct sw_usage *usage, struct sw_arena *arena)
{
    const struct sw_costs costs = {usage,
                                   SW_NEW(arena, struct sw_workload_cost, usage->workloads.count)};

    SW_EACH (profile, usage->workloads) {
        double monthly = profile->units > 0 ? 0 : NAN;

        SW_EACH (pod, profile->placed)
            monthly +=
                pod->physical_gpus * sw_gpu_monthly_cost(usage->cluster->settings, pod->node);
        costs.workloads[profile->index] =
            (struct sw_workload_cost){monthly, monthly * (1 - profile->utilization.mean / 100)};
    }
    return costs;
}
