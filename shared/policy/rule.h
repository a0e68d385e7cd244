/* rule.h: what a rule is. A rule reports facts about one pod on one node. verdict.c applies modes
 * and exemptions, and counts the nodes. CONTRIBUTING.md shows how to add a rule. */
#pragma once

#include "shared/policy/policy_input.h"

/* The parts of a message such as "WHAT, but every node it can run on is time-sliced, HARM. FIX, or
 * select whole GPUs". `what` already describes the violation's share, and a rule may add to it. */
struct sw_explanation {
    struct sw_buf what, harm, fix;
    bool pod_cannot_move; /* so the fix suggests no other node */
};

struct sw_rule {
    const char *id;
    enum sw_mode default_mode;
    bool is_temporary; /* the same pod may pass later, with nothing changed in it */

    /* The namespaces where it is off unless the config names them, as SW_TEXTS. May be NULL. */
    const char *const *off_in;

    /* The filter's reason for refusing a node. It must have no "%", which the scheduler garbles.
     * It is the same for every node, so that the scheduler can count them together. */
    const char *node_reason;

    /* Returns true if the pod would break the rule on `node`, and then fills in `violation`. It is
     * called for one node of each group of equivalent nodes, so it must not read the node's name,
     * CPU or memory. */
    bool (*is_violated)(const struct sw_policy_input *input, const struct sw_node_info *node,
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

extern const struct sw_rule sw_rule_replica_cap, sw_rule_shared_in_production,
    sw_rule_privileged_on_shared, sw_rule_device_bypass;
