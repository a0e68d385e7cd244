#include "shared/engine/cost/costs.h"

#include <math.h>

#include "shared/engine/usage/location.h"
#include "shared/model/prices.h"

double sw_gpu_monthly_cost(const struct sw_settings *settings, const struct sw_node_info *node)
{
    if (!node || node->hardware.gpus == 0)
        return NAN;
    return sw_node_hourly_price(settings, node) * SW_HOURS_A_MONTH / (double)node->hardware.gpus;
}

/* Prometheus may keep less than the window, and nothing is known of the time before that. */
static int64_t first_step_with_data(const struct sw_history *history)
{
    int64_t first = history->last_step;

    SW_EACH (series, history->series)
        first = SW_MIN(first, series->steps.first);
    return first;
}

/* Before the pod that is there now started, only the series tell when its name held a device. */
static double held_hours(const struct sw_pod_usage *usage)
{
    double steps = 0;

    for (int64_t step = usage->steps.from; step <= usage->steps.to; step++) {
        bool is_held = step >= usage->start_step;

        SW_EACH (allocation, usage->allocations)
            is_held = is_held || sw_is_named_at(allocation, step);
        steps += is_held;
    }
    return sw_pod_physical_gpus(usage) * steps / SW_STEPS_PER_HOUR;
}

static void add_window(struct sw_workload_cost *cost, const struct sw_join *join,
                       const struct sw_workload_profile *profile, int64_t first_step)
{
    double idle = 1 - profile->utilization.mean / 100;

    cost->window = NAN;
    SW_EACH (usage, join->workloads.items[profile->index]->pod_usages) {
        double hours = held_hours(*usage);
        double hourly =
            sw_gpu_monthly_cost(join->cluster->settings, (*usage)->node->info) / SW_HOURS_A_MONTH;

        cost->gpu_hours += hours;
        if (!isnan(hourly))
            cost->window = fmax(cost->window, 0) + hours * hourly;
        first_step = SW_MIN(first_step, (*usage)->steps.from);
    }
    cost->idle_gpu_hours = cost->gpu_hours * idle;
    cost->unused_window = cost->window * idle;

    double hours = sw_steps_hours((struct sw_steps){first_step, join->history->last_step});
    cost->paid_share = fmin(1, cost->window / hours * SW_HOURS_A_MONTH / cost->monthly);
}

struct sw_costs sw_costs_of(const struct sw_join *join, const struct sw_usage *usage,
                            struct sw_arena *arena)
{
    const struct sw_costs costs = {usage,
                                   SW_NEW(arena, struct sw_workload_cost, usage->workloads.count)};
    int64_t first_step = first_step_with_data(join->history);

    SW_EACH (profile, usage->workloads) {
        struct sw_workload_cost *cost = &costs.workloads[profile->index];

        cost->monthly = profile->units > 0 ? 0 : NAN;
        SW_EACH (pod, profile->placed)
            cost->monthly +=
                pod->physical_gpus * sw_gpu_monthly_cost(usage->cluster->settings, pod->node);
        cost->unused_monthly = cost->monthly * (1 - profile->utilization.mean / 100);
        add_window(cost, join, profile, first_step);
    }
    return costs;
}
