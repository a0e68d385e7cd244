/* verdict.h: applies the rules to a pod. Admission, the binding guard, the filter, `check` and
 * `audit` all call it. */
#pragma once

#include "shared/policy/finding.h"
#include "shared/policy/rule.h"

/* "allow", "exempt", "audit", "warn" or "deny". */
extern const char *const sw_outcome_names[];

struct sw_verdict {
    struct sw_arena arena;
    enum sw_outcome outcome; /* the most severe of the findings */
    SW_LIST(struct sw_finding) findings;
};

void sw_verdict_done(struct sw_verdict *verdict);
#define SW_AUTO_VERDICT SW_CLEANUP(sw_verdict_done)

/* The finding for a pod that certainly breaks the rule. The caller fills in its texts. */
struct sw_finding sw_verdict_finding(const struct sw_policy_input *input,
                                     const struct sw_rule *rule);

/* The finding's texts are not copied. */
void sw_verdict_add(struct sw_verdict *verdict, struct sw_finding finding);

/* Judges a pod on all its candidate nodes. An enforced rule denies it if it breaks the rule on
 * every one of them, and warns if it does on some. A new pod with nodeName is never bound, so it is
 * judged on that node, as at placement. */
SW_MUST_USE struct sw_verdict sw_verdict_admit(const struct sw_policy_input *input);

/* Would that deny the pod? This writes no message for a broken rule. */
bool sw_verdict_would_deny(const struct sw_policy_input *input);

/* Judges a pod on one node, which may be `&sw_node_unseen`. If the sharing is unknown, an enforced
 * rule denies at placement, but gives no finding in an audit. */
SW_MUST_USE struct sw_verdict sw_verdict_place(const struct sw_policy_input *input,
                                               const struct sw_node_info *node);

/* The same judgement at placement, without the cost of writing messages. */
struct sw_filter_result {
    const struct sw_rule *rule; /* the enforced rule that keeps the pod off the node, or NULL */
    bool sharing_unknown;       /* it does so only because the sharing is unknown */
    bool on_any_node;           /* the cause is in the pod, not in the node */
};
struct sw_filter_result sw_verdict_filter(const struct sw_policy_input *input,
                                          const struct sw_node_info *node);

/* Would the pod break a rule on the node, even one that only warns or audits? */
bool sw_violates_any_rule(const struct sw_policy_input *input, const struct sw_node_info *node);

/* The rule by which the filter would refuse a node because it shares this one resource, or NULL.
 * `replicas_add_up` describes that node: it may be one where several replicas are a larger share.
 */
const struct sw_rule *sw_verdict_forbids_sharing(const struct sw_policy_input *input,
                                                 const char *resource, bool replicas_add_up);

/* The same, for a node that would give the pod's claims shares of its GPUs. */
const struct sw_rule *sw_verdict_forbids_shared_claims(const struct sw_policy_input *input);

/* The namespace's cap, less what its other pods hold. INT64_MAX if no cap is enforced. */
int64_t sw_verdict_replicas_left(const struct sw_policy_input *input);

static inline bool sw_cap_is_enforced(const struct sw_policy_input *input)
{
    return sw_verdict_replicas_left(input) != INT64_MAX;
}
