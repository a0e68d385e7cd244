/* workload_profile.h: a workload's figures, status and intensity. */
#pragma once

#include "shared/engine/usage/join.h"

/* The profile lives in `arena`, and borrows only from the view and the history. */
struct sw_workload_profile *sw_profile_new(const struct sw_usage *usage,
                                           const struct sw_group *group, struct sw_arena *arena);
