/* verdict.h: the one judgement behind admission, the binding guard, the filter, check and audit. */
#pragma once

#include "shared/policy/finding.h"
#include "shared/policy/rule.h"

/* "allow", "exempt", "audit", "warn" or "deny". */
const char *sw_outcome_name(enum sw_outcome outcome);

struct sw_verdict {
    struct sw_arena arena;
    enum sw_outcome outcome; /* the hardest among the findings */
    SW_LIST(struct sw_finding) findings;
    int64_t replicas; /* the most shared replicas that the pod could come to hold */
};

void sw_verdict_done(struct sw_verdict *verdict);
#define SW_AUTO_VERDICT SW_CLEANUP(sw_verdict_done)

/* The finding's texts are not copied. */
void sw_verdict_add(struct sw_verdict *verdict, struct sw_finding finding);

/* Judges a pod by all the hosts where it could land. */
SW_MUST_USE struct sw_verdict sw_verdict_admit(const struct sw_policy_input *input);

/* Judges a pod on one host, which may be `&sw_node_unseen`. At placement an enforced rule that
 * might be broken denies; in an audit, doubt is no finding. */
SW_MUST_USE struct sw_verdict sw_verdict_place(const struct sw_policy_input *input,
                                               const struct sw_node_info *node);

/* The same judgement at placement, without the words. */
struct sw_filter_result {
    const struct sw_rule *rule; /* the enforced rule that keeps the pod off the host, or NULL */
    bool in_doubt;              /* only because something is not known yet */
    bool whatever_node;         /* the node has no part in it */
};
struct sw_filter_result sw_verdict_filter(const struct sw_policy_input *input,
                                          const struct sw_node_info *node);

/* Would the pod break a rule on the host, even one that only warns or audits? */
bool sw_violates_any_rule(const struct sw_policy_input *input, const struct sw_node_info *node);

/* Would a host that time-slices this resource, and no other, be refused for that? */
bool sw_verdict_forbids_sharing(const struct sw_policy_input *input, const char *resource);

/* The replicas that the pod may come to hold, if it could as well land where it holds none;
 * else 0. */
int64_t sw_verdict_optional_replicas(const struct sw_policy_input *input);

/* What the namespace's other pods leave of its cap; INT64_MAX if none is enforced. */
int64_t sw_verdict_replicas_left(const struct sw_policy_input *input);
