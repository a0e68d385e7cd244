/* host_search.h: finds a node for a pod that moves, within the reach of the turn's method. */
#pragma once

#include "shared/report/runbook/simulation.h"

/* `from` is NULL for a pod that has been resized. Returns NULL if it has no place. This may add a
 * host. */
struct sw_sim_host *sw_sim_find_host(struct sw_simulation *sim, const struct sw_sim_resident *mover,
                                     const struct sw_sim_host *from);
