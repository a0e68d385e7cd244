/* plugin_config.c: the GPU Operator's ClusterPolicy, and the ConfigMaps that it names. */
#include "shared/codec/decoders.h"

#include "shared/codec/fields.h"
#include "shared/json/yaml.h"
#include "shared/model/gpu_operator.h"

enum {
    MAX_PLAIN_KEY_BYTES = 4096 /* a longer key is parsed only if it has a word that we look for */
};

const struct sw_field_mask sw_cluster_policy_mask[] = {
    {.key = "metadata", .members = sw_meta_mask},
    {.key = "spec",
     .members = SW_MASK({.key = "devicePlugin"}, {.key = "migManager"}, {.key = "mig"})},
    {.key = "status", .members = SW_MASK({.key = "namespace"})},
    {0},
};

void *sw_cluster_policy_decode(const struct sw_json *object, const char *none)
{
    struct sw_cluster_policy *policy = sw_decode_new(sizeof *policy, object, none);
    struct sw_arena *arena = sw_refcount_arena(policy);
    struct sw_error err = {0};
    const struct sw_json root = sw_json_root(object->value, &err);
    const struct sw_json spec = sw_json_get(&root, "spec");
    const struct sw_json *plugin = SW_JSON_AT(SW_JSON_AT(&spec, "devicePlugin"), "config");
    const struct sw_json *mig = SW_JSON_AT(SW_JSON_AT(&spec, "migManager"), "config");

    policy->namespace = sw_decode_text(SW_JSON_AT(&root, "status"), "namespace", arena);
    policy->plugin_config_map = sw_decode_text(plugin, "name", arena);
    policy->default_key = sw_decode_text(plugin, "default", arena);
    policy->mig_config_map = sw_decode_text(mig, "name", arena);
    policy->default_layout = sw_decode_text(mig, "default", arena);
    policy->mig_strategy = sw_decode_text(SW_JSON_AT(&spec, "mig"), "strategy", arena);

    const struct sw_json *enabled = SW_JSON_AT(SW_JSON_AT(&spec, "devicePlugin"), "enabled");
    policy->deploys_plugin = (!enabled->value || sw_json_as_bool(enabled)) && !sw_failed(&err);
    if (sw_failed(&err))
        policy->problem = sw_arena_text(arena, err.message);
    policy->digest = sw_hash(
        sw_arena_printf(arena, "%s/%d/%s/%s/%s/%s/%s/%s", err.message, policy->deploys_plugin,
                        policy->namespace, policy->plugin_config_map, policy->default_key,
                        policy->mig_config_map, policy->default_layout, policy->mig_strategy));
    return policy;
}

/* The plugin reads its config with Go's JSON decoder, which ignores the case of a field's name. */
static struct sw_json field(const struct sw_json *object, const char *name)
{
    SW_JSON_MEMBERS (member, object)
        if (strcasecmp(member.key, name) == 0)
            return member;
    return sw_json_get(object, name);
}
#define FIELD(object, name) ((const struct sw_json[]){field(object, name)})

static void decode_sharing(const struct sw_json *sharing, struct sw_plugin_key *key,
                           struct sw_arena *arena)
{
    const struct sw_json mps = field(sharing, "mps");
    const struct sw_json *strategy = mps.value ? &mps : FIELD(sharing, "timeSlicing");

    if (strategy->value)
        key->sharing = mps.value ? SW_SHARING_MPS : SW_SHARING_TIME_SLICING;
    key->renames = sw_json_as_bool(FIELD(strategy, "renameByDefault"));
    key->fails_several = sw_json_as_bool(FIELD(strategy, "failRequestsGreaterThanOne"));
    SW_JSON_ITEMS (resource, FIELD(strategy, "resources")) {
        const struct sw_json replicas = field(&resource, "replicas");
        const char *name = sw_json_as_text(FIELD(&resource, "name"));
        int64_t count = replicas.value ? sw_json_as_int(&replicas, 0, INT32_MAX) : 0;

        if (resource.index == SW_MAX_GPU_RESOURCES) {
            sw_json_fail(&resource, "there are more than %d resources", SW_MAX_GPU_RESOURCES);
            return;
        }
        name = sw_arena_printf(arena, "%s%s", strchr(name, '/') ? "" : "nvidia.com/", name);
        *SW_PUSH(arena, key->replicas) = (struct sw_amount){name, count};
        key->least_replicas = resource.index == 0 ? count : SW_MIN(key->least_replicas, count);
    }
    key->gpu_replicas = sw_amounts_get(&key->replicas, SW_GPU);
}

/* The plugin ignores fields that it does not know, and takes a missing version for v1. */
static void decode_key(const struct sw_json *root, struct sw_plugin_key *key,
                       struct sw_arena *arena)
{
    const struct sw_json version = field(root, "version");
    const char *strategy = sw_json_as_text(FIELD(FIELD(root, "flags"), "migStrategy"));

    if (!sw_is_one_of(sw_json_as_text(&version), SW_TEXTS("", "v1")))
        sw_json_fail(&version, "expected \"v1\"");
    if (sw_is_set(strategy))
        key->mig_strategy = sw_arena_text(arena, strategy);
    decode_sharing(FIELD(root, "sharing"), key, arena);
}

static bool has_only_plugin_fields(const struct sw_json *root)
{
    SW_JSON_MEMBERS (member, root)
        if (!sw_is_one_of(member.key, SW_TEXTS("version", "flags", "resources", "sharing", "imex")))
            return false;
    return sw_json_get(root, "version").value != NULL;
}

static void decode_layouts(const struct sw_json *layouts, struct sw_plugin_config *config)
{
    struct sw_arena *arena = sw_refcount_arena(config);

    SW_JSON_MEMBERS (member, layouts) {
        struct sw_mig_config *layout = SW_PUSH(arena, config->layouts);

        layout->name = sw_arena_text(arena, member.key);
        SW_JSON_ITEMS (item, &member) {
            struct sw_mig_entry *entry = SW_PUSH(arena, layout->entries);

            entry->gpus = (int64_t)sw_count_items(SW_JSON_AT(&item, "devices"));
            entry->is_filtered = sw_json_get(&item, "device-filter").value != NULL;
            SW_JSON_MEMBERS (slice, SW_JSON_AT(&item, "mig-devices"))
                *SW_PUSH(arena, entry->slices) = (struct sw_amount){
                    sw_arena_text(arena, slice.key), sw_json_as_int(&slice, 0, INT16_MAX)};
        }
    }
    if (sw_failed(layouts->err))
        config->layouts.count = 0;
}

static void add_key(struct sw_plugin_config *config, const char *name, const char *text)
{
    struct sw_arena *arena = sw_refcount_arena(config);
    struct sw_plugin_key key = {.name = sw_arena_text(arena, name)};
    struct sw_error err = {0};
    size_t length = strlen(text);

    if (length > MAX_PLAIN_KEY_BYTES && !strcasestr(text, "sharing") &&
        !strstr(text, "mig-configs") && !strstr(text, "version: v1"))
        sw_fail(&err, "it is not a config of the device plugin");

    SW_AUTO_JSON struct json_object *document =
        sw_failed(&err) ? NULL : sw_yaml_parse_one(text, length, &err);
    const struct sw_json root = sw_json_root(document, &err);

    decode_key(&root, &key, arena);
    if (sw_streq(name, "config.yaml"))
        decode_layouts(SW_JSON_AT(&root, "mig-configs"), config);
    if (sw_failed(&err))
        key = (struct sw_plugin_key){key.name, .problem = sw_arena_text(arena, err.message)};
    else
        config->is_for_plugin |= key.sharing != SW_SHARING_NONE || has_only_plugin_fields(&root);
    key.text = sw_arena_text(arena, text);
    *SW_PUSH(arena, config->keys) = key;
    config->digest = (config->digest * 31 + sw_hash(name)) * 31 + sw_hash(text);
}

void *sw_plugin_config_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_plugin_config *config = sw_decode_new(sizeof *config, object, namespace);

    config->digest = sw_hash(config->meta.key);
    SW_JSON_MEMBERS (member, SW_JSON_AT(object, "data"))
        if (!member.value || sw_json_is(&member, json_type_string))
            add_key(config, member.key, member.value ? json_object_get_string(member.value) : "");
    return config;
}
