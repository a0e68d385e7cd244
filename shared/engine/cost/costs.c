#include "shared/engine/cost/costs.h"

#include <math.h>

#include "shared/base/sum.h"
#include "shared/engine/cost/charges.h"

double sw_gpu_monthly_cost(const struct sw_settings *settings, const struct sw_node_info *node)
{
    if (!node || node->hardware.gpus == 0)
        return NAN;
    return sw_node_hourly_price(settings, node) * SW_HOURS_A_MONTH / (double)node->hardware.gpus;
}

static void add_hours(struct sw_model_hours *sum, const struct sw_model_hours *hours)
{
    sum->held += hours->held;
    sum->idle += hours->idle;
    sum->unallocated += hours->unallocated;
    sum->unallocated_idle += hours->unallocated_idle;
    sum->wasted_cost += hours->wasted_cost;
    sum->has_unpriced |= hours->has_unpriced;
    sum->is_measured |= hours->is_measured;
}

double sw_idle_hours(const struct sw_model_hours *hours)
{
    return hours->unallocated_idle > 0 ? hours->idle + hours->unallocated_idle
                                       : sw_held_idle_hours(hours);
}

double sw_held_idle_hours(const struct sw_model_hours *hours)
{
    return hours->held > 0 && !hours->is_measured ? NAN : hours->idle;
}

void sw_hours_by_model_add(sw_hours_by_model *list, const struct sw_model_hours *hours,
                           struct sw_arena *arena)
{
    SW_EACH (sum, *list) {
        if (sw_streq(sum->model, hours->model)) {
            add_hours(sum, hours);
            return;
        }
    }
    *SW_PUSH(arena, *list) = *hours;
}

/* Completes `hours` with the period's model and price. */
static struct sw_model_hours hours_in(const struct sw_node_period *period,
                                      struct sw_model_hours hours)
{
    hours.model = sw_period_model_name(period);
    hours.has_unpriced = isnan(period->gpu_hourly);
    if (!hours.has_unpriced)
        hours.wasted_cost = (hours.idle + hours.unallocated_idle) * period->gpu_hourly;
    return hours;
}

static void add_period(struct sw_costs *costs, struct sw_model_hours *of_node,
                       const struct sw_node_period *period, const struct sw_period_charges *charges,
                       struct sw_arena *arena)
{
    struct sw_model_hours hours = hours_in(
        period, (struct sw_model_hours){.unallocated = charges->unallocated_hours,
                                        .unallocated_idle = charges->unallocated_idle_hours});

    sw_price_sources_add(&costs->price_sources, period->price_origin);
    add_hours(of_node, &hours);
    sw_hours_by_model_add(&costs->by_model, &hours, arena);
    SW_EACH (charge, charges->pods) {
        double held = sw_charge_hours(charge), idle = held * charge->idle_share;

        hours =
            hours_in(period, (struct sw_model_hours){
                                 .held = held, .idle = fmax(idle, 0), .is_measured = !isnan(idle)});
        add_hours(of_node, &hours);
        sw_hours_by_model_add(&costs->by_model, &hours, arena);
        if (!charge->workload)
            continue;

        struct sw_workload_cost *cost = &costs->workloads[charge->workload->index];
        sw_hours_by_model_add(&cost->by_model, &hours, arena);
        sw_price_sources_add(&cost->price_sources, period->price_origin);
        cost->gpu_hours += held;
        sw_accumulate(&cost->idle_gpu_hours, idle);
        sw_accumulate(&cost->window, held * period->gpu_hourly);
        sw_accumulate(&cost->unused_window, idle * period->gpu_hourly);
    }
}

static void add_window(struct sw_costs *costs, const struct sw_join *join, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_node_periods *periods = sw_node_periods_of(join, &scratch);

    for (size_t i = 0; i < join->nodes.count; i++) {
        SW_AUTO_ARENA struct sw_arena of_node = {0};
        const struct sw_node_usage *node = join->nodes.items[i];
        const struct sw_period_charges *charges = sw_charges_of(join, node, &periods[i], &of_node);
        const struct sw_node_profile *profile = sw_find_node_profile(costs->usage, node->name);
        struct sw_model_hours hours = {0};

        for (size_t j = 0; j < periods[i].count; j++)
            add_period(costs, &hours, &periods[i].items[j], &charges[j], arena);
        if (profile)
            costs->idle_gpu_hours[profile->index] = sw_idle_hours(&hours);
    }
}

/* Prometheus may keep less than the window. Before its data begins, only a pod that is still there
 * tells that the workload ran. */
static double known_hours(const struct sw_join *join, const struct sw_workload_profile *profile,
                          int64_t first_with_data)
{
    int64_t first = first_with_data;

    SW_EACH (placed, profile->placed)
        first = SW_MIN(first, sw_step_of(placed->pod->started + 1));
    return sw_steps_hours(
        (struct sw_steps){SW_MAX(first, join->history->first_step), join->history->last_step});
}

/* `node` may be NULL. */
static void add_price_source(struct sw_price_sources *sources, const struct sw_settings *settings,
                             const struct sw_node_info *node)
{
    if (node)
        sw_price_sources_add(sources, sw_price_of_node(settings, node).origin);
}

struct sw_costs sw_costs_of(const struct sw_join *join, const struct sw_usage *usage,
                            struct sw_arena *arena)
{
    struct sw_costs costs = {usage, SW_NEW(arena, struct sw_workload_cost, usage->workloads.count),
                             .idle_gpu_hours = SW_NEW(arena, double, usage->nodes.count)};
    const struct sw_settings *settings = usage->cluster->settings;
    int64_t first_with_data = join->history->last_step;

    SW_EACH (series, join->history->series)
        first_with_data = SW_MIN(first_with_data, series->steps.first);
    for (size_t i = 0; i < usage->workloads.count; i++)
        costs.workloads[i] =
            (struct sw_workload_cost){.idle_gpu_hours = NAN, .window = NAN, .unused_window = NAN};
    add_window(&costs, join, arena);
    SW_EACH (node, usage->nodes)
        add_price_source(&costs.price_sources, settings, node->info);

    SW_EACH (profile, usage->workloads) {
        struct sw_workload_cost *cost = &costs.workloads[profile->index];
        double paid_hourly = fmax(cost->window, 0) / known_hours(join, profile, first_with_data);

        cost->monthly = profile->units > 0 ? 0 : NAN;
        SW_EACH (pod, profile->placed) {
            cost->monthly += pod->physical_gpus * sw_gpu_monthly_cost(settings, pod->node);
            add_price_source(&cost->price_sources, settings, pod->node);
        }
        cost->unused_monthly = cost->monthly * (1 - profile->utilization.mean / 100);
        cost->paid_share = fmin(1, paid_hourly * SW_HOURS_A_MONTH / cost->monthly);
    }
    return costs;
}
