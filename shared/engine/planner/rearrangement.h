/* rearrangement.h: packs the fleet again, with some workloads on other devices. */
#pragma once

#include "shared/engine/planner/arrangement.h"

struct sw_rearrangement {
    const struct sw_fleet *fleet;
    const struct sw_demand *demand;
    const struct sw_movables *movables;
    const struct sw_arrangement *consolidated; /* which the results borrow from */
};

/* How a pool fared with all that was meant for it. */
struct sw_pool_outcome {
    size_t nodes; /* as sw_count_like() counts them */
    size_t pods, unplaced;
    bool is_complete;
};

/* Gives each movable its target. A pool takes nodes that others of its family give up, if
 * `node_counts` has more for it than it has today. Movables that find no room go back where they
 * are today, until every pool holds its pods. `outcomes` has one for each pool, and may be NULL. */
struct sw_arrangement sw_rearrange(const struct sw_rearrangement *from, const size_t *targets,
                                   const int64_t *node_counts, enum sw_effort effort,
                                   struct sw_pool_outcome *outcomes);
