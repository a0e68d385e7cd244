/* fences.h: the nodes that a wave must cordon while its pods move.
 *
 * The scheduler may give a pod any node that its selectors accept. So a wave fences off those that
 * will go or change, and those that are unfit for one of its pods. It fences off no other. */
#pragma once

#include "shared/report/runbook/simulation.h"

/* Why the pod should not land in the pool, if there is a reason. */
enum sw_unfitness sw_sim_unfitness(const struct sw_simulation *sim,
                                   const struct sw_sim_resident *mover,
                                   const struct sw_planned_pool *pool);

/* Fences for the change on trial. If one pod of the wave needs a node that another must be kept
 * off, this does nothing and returns false, unless the method forces. */
bool sw_sim_put_up_fences(struct sw_simulation *sim);

/* Sets the wave's `fenced` and `fenced_added`, once it has all of its changes. */
void sw_sim_list_fenced(struct sw_simulation *sim);
