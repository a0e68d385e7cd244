/* policy.c: do the rules reach everything that they should? */
#include <ctype.h>

#include "shared/policy/production.h"
#include "shared/report/doctor/doctor.h"

/* "prod-eu" and "shop.live", but not "product-search" or "pre-prod". */
static bool sounds_like_production(const char *text, struct sw_arena *arena)
{
    bool found = false;

    for (const char *rest = text; *rest; rest += strspn(rest, "-_.")) {
        char *word = (char *)sw_arena_slice(arena, rest, strcspn(rest, "-_."));

        rest += strlen(word);
        for (char *at = word; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        if (sw_is_one_of(word, SW_TEXTS("non", "pre", "not")))
            return false;
        found |= sw_is_one_of(word, SW_TEXTS("prod", "production", "prd", "live"));
    }
    return found;
}

static void check_namespaces(struct sw_diagnosis *d)
{
    const struct sw_namespace *namespace;
    sw_texts uncovered = {0};

    SW_COW_EACH (namespace, d->cluster->objects[SW_KIND_NAMESPACE]) {
        bool suspect = sounds_like_production(namespace->meta.name, &d->arena);

        SW_EACH (label, namespace->labels)
            suspect |= sounds_like_production(label->value, &d->arena);
        if (suspect && !sw_is_production(d->cluster, namespace->meta.name) &&
            !sw_denies_being_production(&namespace->labels))
            *SW_PUSH(&d->arena, uncovered) = namespace->meta.name;
    }
    sw_diagnose(
        d, SW_SEVERITY_WARNING, &uncovered,
        "These namespaces look like production, but may share GPUs.",
        "Name them under production.namespaces in the config, or label them " SW_LABEL_PRODUCTION
        "=true (or false).");
}

static bool is_limited(const struct sw_cluster_state *cluster, const char *namespace)
{
    const struct sw_quota *quota;

    SW_COW_EACH (quota, cluster->objects[SW_KIND_QUOTA])
        if (quota->limits_gpus && sw_streq(quota->meta.namespace, namespace))
            return true;
    return sw_settings_replica_cap(cluster->settings, namespace) != SW_NO_CAP;
}

static void check_limits(struct sw_diagnosis *d)
{
    const struct sw_settings *settings = d->cluster->settings;
    bool any_limit = settings->everywhere.replica_cap != SW_NO_CAP, any_sharing = false;
    static const char fix[] =
        "Set replicaCap in the config, or give each namespace a ResourceQuota on the GPU resource.";
    const struct sw_quota *quota;
    sw_texts unlimited = {0};

    SW_EACH (profile, d->analysis->usage.workloads)
        if (profile->shares && !sw_texts_contain(&unlimited, profile->namespace) &&
            !is_limited(d->cluster, profile->namespace))
            *SW_PUSH(&d->arena, unlimited) = profile->namespace;
    sw_diagnose(
        d, SW_SEVERITY_WARNING, &unlimited,
        "These namespaces use shared GPUs with no cap or quota, so one can take every replica.",
        fix);

    SW_EACH (pool, d->cluster->equivalence->all)
        any_sharing |= sw_is_surely_shared(sw_node_sharing(pool->nodes.items[0], d->analysis->now));
    SW_EACH (scope, settings->scopes)
        any_limit |= scope->replica_cap != SW_NO_CAP;
    SW_COW_EACH (quota, d->cluster->objects[SW_KIND_QUOTA])
        any_limit |= quota->limits_gpus;
    if (any_sharing && !any_limit && unlimited.count == 0)
        sw_diagnose(d, SW_SEVERITY_WARNING, NULL,
                    "There are shared pools, but no namespace has a cap or a quota.", fix);
}

void sw_check_policy(struct sw_diagnosis *d)
{
    check_namespaces(d);
    if (d->cluster->equivalence->may_hide_pools)
        sw_diagnose(d, SW_SEVERITY_WARNING, NULL,
                    "The fleet is autoscaled and no pools are declared, so a pod that selects no "
                    "pool gets a warning where it might be denied.",
                    "Declare each GPU pool under \"pools\" in the config.");
    check_limits(d);
}
