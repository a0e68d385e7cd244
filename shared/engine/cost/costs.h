/* costs.h: the engine's second stage. It puts a price on what each workload holds now, and on what
 * it held during the window. Money is in USD, and NaN stands for no price. */
#pragma once

#include "shared/engine/usage/usage.h"
#include "shared/model/price_sources.h"

#define SW_HOURS_A_MONTH 730.0

/* The monthly cost of one of the node's physical GPUs. `node` may be NULL. */
double sw_gpu_monthly_cost(const struct sw_settings *settings, const struct sw_node_info *node);

/* Hours of physical GPUs of one model, during the window. */
struct sw_model_hours {
    const char *model; /* "unknown" if nothing names it */
    double held;
    double idle;        /* of those that were held and measured */
    double unallocated; /* 0 for a workload */
    double unallocated_idle;
    double wasted_cost; /* of both kinds of idle hours, where they have a price */
    bool has_unpriced;
    bool is_measured; /* some of the held hours are */
};
typedef SW_LIST(struct sw_model_hours) sw_hours_by_model;

/* Returns the hours that are known to be idle, held or not. That is NaN if all hours were held, and
 * none was measured. */
double sw_idle_hours(const struct sw_model_hours *hours);

/* Returns NaN if some hours were held, and none of those was measured. */
double sw_held_idle_hours(const struct sw_model_hours *hours);

/* Adds `hours` to the entry of its model, in a list that only this function has filled. */
void sw_hours_by_model_add(sw_hours_by_model *list, const struct sw_model_hours *hours,
                           struct sw_arena *arena);

struct sw_workload_cost {
    double monthly;        /* of what it holds now */
    double unused_monthly; /* the part of that which its mean utilisation leaves idle */

    /* What it really held during the window. The costs are of the hours that have a price, and what
     * is idle or unused is NaN for a workload that was never measured. */
    double gpu_hours, idle_gpu_hours;
    double window, unused_window;
    sw_hours_by_model by_model;

    /* The share of `monthly` that it pays at its real hours, from 0 to 1. Savings scale with it. */
    double paid_share;

    struct sw_price_sources price_sources; /* of all of these figures */
};

struct sw_costs {
    const struct sw_usage *usage;
    struct sw_workload_cost *workloads; /* one for each of the usage's */
    double *idle_gpu_hours;             /* for each of its nodes, as sw_idle_hours() gives them */
    sw_hours_by_model by_model;         /* of all nodes, also those that are gone */
    struct sw_price_sources price_sources; /* of all nodes, now and during the window */
};

/* `usage` is that of `join`. The result lives in `arena`, and borrows `usage` but not the join. */
struct sw_costs sw_costs_of(const struct sw_join *join, const struct sw_usage *usage,
                            struct sw_arena *arena);
