/* queue.h: the GPU pods that are waiting now, and the free GPUs that none of them can use. */
#pragma once

#include "shared/model/cluster_state.h"

struct sw_queue {
    size_t pending;
    double mean_wait_seconds, longest_wait_seconds; /* NaN with nothing pending */
    double free_cards, stranded_cards; /* physical; none is stranded with nothing pending */
};

struct sw_queue sw_queue_of(const struct sw_cluster_state *cluster, int64_t now);

/* What is left of an offer. */
int64_t sw_free_units(const struct sw_cluster_state *cluster, const struct sw_node_info *info,
                      const struct sw_gpu_resource *resource);
