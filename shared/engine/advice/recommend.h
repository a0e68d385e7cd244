/* recommend.h: chooses how to slice a node for the workloads that were seen on it. docs/advice.md
 * has the rules. */
#pragma once

#include "shared/engine/advice/recommendation.h"
#include "shared/engine/advice/workload_advice.h"

struct sw_node_advice {
    const struct sw_node_info *info;
    const struct sw_node_profile *profile;
    const char *unsliceable; /* why it cannot be sliced, or NULL */
    struct sw_recommendation recommendation;

    /* pool_advice.h sets these. */
    const struct sw_pool_advice *pool;      /* NULL if the node can be changed by itself */
    const struct sw_recommendation *target; /* the layout to change to; NULL to leave it as it is */
    const char *outcome; /* a sentence on what a change gains, or why none is due */
};

/* A pool of several nodes that all get their configuration from one place. */
struct sw_pool_advice {
    const char *name;
    SW_LIST(const struct sw_node_advice *) nodes; /* by name */
    enum sw_benefit benefit;                      /* of changing them all */
    int64_t gpus_freed;
    const char *obstacle; /* why it does not change although one of its nodes would gain; or NULL */
};

/* `workloads` has the advice for each of the usage's workloads. `waiting`, which may be NULL, is a
 * workload that must not share and has a pending pod that selects this node. The result lives in
 * `arena`. */
struct sw_node_advice sw_advise_node(const struct sw_usage *usage,
                                     const struct sw_node_profile *node,
                                     const struct sw_workload_advice *workloads,
                                     const struct sw_workload_profile *waiting,
                                     struct sw_arena *arena);

/* Works out what another layout would do on a node that has a recommendation. The result has whole
 * GPUs instead if that layout would displace too much. */
struct sw_recommendation sw_try_layout(const struct sw_usage *usage,
                                       const struct sw_node_advice *node,
                                       const struct sw_workload_advice *workloads,
                                       const struct sw_recommendation *layout,
                                       struct sw_arena *arena);

/* Would time-slicing its node add to the replicas that its namespace holds? */
bool sw_would_take_replicas(const struct sw_node_workload *workload);
