/* charges.h: what each pod held of a node during one period. Chargeback and the workloads' costs
 * are both sums of these. Hours are those of physical GPUs. */
#pragma once

#include "shared/engine/cost/node_periods.h"

struct sw_charge {
    const char *namespace, *pod_name;
    const char *uid;                          /* empty if only the series tell of the pod */
    const struct sw_pod *pod;                 /* NULL if it has been deleted */
    const struct sw_workload_usage *workload; /* NULL for a reservation pod */
    bool has_ended;
    bool is_estimated; /* only the series tell what it held, and for how long */

    double whole_hours, mig_hours, replica_hours;
    double idle_share;   /* of those hours, from 0 to 1; NaN if the pod was never measured */
    double used_hours;   /* of a pod that shares: its own load, summed over the time */
    double excess_share; /* what it used outside its GPU replicas, as a multiple of them */
};

static inline double sw_charge_hours(const struct sw_charge *charge)
{
    return charge->whole_hours + charge->mig_hours + charge->replica_hours;
}

struct sw_period_charges {
    SW_LIST(struct sw_charge) pods;
    double capacity_hours; /* of the node; the pods' hours add up to this at most */
    double unallocated_hours;
    double unallocated_idle_hours; /* less, if pods that share used the time of free replicas */
};

/* Returns the charges of each period. They live in `arena`, and borrow from the join. */
const struct sw_period_charges *sw_charges_of(const struct sw_join *join,
                                              const struct sw_node_usage *node,
                                              const sw_node_periods *periods,
                                              struct sw_arena *arena);
