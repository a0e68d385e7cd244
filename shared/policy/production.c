#include "shared/policy/production.h"

static bool is_word(const char *text, const char *word)
{
    return text && strcasecmp(text, word) == 0;
}

static bool means_production(const char *text)
{
    return is_word(text, "production") || is_word(text, "prod");
}

static const sw_labels *labels_of(const struct sw_cluster_state *cluster, const char *name)
{
    static const sw_labels none;
    const struct sw_namespace *namespace = sw_cluster_get(cluster, SW_KIND_NAMESPACE, name);

    return namespace ? &namespace->labels : &none;
}

static bool is_configured(const struct sw_settings *settings, const char *name,
                          const sw_labels *labels)
{
    SW_EACH (pattern, settings->production_patterns)
        if (sw_pattern_matches(*pattern, name))
            return true;
    SW_EACH (label, settings->production_labels)
        if (sw_labels_has(labels, label->key, label->value))
            return true;
    return false;
}

static const char *const environment_keys[] = {"environment", "env", NULL};

static bool is_conventional(const char *name, const sw_labels *labels)
{
    for (const char *const *key = environment_keys; *key; key++)
        if (means_production(sw_labels_get(labels, *key)))
            return true;
    return means_production(name);
}

bool sw_label_may_mark_production(const char *key)
{
    return sw_streq(key, SW_LABEL_PRODUCTION) || sw_is_one_of(key, environment_keys);
}

bool sw_denies_being_production(const sw_labels *labels)
{
    return is_word(sw_labels_get(labels, SW_LABEL_PRODUCTION), "false");
}

bool sw_is_production(const struct sw_cluster_state *cluster, const char *namespace)
{
    const sw_labels *labels = labels_of(cluster, namespace);

    return is_configured(cluster->settings, namespace, labels) ||
           is_word(sw_labels_get(labels, SW_LABEL_PRODUCTION), "true") ||
           (!sw_denies_being_production(labels) && is_conventional(namespace, labels));
}

bool sw_opted_out_of_production(const struct sw_cluster_state *cluster, const char *namespace)
{
    return is_conventional(namespace, labels_of(cluster, namespace)) &&
           !sw_is_production(cluster, namespace);
}
