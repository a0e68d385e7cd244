/* queue.h: the GPU pods that are pending now, and the free GPUs that none of them can use. */
#pragma once

#include "shared/model/cluster_state.h"

struct sw_queue {
    size_t pending;
    double mean_wait_seconds, longest_wait_seconds; /* NaN if nothing is pending */
    double free_gpus, stranded_gpus; /* physical; none is stranded if nothing is pending */
};

struct sw_queue sw_queue_of(const struct sw_cluster_state *cluster, int64_t now);
