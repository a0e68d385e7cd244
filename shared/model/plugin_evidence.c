#include "shared/model/plugin_evidence.h"

struct sw_plugin_evidence sw_plugin_evidence_of(const struct sw_gpu_operator *gpu_operator,
                                                const sw_labels *labels,
                                                const struct sw_plugin_evidence *earlier)
{
    const struct sw_node_config config = sw_node_config_of(gpu_operator, labels);
    struct sw_plugin_evidence evidence = {0};

    if (config.runs_plugin) {
        bool has_configs =
            gpu_operator->plugin_configs || !sw_is_set(gpu_operator->policy->plugin_config_map);

        evidence.configs = gpu_operator->plugin_configs;
        evidence.is_unreadable = config.key ? config.key->problem != NULL
                                            : evidence.configs && sw_is_set(config.key_name);
        evidence.is_known =
            has_configs && !evidence.is_unreadable && (config.key || !sw_is_set(config.key_name));
        if (config.key && config.key->sharing != SW_SHARING_NONE)
            evidence.sharing_key = config.key;
    }
    if (!evidence.sharing_key && earlier && earlier->sharing_key) {
        evidence.sharing_key = earlier->sharing_key;
        evidence.configs = earlier->configs;
        evidence.is_earlier = true;
    }
    sw_ref(evidence.configs);
    return evidence;
}

void sw_plugin_evidence_done(const struct sw_plugin_evidence *evidence)
{
    sw_unref(evidence->configs);
}

static bool explains(const struct sw_plugin_key *key, const char *resource, int64_t devices,
                     int64_t advertised)
{
    int64_t replicas = sw_plugin_key_replicas(key, resource);

    return replicas > 0 && advertised % replicas == 0 && advertised / replicas >= devices;
}

const struct sw_plugin_key *
sw_plugin_evidence_sharing_key(const struct sw_plugin_evidence *evidence, const char *resource,
                               int64_t devices, int64_t advertised)
{
    const struct sw_plugin_key *key = evidence->sharing_key;

    if (evidence->is_earlier)
        return explains(key, resource, devices, advertised) ? key : NULL;
    return sw_plugin_key_replicas(key, resource) > 0 ? key : NULL;
}

/* The label may have changed just before this process started, so every key is suspect. */
bool sw_plugin_evidence_shows_whole(const struct sw_plugin_evidence *evidence, const char *resource,
                                    int64_t devices, int64_t advertised)
{
    if (evidence->configs)
        SW_EACH (key, evidence->configs->keys)
            if (explains(key, resource, devices, advertised))
                return false;
    return evidence->is_known &&
           !sw_plugin_evidence_sharing_key(evidence, resource, devices, advertised);
}
