/* policy.c: do the rules cover everything that they should? */
#include <ctype.h>

#include "shared/policy/production.h"
#include "shared/report/doctor/doctor.h"

/* This is true of "prod-eu" and "shop.live", but not of "product-search" or "pre-prod". */
static bool sounds_like_production(const char *text, struct sw_arena *arena)
{
    bool found = false;

    for (const char *rest = text; *rest != '\0'; rest += strspn(rest, "-_.")) {
        char *word = (char *)sw_arena_slice(arena, rest, strcspn(rest, "-_."));

        rest += strlen(word);
        for (char *at = word; *at != '\0'; at++)
            *at = (char)tolower((unsigned char)*at);
        if (sw_is_one_of(word, SW_TEXTS("non", "pre", "not")))
            return false;
        found |= sw_is_one_of(word, SW_TEXTS("prod", "production", "prd", "live"));
    }
    return found;
}

static void check_namespace(struct sw_doctor_check *check, const struct sw_namespace *namespace)
{
    bool looks_like_production = sounds_like_production(namespace->meta.name, check->arena);

    SW_EACH (label, namespace->labels)
        looks_like_production |= sounds_like_production(label->value, check->arena);
    if (looks_like_production && !sw_is_production(check->cluster, namespace->meta.name) &&
        !sw_denies_being_production(&namespace->labels))
        sw_doctor_warning(check, namespace->meta.name,
                          "These namespaces look like production, but are allowed to share GPUs.",
                          "List them under production.namespaces in the config, or label "
                          "them " SW_LABEL_PRODUCTION "=true (or false).");
}

static void check_limits(struct sw_doctor_check *check)
{
    static const char fix[] =
        "Set replicaCap in the config, or give each namespace a ResourceQuota on the GPU resource.";
    const struct sw_cluster_state *cluster = check->cluster;
    bool any_limit = cluster->settings->everywhere.replica_cap != SW_NO_CAP, any_sharing = false;
    const struct sw_quota *quota;
    struct sw_map settled = {0}; /* the namespaces that have a quota, or have been looked at */
    sw_texts unlimited = {0};

    SW_COW_EACH (quota, cluster->objects[SW_KIND_QUOTA])
        if (quota->limits_gpus)
            sw_map_add_key(&settled, check->arena, quota->meta.namespace);
    any_limit |= settled.count > 0;
    SW_EACH (profile, check->analysis->usage.workloads)
        if (profile->shares && sw_map_add_key(&settled, check->arena, profile->namespace) &&
            sw_settings_replica_cap(cluster->settings, profile->namespace) == SW_NO_CAP)
            *SW_PUSH(check->arena, unlimited) = profile->namespace;
    SW_EACH (namespace, unlimited)
        sw_doctor_warning(check, *namespace,
                          "These namespaces use shared GPUs with no cap or quota, so any of them "
                          "can take every replica.",
                          fix);

    SW_EACH (group, cluster->equivalence->all)
        any_sharing |=
            sw_is_surely_shared(sw_node_sharing(group->nodes.items[0], check->analysis->now));
    SW_EACH (scope, cluster->settings->scopes)
        any_limit |= scope->replica_cap != SW_NO_CAP;
    if (any_sharing && !any_limit && unlimited.count == 0)
        sw_doctor_warning(check, NULL,
                          "The cluster has shared GPUs, but no namespace has a cap or a quota.",
                          fix);
}

void sw_check_policy(struct sw_doctor_check *check)
{
    const struct sw_namespace *namespace;

    SW_COW_EACH (namespace, check->cluster->objects[SW_KIND_NAMESPACE])
        check_namespace(check, namespace);
    if (check->cluster->equivalence->may_have_empty_pools &&
        check->cluster->equivalence->pools.count == 0)
        sw_doctor_warning(check, NULL,
                          "The cluster is autoscaled and no pools are declared or discovered, so "
                          "sliceward cannot "
                          "tell whether a pool that has no nodes is shared.",
                          "Declare each GPU pool under \"pools\" in the config.");
    check_limits(check);
}
