#include "shared/model/settings.h"

#include <fnmatch.h>

#include "shared/base/time_text.h"

const char *const sw_mode_names[] = {"off", "audit", "warn", "enforce", NULL};

struct sw_settings *sw_settings_new(void)
{
    struct sw_settings *settings = sw_refcount_new(sizeof *settings, NULL);

    settings->everywhere = (struct sw_scope){.pattern = "*", .replica_cap = SW_NO_CAP};
    settings->engine = (struct sw_engine_settings){
        .window_seconds = 7 * SW_DAY,
        .idle_below = 5,
        .under_used_below = 40,
        .memory_under_used_below = 30,
        .low_below = 25,
        .medium_below = 70,
        .memory_basis = SW_MEMORY_PEAK,
        .memory_margin = 1.3,
        .max_replicas = 4,
        .production_load_limit = 70,
        .headroom = 10,
    };
    return settings;
}

bool sw_window_parse(const char *text, int64_t *seconds, struct sw_error *err)
{
    if (!sw_duration_parse(text, seconds) || *seconds < 15 * SW_MINUTE || *seconds > 90 * SW_DAY)
        return sw_fail(err, "expected a duration from 15m to 90d, such as 7d or 36h");
    return true;
}

bool sw_pattern_matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

const struct sw_rule_mode *sw_scope_rule(const struct sw_scope *scope, const char *rule)
{
    SW_EACH (entry, scope->rules)
        if (sw_streq(entry->rule, rule))
            return entry;
    return NULL;
}

void sw_settings_index_scopes(struct sw_settings *settings)
{
    struct sw_arena *arena = sw_refcount_arena(settings);

    SW_EACH (scope, settings->scopes) {
        sw_map_set(&settings->scopes_by_pattern, arena, scope->pattern, scope);
        if (strpbrk(scope->pattern, "*?["))
            *SW_PUSH(arena, settings->wildcard_scopes) = scope;
    }
}

static bool decides(const struct sw_scope *scope, const char *rule)
{
    return rule ? sw_scope_rule(scope, rule) != NULL : scope->sets_cap;
}

/* Returns the scope that sets `rule` for a namespace, or its cap if `rule` is NULL. */
static const struct sw_scope *deciding_scope(const struct sw_settings *settings,
                                             const char *namespace, const char *rule)
{
    const struct sw_scope *own = sw_map_get(&settings->scopes_by_pattern, namespace);

    if (own && decides(own, rule))
        return own;
    SW_EACH (scope, settings->wildcard_scopes)
        if (decides(*scope, rule) && sw_pattern_matches((*scope)->pattern, namespace))
            return *scope;
    return NULL;
}

const struct sw_rule_mode *sw_settings_override(const struct sw_settings *settings,
                                                const char *namespace, const char *rule)
{
    const struct sw_scope *scope = deciding_scope(settings, namespace, rule);

    return scope ? sw_scope_rule(scope, rule) : NULL;
}

int64_t sw_settings_replica_cap(const struct sw_settings *settings, const char *namespace)
{
    const struct sw_scope *scope = deciding_scope(settings, namespace, NULL);

    return (scope ? scope : &settings->everywhere)->replica_cap;
}

bool sw_exemption_has_expired(const struct sw_exemption *exemption, int64_t now)
{
    return exemption->expires != 0 && now >= exemption->expires;
}

const struct sw_exemption *sw_settings_exemption(const struct sw_settings *settings,
                                                 const char *namespace, const char *rule,
                                                 int64_t now)
{
    SW_EACH (exemption, settings->exemptions)
        if (sw_streq(exemption->rule, rule) && !sw_exemption_has_expired(exemption, now) &&
            sw_pattern_matches(exemption->pattern, namespace))
            return exemption;
    return NULL;
}
