/* verdict.h: the one judgement behind admission, the binding guard, the filter, check and audit. */
#pragma once

#include "shared/policy/rule.h"

/* The rule named in a finding that no rule made. */
#define SW_NO_CANDIDATES "no-candidates"

/* From mildest to hardest. */
enum sw_outcome {
    SW_OUTCOME_CLEAN,
    SW_OUTCOME_EXEMPT,
    SW_OUTCOME_AUDITED,
    SW_OUTCOME_WARNED,
    SW_OUTCOME_DENIED,
};

/* "allow", "exempt", "audit", "warn" or "deny". */
const char *sw_outcome_name(enum sw_outcome outcome);

struct sw_finding {
    const char *rule;
    enum sw_mode mode;
    enum sw_outcome outcome;
    bool certain;          /* the rule is broken wherever the pod lands */
    const char *message;   /* starts with the rule, and ends with the fix if it is certain */
    const char *container; /* the one at fault, or "" */
    const char *fix;       /* that fix alone, or "" */
};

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
SW_MUST_USE struct sw_verdict sw_verdict_admit(const struct sw_case *c);

/* Judges a pod on one host, which may be `&sw_host_unseen`. At placement an enforced rule that
 * might be broken denies; in an audit, doubt is no finding. */
SW_MUST_USE struct sw_verdict sw_verdict_place(const struct sw_case *c, const struct sw_host *host);

/* The same judgement at placement, without the words. */
struct sw_bar {
    const struct sw_rule *rule; /* the enforced rule that keeps the pod off the host, or NULL */
    bool in_doubt;              /* only because something is not known yet */
    bool whatever_node;         /* the node has no part in it */
};
struct sw_bar sw_verdict_bar(const struct sw_case *c, const struct sw_host *host);

/* Would the pod break a rule on the host, even one that only warns or audits? */
bool sw_verdict_objects(const struct sw_case *c, const struct sw_host *host);

/* Would a host that time-slices this resource, and no other, be refused for that? */
bool sw_verdict_bars_sharing(const struct sw_case *c, const char *resource);

/* The replicas that the pod may come to hold, if it could as well land where it holds none;
 * else 0. */
int64_t sw_verdict_optional_replicas(const struct sw_case *c);

/* What the namespace's other pods leave of its cap; INT64_MAX if none is enforced. */
int64_t sw_verdict_replicas_left(const struct sw_case *c);
