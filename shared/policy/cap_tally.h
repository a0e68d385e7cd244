/* cap_tally.h: what each capped namespace holds, for a caller that judges many pods.
 *
 * sw_policy_input_of() counts the whole namespace for one pod. A tally counts it once, when it is
 * first needed. After that, it looks only at the pods that the judged one may replace. */
#pragma once

#include "shared/base/map.h"
#include "shared/policy/policy_input.h"

/* Start with the first three fields. The state is borrowed. */
struct sw_cap_tally {
    const struct sw_cluster_state *cluster;
    int64_t now;
    struct sw_arena *arena;
    struct sw_map namespaces[2]; /* by sw_is_being_placed(), on which the counts depend */
};

/* Gives the same verdict as sw_policy_input_of(). The input borrows from the tally, and is valid
 * until the state changes. */
struct sw_policy_input sw_cap_tally_input(struct sw_cap_tally *tally, const struct sw_pod *pod,
                                          enum sw_stage stage);

/* These change the pods of the tally's state, whose reference `cluster` holds, and keep the tally
 * current. */
void sw_cap_tally_put(struct sw_cap_tally *tally, const struct sw_cluster_state **cluster,
                      const struct sw_pod *pod);
void sw_cap_tally_remove(struct sw_cap_tally *tally, const struct sw_cluster_state **cluster,
                         const char *key);
