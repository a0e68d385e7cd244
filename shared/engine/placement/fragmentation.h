/* fragmentation.h: the shapes of the cluster's own GPU pods, and how much of a node's idle GPU they
 * cannot use. The measure is that of Weng et al., "Beware of Fragmentation", USENIX ATC 2023. */
#pragma once

#include "shared/base/map.h"
#include "shared/model/capacity.h"

/* Pods that ask for the same, and can run in the same places. */
struct sw_mix_shape {
    const struct sw_pod *example;
    size_t pods;
    double weight; /* those of a mix add up to 1 */
};

struct sw_mix {
    SW_LIST(struct sw_mix_shape) shapes;
    double cpu_milli_per_card; /* what its pods ask for together; 0 if there are none */
    struct sw_map takers;      /* a `struct sw_takers` by fingerprint, as it is asked for */
};

/* The shapes that can run on one pool's hosts. */
struct sw_takers;

/* Of every GPU pod in the view: running, waiting or finished. It borrows from the view. */
struct sw_mix sw_mix_of(const struct sw_cluster_state *cluster, struct sw_arena *arena);

const struct sw_takers *sw_mix_takers(struct sw_mix *mix, const struct sw_cluster_state *cluster,
                                      const struct sw_room *room, int64_t now,
                                      struct sw_arena *arena);

/* The idle GPU in `space` that a pod drawn from the mix could not use. `room` gives the stocks,
 * and must be of the pool of `takers`. */
double sw_fragmentation(const struct sw_takers *takers, const struct sw_room *room,
                        const struct sw_space *space);
