/* wording.h: writes a finding's message. Only verdict.c uses it. */
#pragma once

#include "shared/policy/candidates.h"
#include "shared/policy/finding.h"
#include "shared/policy/rule.h"

/* The result of checking one rule on each of a pod's candidate nodes. */
struct sw_tally {
    const struct sw_rule *rule;
    size_t nodes, broken, unknown;     /* all; where it is broken; where the sharing is unknown */
    sw_candidates breaking;            /* the nodes that `broken` counts */
    struct sw_share violation;         /* the most certain one */
    const struct sw_node_info *chosen; /* at placement, the only candidate */
    bool is_enforced;
};

/* Fills in all but the mode and the outcome. An `unavoidable` violation gets the full message with
 * its fix, and any other gets a short warning.  */
struct sw_finding sw_wording_finding(const struct sw_policy_input *input,
                                     const struct sw_tally *tally, bool unavoidable,
                                     struct sw_arena *arena);

/* Adds to `fix` how a claim could get a whole GPU. The violation is of the kind SW_SHARE_DEVICE. */
void sw_wording_add_claim_fix(const struct sw_policy_input *input, const struct sw_share *violation,
                              struct sw_buf *fix);

struct sw_finding sw_wording_no_candidates(const struct sw_policy_input *input,
                                           struct sw_arena *arena);
