/* disruption_budgets.h: the PodDisruptionBudgets that would hold up a drain. */
#pragma once

#include "shared/model/cluster_state.h"

struct sw_blocking_budget {
    const struct sw_disruption_budget *budget;
    sw_pod_list pods; /* those of the given ones that it selects */
    enum sw_blockage {
        SW_BLOCKS_ALWAYS,  /* it allows no eviction even while all of its pods are healthy */
        SW_BLOCKS_FOR_NOW, /* it allows none until more of its pods are healthy */
        SW_BLOCKS_OVERLAP, /* another budget selects one of the pods too, so evicting that fails */
    } cause;
};
typedef SW_LIST(struct sw_blocking_budget) sw_blocking_budgets;

/* The budgets that would refuse to let one of `pods` be evicted, by key. One that lets them go one
 * at a time only slows a drain, and is left out. Each call looks at every budget once. A pod with
 * no GPUs counts only if its labels were kept. */
sw_blocking_budgets sw_budgets_blocking(const struct sw_cluster_state *cluster,
                                        const sw_pod_list *pods, struct sw_arena *arena);
