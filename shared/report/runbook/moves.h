/* moves.h: tries a change in full, and takes it back if one of its pods finds no place. */
#pragma once

#include "shared/report/runbook/simulation.h"

/* Each adds to the change on trial, and returns false if the pod has no place. `old` is the
 * resident that the pod replaces, or NULL for one that has been resized. */
bool sw_sim_place(struct sw_simulation *sim, const struct sw_pod *like,
                  struct sw_sim_workload *workload, const struct sw_sim_resident *old);
bool sw_sim_evict(struct sw_simulation *sim, struct sw_sim_resident *resident);

/* Keeps the change if it `succeeded` and its fences allow it, and otherwise takes it back, with the
 * hosts beyond the first `added_before`. Returns whether it was kept. */
bool sw_sim_conclude(struct sw_simulation *sim, bool succeeded, size_t added_before, bool resizes);
