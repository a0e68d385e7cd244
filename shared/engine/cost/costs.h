/* costs.h: the engine's second stage. It puts a price on what each workload holds. Money is in USD,
 * and NaN stands for no price. */
#pragma once

#include "shared/engine/usage/usage.h"

#define SW_HOURS_A_MONTH 730.0

/* The monthly cost of one of the node's physical GPUs. `node` may be NULL. */
double sw_gpu_monthly_cost(const struct sw_settings *settings, const struct sw_node_info *node);

struct sw_workload_cost {
    double monthly;        /* of what it holds now */
    double unused_monthly; /* the part of that which its mean utilisation leaves idle */

    /* What it really held during the window. The costs are of the hours that have a price. */
    double gpu_hours, idle_gpu_hours;
    double window, unused_window;

    /* The share of `monthly` that it pays at its real hours, from 0 to 1. Savings scale with it. */
    double paid_share;
};

struct sw_costs {
    const struct sw_usage *usage;
    struct sw_workload_cost *workloads; /* one for each of the usage's */
};

/* `usage` is that of `join`. The result lives in `arena`, and borrows `usage` but not the join. */
struct sw_costs sw_costs_of(const struct sw_join *join, const struct sw_usage *usage,
                            struct sw_arena *arena);
