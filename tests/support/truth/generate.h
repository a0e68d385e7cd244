/* generate.h: seeded fleets of many shapes. In each, every pod has a valid place at its workload's
 * peak, unless the shape says otherwise. */
#pragma once

#include "tests/support/truth/fleet.h"

/* clang-format off */
enum true_trait {
    WITH_ONE_MODEL       = 1 << 0,
    WITH_OWNED_NODES     = 1 << 1,  /* no prices, instance types or labels for pools */
    WITH_UNPRICED_TYPE   = 1 << 2,
    WITH_SEVERAL_TYPES   = 1 << 3,  /* in one pool of Karpenter's, at times of two models */
    WITH_TIME_SLICING    = 1 << 4,
    WITH_MPS             = 1 << 5,
    WITH_MIG             = 1 << 6,
    WITH_SINGLE_STRATEGY = 1 << 7,
    WITH_TAINTS          = 1 << 8,
    WITH_ZONES           = 1 << 9,  /* and volumes and selectors that are tied to one */
    WITH_DAEMONS         = 1 << 10,
    WITH_POD_LIMITS      = 1 << 11,
    WITH_HUNGRY_PODS     = 1 << 12, /* they run out of CPU or memory before GPUs */
    WITH_PLAIN_PODS      = 1 << 13, /* without GPUs */
    WITH_ANTI_AFFINITY   = 1 << 14,
    WITH_LOOSE_SELECTORS = 1 << 15, /* node affinity, or no selector at all */
    WITH_CAPS            = 1 << 16, /* and pods that refuse to share */
    WITH_PINS            = 1 << 17,
    WITH_PENDING_PODS    = 1 << 18,
    WITH_BATCH           = 1 << 19,
    WITH_AUTOSCALING     = 1 << 20,
    WITH_SESSIONS        = 1 << 21,
    WITH_UNSIZABLE       = 1 << 22, /* young or annotated workloads, and reserved memory */
    WITH_MISFIT          = 1 << 23, /* a workload that fits nowhere */
    WITH_OVERFULL_POOL   = 1 << 24,
    WITH_OVERLOAD        = 1 << 25, /* of shared GPUs */
    WITH_SHORT_HISTORY   = 1 << 26,
    WITH_NO_HISTORY      = 1 << 27,
    WITH_RANDOM_TRAITS   = 1 << 28,
};
/* clang-format on */

struct true_shape {
    const char *name;
    unsigned traits;
    int most_pools, most_nodes; /* the second is for each pool; 0 stands for 3 and for 6 */
};

extern const struct true_shape true_shapes[];
extern const size_t true_shape_count;

/* NULL if there is none of that name. */
const struct true_shape *true_shape_named(const char *name);

/* `now` is the end of a step. */
struct true_fleet *true_generate(const struct true_shape *shape, unsigned seed, int64_t now);

/* A fleet of exactly that many nodes, with most traits and 30 pods for each node. It has pools of
 * every instance type, which grow in number and in size with the square root of that. */
struct true_fleet *true_generate_large(int nodes, unsigned seed, int64_t now);
