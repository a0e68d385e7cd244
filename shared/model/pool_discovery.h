/* pool_discovery.h: turns the autoscalers' objects into pools like those that the config declares.
 *
 * A pool whose sharing cannot be worked out is left out and named as a problem. Counted as a pool
 * that may have whole GPUs, it would turn a denial into an allow. */
#pragma once

#include "shared/model/future_nodes.h"
#include "shared/model/pool_sources.h"

struct sw_discovery_inputs {
    const struct sw_settings *settings;
    struct sw_cow_map *const *objects; /* by kind */
    const struct sw_gpu_operator *gpu_operator;
    bool may_miss_cluster_policy; /* the cluster may have one that we could not read */
};

/* The pools of one source: one for each set of GPU resources that its nodes may offer. */
struct sw_discovered {
    const struct sw_pool_source *source;
    const char *subject; /* such as "NodePool gpu" */
    bool is_declared;    /* the config describes it, so it has neither pools nor a problem */
    SW_LIST(struct sw_declared_pool) pools;
};

struct sw_discovery_problem {
    const char *subject, *cause;
};

/* It is reference-counted (refcount.h), and holds references to all that it was made from. */
struct sw_pool_discovery {
    uint64_t digest;
    SW_LIST(struct sw_discovered) all; /* by subject; only the sources that may add GPU nodes */
    SW_LIST(struct sw_discovery_problem) problems; /* by subject */
    SW_LIST(const void *) held;
};

struct sw_pool_discovery *sw_pool_discovery_new(const struct sw_discovery_inputs *inputs);

/* Equal for inputs that give the same result under the same settings. */
uint64_t sw_discovery_digest(const struct sw_discovery_inputs *inputs);

/* Does discovery read objects of this kind? */
bool sw_kind_describes_pools(enum sw_kind kind);
