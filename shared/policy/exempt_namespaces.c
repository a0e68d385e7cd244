#include "shared/policy/exempt_namespaces.h"

static const char *label_of(const struct sw_cluster_state *cluster, const char *name,
                            const char *key)
{
    const struct sw_namespace *namespace = sw_cluster_get(cluster, SW_KIND_NAMESPACE, name);

    if (sw_streq(key, "kubernetes.io/metadata.name"))
        return name; /* The API server gives every namespace this label. */
    return namespace ? sw_labels_get(&namespace->labels, key) : NULL;
}

static bool selects(const struct sw_cluster_state *cluster, const sw_selector_term *selector,
                    const char *namespace)
{
    SW_EACH (requirement, *selector)
        if (!sw_requirement_accepts(requirement, label_of(cluster, namespace, requirement->key)))
            return false;
    return true;
}

bool sw_webhooks_exempt(const struct sw_cluster_state *cluster, const char *namespace)
{
    const struct sw_webhook_config *config;
    bool is_installed = false;

    SW_COW_EACH (config, cluster->objects[SW_KIND_WEBHOOK_CONFIG]) {
        SW_EACH (selector, config->namespace_selectors) {
            if (selects(cluster, selector, namespace))
                return false;
            is_installed = true;
        }
    }
    return is_installed;
}
