/* workloads.h: the list of workloads that `report workloads`, the page and the read API show. */
#pragma once

#include "shared/engine/engine.h"

struct sw_workload_filter {
    const char *namespace; /* NULL for all */
    unsigned statuses;     /* a bit for each enum sw_status; 0 for all */
};

/* Adds the status of this name to the filter. */
SW_MUST_USE bool sw_workload_filter_add_status(struct sw_workload_filter *filter, const char *name,
                                               struct sw_error *err);

typedef SW_LIST(const struct sw_workload_advice *) sw_workload_list;

/* What a workload wasted during the window, by which the report is ordered. */
struct sw_waste_rank {
    double unused_cost, idle_gpu_hours;
};

/* Is negative if `a` comes first, and 0 if neither does. */
int sw_compare_waste(struct sw_waste_rank a, struct sw_waste_rank b);

/* Puts first those that wasted the most money during the window. Workloads with no price follow, by
 * their idle GPU-hours. */
sw_workload_list sw_choose_workloads(const struct sw_analysis *analysis,
                                     const struct sw_workload_filter *filter,
                                     struct sw_arena *arena);

struct sw_workload_totals {
    size_t priced;
    size_t unpriced;            /* those that are running and have no price */
    double monthly_cost;        /* of the priced ones */
    double unused_monthly_cost; /* of those that are measured too; NaN if there are none */
};

/* Adds one workload to totals that began with an unknown `unused_monthly_cost`. */
void sw_workload_totals_add(struct sw_workload_totals *totals, double monthly_cost,
                            double unused_monthly_cost, bool is_running);
struct sw_workload_totals sw_workload_totals_of(const sw_workload_list *workloads);

/* Returns a new object, which is one of the report's `items`. */
struct json_object *sw_workload_encode(const struct sw_workload_advice *workload);
