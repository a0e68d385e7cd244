/* fgd.h: Fragmentation Gradient Descent as Weng et al. describe it, for comparison. Unlike an
 * extender it knows the whole pod list beforehand, and chooses the GPU as well as the node. */
#pragma once

#include "tests/bench/placement/sim.h"

struct fgd;

/* It lives in the simulation's arena. */
struct fgd *fgd_new(struct sim *sim, const struct pod *list, size_t count);

/* `pod` must be a copy of one in the list. NULL if no node has room. */
struct node *fgd_schedule(struct fgd *fgd, const struct pod *pod, int *gpu);
