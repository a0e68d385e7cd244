#include "shared/policy/rule.h"

extern const struct sw_rule sw_rule_multi_replica, sw_rule_reserved_memory,
    sw_rule_unknown_gpu_resource;

const struct sw_rule *const sw_rules[] = {
    &sw_rule_multi_replica,        &sw_rule_shared_in_production, &sw_rule_replica_cap,
    &sw_rule_privileged_on_shared, &sw_rule_device_bypass,        &sw_rule_reserved_memory,
    &sw_rule_unknown_gpu_resource,
};
const size_t sw_rule_count = SW_COUNT(sw_rules);

const struct sw_rule *sw_rule_find(const char *id)
{
    for (size_t i = 0; i < sw_rule_count; i++)
        if (sw_streq(sw_rules[i]->id, id))
            return sw_rules[i];
    return NULL;
}

enum sw_mode sw_rule_mode(const struct sw_rule *rule, const struct sw_settings *settings,
                          const char *namespace)
{
    const struct sw_rule_mode *configured = sw_settings_override(settings, namespace, rule->id);

    if (!configured && rule->off_in && sw_is_one_of(namespace, rule->off_in))
        return SW_MODE_OFF;
    if (!configured)
        configured = sw_scope_rule(&settings->everywhere, rule->id);
    return configured ? configured->mode : rule->default_mode;
}
