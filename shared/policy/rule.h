/* rule.h: what a rule is. A rule reports facts about one pod on one host; modes, exemptions and
 * the count of candidates are verdict.c's business. To add one, write a file in rules/ and list it
 * in rule.c. */
#pragma once

#include "shared/policy/policy_input.h"

/* Read as: WHAT, but every node it can run on is time-sliced, HARM. FIX, or select whole GPUs. */
struct sw_explanation {
    struct sw_buf what, harm, fix;
};

struct sw_rule {
    const char *id;
    enum sw_mode default_mode;
    bool is_temporary; /* the same pod may pass later, with nothing changed in it */

    /* Namespaces where it is off unless the config names them. Ends with NULL; may be NULL. */
    const char *const *off_in;

    /* Why a node is refused. The scheduler groups equal reasons and mangles per cent signs. */
    const char *node_reason;

    /* Returns true if the pod would break the rule on `host`, and says through which share. */
    bool (*check)(const struct sw_policy_input *input, const struct sw_node_info *node,
                  struct sw_share *violation);
    void (*explain)(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out);
};

extern const struct sw_rule *const sw_rules[];
extern const size_t sw_rule_count;

/* NULL if there is none of that name. */
const struct sw_rule *sw_rule_find(const char *id);

/* The rule's mode in a namespace, before exemptions. */
enum sw_mode sw_rule_mode(const struct sw_rule *rule, const struct sw_settings *settings,
                          const char *namespace);

/* Is the rule enforced in a namespace, with no exemption in force? */
bool sw_rule_is_enforced(const struct sw_rule *rule, const struct sw_settings *settings,
                         const char *namespace, int64_t now);

extern const struct sw_rule sw_rule_replica_cap;
