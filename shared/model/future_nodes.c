#include "shared/model/future_nodes.h"

/* `value` is NULL for a label that is absent. */
static bool all_accept(const struct sw_future_nodes *future, const struct sw_requirement *wanted,
                       const char *value)
{
    if (!sw_requirement_accepts(wanted, value))
        return false;
    SW_EACH (requirement, future->requirements)
        if (sw_streq(requirement->key, wanted->key) && !sw_requirement_accepts(requirement, value))
            return false;
    return true;
}

static bool is_added_by_cloud(const struct sw_future_nodes *future, const char *key)
{
    if (sw_is_one_of(key, SW_TEXTS(SW_POOL_LABELS)))
        return false;
    return sw_startswith_one_of(key, SW_TEXTS("kubernetes.io/", "beta.kubernetes.io/",
                                              "node.kubernetes.io/", "topology.",
                                              "failure-domain.beta.kubernetes.io/")) ||
           (future->cloud_prefixes && sw_startswith_one_of(key, future->cloud_prefixes));
}

bool sw_future_nodes_may_meet(const struct sw_future_nodes *future,
                              const struct sw_requirement *wanted)
{
    const sw_texts *choices = wanted->op == SW_OP_IN ? &wanted->values : NULL;
    bool is_mentioned = false;

    SW_EACH (requirement, future->requirements) {
        if (!sw_streq(requirement->key, wanted->key))
            continue;
        if (requirement->op == SW_OP_DOES_NOT_EXIST)
            return sw_requirement_accepts(wanted, NULL);
        is_mentioned = true;
        if (requirement->op == SW_OP_IN && (!choices || requirement->values.count < choices->count))
            choices = &requirement->values;
    }
    if (!is_mentioned && !is_added_by_cloud(future, wanted->key))
        return sw_requirement_accepts(wanted, NULL);
    if (!choices)
        return wanted->op != SW_OP_DOES_NOT_EXIST || all_accept(future, wanted, NULL);
    SW_EACH (value, *choices)
        if (all_accept(future, wanted, *value))
            return true;
    return false;
}
