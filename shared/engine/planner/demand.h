/* demand.h: all that the plan must make room for, by workload, each pod in the pool where it runs
 * or would run. */
#pragma once

#include "shared/engine/planner/pod_demand.h"

enum sw_workload_class {
    SW_CLASS_SERVICE,  /* counts at its own peak */
    SW_CLASS_SESSIONS, /* likewise, but its pods are waited for */
    SW_CLASS_BATCH,    /* counts at the peak of all of its pool's batch work */
};

struct sw_fleet_workload {
    const char *key; /* first, for sorting */
    size_t index;
    const char *namespace;
    struct sw_workload workload;
    enum sw_workload_class class;
    SW_LIST(const struct sw_workload_profile *) profiles; /* several only for sessions */
    sw_pod_list pods;                                     /* that run or wait */
    const struct sw_pod *newest; /* a finished one if there is no other; may be NULL */
    sw_pod_demands demands;
    size_t room_for_demands;
    sw_pod_list without_pool; /* the pending pods that fit no node, and so are not among those */

    size_t measured_steps;
    double load,
        memory_mib; /* the most that a pod adds to a shared GPU; NaN without an hour of history */
    bool is_own_use_known; /* otherwise those are what its GPUs did in all */

    /* A production service should be on two nodes, and must be if it is today. */
    bool prefers_two_nodes, needs_two_nodes, needs_two_zones;
};

struct sw_demand {
    SW_LIST(struct sw_fleet_workload *) workloads; /* by key */
    sw_pod_demands without_gpus;                   /* the other pods on GPU nodes, by key */
};

/* This also completes the fleet's nodes, as pools.h says. Batch work has only its present pods. */
struct sw_demand sw_demand_of(const struct sw_fleet *fleet);

/* Adds a pod to the workload, in a pool, with the use that the workload's history shows. */
void sw_workload_add_demand(const struct sw_fleet *fleet, struct sw_fleet_workload *workload,
                            struct sw_pod_demand demand, struct sw_fleet_pool *pool);
