#include "shared/codec/decoders.h"

#include "shared/codec/fields.h"
#include "shared/json/yaml.h"

/* Returns false for text that is not the device plugin's. */
static bool decode_key(const char *text, struct sw_plugin_key *key)
{
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *document =
        strstr(text, "version") ? sw_yaml_parse_one(text, strlen(text), &err) : NULL;
    const struct sw_json root = sw_json_root(document, &err);
    const struct sw_json sharing = sw_json_get(&root, "sharing");
    const struct sw_json mps = sw_json_get(&sharing, "mps");
    const struct sw_json *strategy = mps.value ? &mps : SW_JSON_AT(&sharing, "timeSlicing");

    if (strategy->value)
        key->sharing = mps.value ? SW_SHARING_MPS : SW_SHARING_TIME_SLICING;
    key->fails_several = sw_json_bool(strategy, "failRequestsGreaterThanOne");
    SW_JSON_ITEMS (resource, SW_JSON_AT(strategy, "resources")) {
        int64_t count = sw_json_count_or(&resource, "replicas", 0);

        key->least_replicas = resource.index == 0 ? count : SW_MIN(key->least_replicas, count);
        if (sw_streq(sw_json_text(&resource, "name"), SW_GPU))
            key->gpu_replicas = count;
    }
    sw_json_allow_keys(&root, SW_TEXTS("version", "flags", "resources", "sharing", "imex"));
    return sw_streq(sw_json_text(&root, "version"), "v1") && !sw_failed(&err);
}

void *sw_plugin_config_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_plugin_config *config = sw_decode_new(sizeof *config, object, namespace);
    struct sw_arena *arena = sw_refcount_arena(config);

    SW_JSON_MEMBERS (member, SW_JSON_AT(object, "data")) {
        struct sw_plugin_key key = {.sharing = SW_SHARING_NONE};

        if (sw_json_is(&member, json_type_string) &&
            decode_key(json_object_get_string(member.value), &key)) {
            key.name = sw_arena_text(arena, member.key);
            *SW_PUSH(arena, config->keys) = key;
        }
    }
    return config;
}
