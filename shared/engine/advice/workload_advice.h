/* workload_advice.h: whether one workload may share a GPU, and what smaller device would hold it.
 */
#pragma once

#include "shared/base/message.h"
#include "shared/engine/cost/costs.h"
#include "shared/policy/cap_tally.h"

enum sw_suggestion_kind {
    SW_SUGGEST_SCALE_TO_ZERO,
    SW_SUGGEST_TIME_SLICING,
    SW_SUGGEST_MIG,
    SW_SUGGEST_SMALLER_GPU,
};

/* The words of the API, such as "time-slicing". */
extern const char *const sw_suggestion_names[];

struct sw_suggestion {
    enum sw_suggestion_kind kind;
    const char *target; /* the MIG profile, replica count or GPU model; may be empty */
    double monthly_savings;
    struct sw_message message;
};

struct sw_workload_advice {
    const struct sw_workload_profile *profile;
    const struct sw_workload_cost *cost;
    bool
        must_not_share; /* by its namespace or annotation, even if exempt; or by an enforced rule */
    bool shares_against_a_rule;
    int64_t replicas_left; /* under its namespace's enforced cap; INT64_MAX if none is known */
    SW_LIST(struct sw_suggestion) suggestions; /* alternatives, so their savings do not add up */
    struct sw_message note; /* why its figures do not lead to the obvious advice; may be empty */
};

/* The result lives in `arena`, and borrows from `costs`. `tally` is for their cluster state. */
struct sw_workload_advice sw_advise_workload(const struct sw_costs *costs,
                                             const struct sw_workload_profile *profile,
                                             struct sw_cap_tally *tally, struct sw_arena *arena);
