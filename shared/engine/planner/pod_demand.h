/* pod_demand.h: one pod that the plan must find a place for. It runs now, waits, or stands for one
 * that ran at a peak. */
#pragma once

#include "shared/engine/planner/pools.h"
#include "shared/model/capacity.h"
#include "shared/policy/policy_input.h"

/* A node must match one of these terms. */
typedef SW_LIST(sw_selector_term) sw_node_terms;

struct sw_pod_demand {
    const struct sw_pod *pod; /* has no node, and always has a GPU part; may stand for several */
    const struct sw_pod *existing;      /* in the cluster state; NULL if it only stands for a pod */
    const struct sw_fleet_node *node;   /* that it runs on; else NULL */
    const struct sw_fleet_node *ran_on; /* for batch work that has ended; else NULL */
    const struct sw_fleet_workload *workload; /* NULL for a pod without GPUs */
    const struct sw_policy_input *input; /* NULL if its spec is not known, or if it has no GPUs */
    SW_LIST(sw_node_terms) bounds;       /* from its volumes and its topology constraints */

    const char *pinned_because; /* to follow "it"; NULL if it may leave its node */
    uint32_t movable;           /* its index among the movables (resize.h), if `is_moved` */
    bool is_moved;              /* to another device or pool, so it cannot stay as it is */
    bool may_change_pool;       /* it is pinned only because its pool has no other place for it */
    bool breaks_a_rule;         /* on its node */

    /* sw_demand_set_pool() sets the rest. */
    bool shares;
    struct sw_fleet_pool *pool;
    size_t resource; /* the index of its first among the nodes' resources */
    int64_t units;   /* that it takes whole of that one; 0 for a fraction or a claim */
    double gpus;     /* physical */

    /* On a shared device, these are the parts of its compute and its memory that the pod needs. */
    double load_share, memory_share;
};

typedef SW_LIST(struct sw_pod_demand) sw_pod_demands;
typedef SW_LIST(const struct sw_pod_demand *) sw_demand_list;

/* A node of its pool, or NULL. The history of batch work says which pool it ran in only as long as
 * its node is in that pool, so that node should stay too. */
static inline const struct sw_fleet_node *sw_node_to_stay_on(const struct sw_pod_demand *demand)
{
    if (demand->is_moved)
        return NULL;
    return demand->node ? demand->node : demand->ran_on;
}

/* `node` is where the pod runs, or NULL. */
struct sw_pod_demand sw_demand_of_pod(const struct sw_fleet *fleet, const struct sw_pod *pod,
                                      const struct sw_fleet_node *node);

/* One more pod like `pod`, which has no volumes of its own yet. */
struct sw_pod_demand sw_demand_like_pod(const struct sw_fleet *fleet, const struct sw_pod *pod);

/* Gives a made-up pod a claim for so many of a DRA node's devices. */
void sw_claim_whole_gpus(struct sw_gpu_spec *spec, int64_t count, struct sw_arena *arena);

/* A pod of which only its GPUs are known. It gets those GPUs' part of the CPU and memory of a node
 * of the pool. */
struct sw_pod_demand sw_demand_of_gpus(const struct sw_fleet *fleet, const char *namespace,
                                       const struct sw_fleet_pool *pool,
                                       const struct sw_gpu_resource *resource, int64_t units);

/* Bounds a pod that has a node to stay on to the nodes with the same value of this label. */
void sw_demand_keep_label(struct sw_pod_demand *demand, const char *key, struct sw_arena *arena);

/* Replaces its pod, which must last as long as `arena`. */
void sw_demand_set_pod(const struct sw_fleet *fleet, struct sw_pod_demand *demand,
                       const struct sw_pod *pod, struct sw_arena *arena);

/* The load is in per cent of one of the pool's whole GPUs. A running pod whose load or memory is
 * NaN may be using all of its device. Any other such pod is taken to need its replica's part. */
void sw_demand_set_pool(struct sw_pod_demand *demand, struct sw_fleet_pool *pool, double load,
                        double memory_mib);

/* How much it costs to take a running pod off its node, in about the GPUs that it holds. */
double sw_disruption_of(const struct sw_pod_demand *demand);

/* `capacity` is as for sw_pod_fit(). This adds the pod's bounds, and our rules. */
bool sw_demand_fits(const struct sw_pod_demand *demand, const struct sw_node_info *node,
                    const struct sw_node_capacity *capacity);
