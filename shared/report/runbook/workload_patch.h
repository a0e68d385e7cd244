/* workload_patch.h: what a plan changes in a workload, as a patch on the object that people edit.
 */
#pragma once

#include "shared/engine/planner/fleet_plan.h"

struct sw_workload_patch {
    struct sw_workload owner; /* the top one */
    sw_texts changes;         /* each says what to do, as in "ask for X in place of Y" */

    /* These are NULL if sliceward cannot be sure of the owner's schema. The owner is then changed
     * by hand, and `why_by_hand` is a sentence. */
    const char *resource; /* its kind for kubectl, such as "deployments.apps" */
    const char *type;     /* for `kubectl patch --type` */
    const char *file_name, *content, *undo;
    const char *why_by_hand;

    bool rolls_out; /* `kubectl rollout status` knows the owner */
};

/* The workload must be one that the plan changes. The result lives in `arena`. */
struct sw_workload_patch sw_workload_patch_of(const struct sw_planned_workload *workload,
                                              struct sw_arena *arena);
