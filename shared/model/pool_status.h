/* pool_status.h: which of the discovered pools count, in the light of the nodes that exist. */
#pragma once

#include "shared/model/node_info.h"
#include "shared/model/pool_discovery.h"

enum sw_pool_status {
    SW_POOL_COUNTS,
    SW_POOL_OF_OTHER_CLUSTER, /* Cluster API manages many clusters from one */
    SW_POOL_CONTRADICTED,     /* it describes whole GPUs, but one of its nodes is shared */
};

/* Returns a status for each item of `discovery->all`. `nodes` holds node infos. */
const enum sw_pool_status *sw_pool_statuses(const struct sw_pool_discovery *discovery,
                                            const struct sw_cow_map *nodes, struct sw_arena *arena);
