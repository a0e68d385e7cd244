/* accounts.h: where the window's GPU-hours and dollars went, for chargeback and the scorecard.
 * Hours are those of physical GPUs. */
#pragma once

#include "shared/engine/cost/node_periods.h"

#define SW_UNALLOCATED "unallocated"

struct sw_account {
    const char *name; /* first, for sorting */
    double whole_hours, mig_hours, replica_hours;
    double cost;            /* of the hours that have a price */
    double unpriced_hours;  /* the rest */
    double idle_hours;      /* of those that it held and that were measured; NaN if none was */
    double estimated_hours; /* those for which the pod's time or the node's price is inferred */
};

struct sw_accounts {
    SW_LIST(struct sw_account *) owners;            /* by name */
    struct sw_account unallocated;                  /* with the owners, it adds up to the bill */
    double bill, estimated_bill;                    /* the second is a part of the first */
    double hours_by_source[SW_PERIOD_SOURCE_COUNT]; /* the nodes' GPU-hours */

    /* Over the steps that have data; NaN if there are none. */
    double utilization_median, utilization_p95, idle_percent, memory_full_percent;
    double allocated_hours, active_hours;
    double coverage_percent;     /* the share of the nodes' time that has data */
    double cost_per_active_hour; /* over the time for which a node has both a price and data */
    size_t finished_jobs;
    double cost_per_finished_job;
};

/* A pod's owner is its namespace. If `label` is given, it is that label of the pod, else of
 * its workload's pods, else of the namespace. The result lives in `arena`, and borrows from the
 * join. */
struct sw_accounts sw_accounts_of(const struct sw_join *join, const char *label,
                                  struct sw_arena *arena);
