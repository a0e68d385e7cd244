/* wording.h: puts a broken rule into words. Used by verdict.c alone. */
#pragma once

#include "shared/policy/candidates.h"
#include "shared/policy/finding.h"
#include "shared/policy/rule.h"

/* How one rule fared among a pod's candidates. */
struct sw_tally {
    const struct sw_rule *rule;
    size_t nodes, broken, doubtful;
    sw_candidates breaking;            /* the `broken` ones */
    struct sw_share violation;         /* the most certain one */
    const struct sw_node_info *chosen; /* at placement, the only candidate */
};

/* Fills in all but the mode and the outcome. `certain` picks the full message, with its fix. */
struct sw_finding sw_wording_finding(const struct sw_policy_input *input,
                                     const struct sw_tally *tally, bool certain,
                                     struct sw_arena *arena);

struct sw_finding sw_wording_no_candidates(const struct sw_policy_input *input,
                                           struct sw_arena *arena);
