#include "shared/codec/config.h"

#include "shared/base/map.h"
#include "shared/base/names.h"
#include "shared/codec/fields.h"
#include "shared/codec/mechanisms.h"
#include "shared/json/yaml.h"
#include "shared/policy/rule.h"

static const char *const *rule_ids(struct sw_arena *arena)
{
    const char **ids = SW_NEW(arena, const char *, sw_rule_count + 1);

    for (size_t i = 0; i < sw_rule_count; i++)
        ids[i] = sw_rules[i]->id;
    return ids;
}

/* A pattern that no namespace can match would silently protect nothing. */
static const char *decode_pattern(const struct sw_json *at, const char *pattern,
                                  struct sw_arena *arena)
{
    const char *bracket = strrchr(pattern, '[');

    if (!sw_is_set(pattern) ||
        !sw_has_only(pattern, "abcdefghijklmnopqrstuvwxyz0123456789-*?[]!") ||
        (bracket && !strchr(bracket, ']')))
        sw_json_fail(at,
                     "\"%.80s\" can match no namespace: use a name in lower case, or a glob such "
                     "as \"prod-*\"",
                     pattern);
    return sw_arena_text(arena, pattern);
}

/* A label that no object can have would silently select nothing. */
static sw_labels decode_selector(const struct sw_json *map, struct sw_arena *arena)
{
    SW_JSON_MEMBERS (label, map)
        if (!sw_is_label_key(label.key) || !sw_is_label_value(sw_json_as_text(&label)))
            sw_json_fail(&label, "no object can have this label: use letters, digits, and - _ .");
    return sw_decode_labels(map, "", arena);
}

static void decode_production(const struct sw_json *root, struct sw_settings *settings,
                              struct sw_arena *arena)
{
    const struct sw_json production = sw_json_get(root, "production");

    sw_json_allow_keys(&production, SW_TEXTS("namespaces", "namespaceLabels"));
    SW_JSON_ITEMS (name, SW_JSON_AT(&production, "namespaces"))
        *SW_PUSH(arena, settings->production_patterns) =
            decode_pattern(&name, sw_json_as_text(&name), arena);
    settings->production_labels =
        decode_selector(SW_JSON_AT(&production, "namespaceLabels"), arena);
}

static void decode_mechanisms(const struct sw_json *root, struct sw_settings *settings,
                              struct sw_arena *arena)
{
    const struct sw_json mechanisms = sw_json_get(root, "sharingMechanisms");

    sw_json_allow_keys(&mechanisms, SW_TEXTS("renamed", "reservationNamespaces"));
    settings->renamed_keys = sw_renamed_keys_decode(SW_JSON_AT(&mechanisms, "renamed"), arena);
    SW_JSON_ITEMS (item, SW_JSON_AT(&mechanisms, "reservationNamespaces")) {
        const char *name = sw_json_as_text(&item);

        if (!sw_is_dns_name(name, strlen(name)))
            sw_json_fail(&item, "\"%.80s\" is not the name of a namespace", name);
        *SW_PUSH(arena, settings->reservation_namespaces) = sw_arena_text(arena, name);
    }
}

static void decode_pool_node(const struct sw_json *item, const sw_renamed_keys *renamed,
                             struct sw_declared_pool *pool, struct sw_arena *arena)
{
    const struct sw_json resources = sw_json_get(item, "resources");

    SW_JSON_MEMBERS (resource, &resources) {
        if (sw_is_one_of(resource.key, SW_TEXTS("cpu", "memory")))
            continue;
        if (!sw_resource_is_advertised(renamed, resource.key))
            sw_json_fail(&resource, "not a GPU resource such as " SW_GPU ", nor cpu or memory");
        else if (sw_decode_quantity(&resource, 1) == 0)
            sw_json_fail(&resource, "expected what one node of the pool offers, which is above 0");
    }
    sw_decode_gpu_amounts(&resources, renamed, &pool->resources, arena);
    if (pool->resources.count == 0)
        *SW_PUSH(arena, pool->resources) = (struct sw_amount){SW_GPU, SW_ANY_NUMBER};

    pool->cpu_milli = sw_decode_quantity(SW_JSON_AT(&resources, "cpu"), 1000);
    pool->memory_bytes = sw_decode_quantity(SW_JSON_AT(&resources, "memory"), 1);

    SW_JSON_ITEMS (entry, SW_JSON_AT(item, "taints")) {
        const struct sw_json effect = sw_json_get(&entry, "effect");
        const struct sw_taint taint = sw_decode_taint(&entry, arena);

        sw_json_allow_keys(&entry, SW_TEXTS("key", "value", "effect"));
        sw_json_required_text(&entry, "key");
        sw_json_required_text(&entry, "effect");
        sw_json_as_choice(&effect, SW_TEXTS("NoSchedule", "NoExecute", "PreferNoSchedule"));
        if (sw_taint_is_lasting(&taint))
            *SW_PUSH(arena, pool->taints) = taint;
    }
}

static void decode_pools(const struct sw_json *root, struct sw_settings *settings,
                         struct sw_arena *arena)
{
    static const enum sw_sharing sharings[] = {SW_SHARING_NONE, SW_SHARING_TIME_SLICING,
                                               SW_SHARING_MPS};
    struct sw_map names = {0};

    SW_JSON_ITEMS (item, SW_JSON_AT(root, "pools")) {
        const struct sw_json labels = sw_json_get(&item, "nodeLabels");
        const struct sw_json sharing = sw_json_get(&item, "sharing");
        struct sw_declared_pool pool = {.node_labels = decode_selector(&labels, arena)};

        sw_json_allow_keys(&item, SW_TEXTS("name", "nodeLabels", "sharing", "resources", "taints"));
        pool.name = sw_decode_text(&item, "name", arena);
        if (!sw_is_set(pool.name))
            pool.name = sw_arena_printf(arena, "pools[%zu]", item.index);
        pool.states_sharing = sharing.value != NULL;
        if (pool.states_sharing)
            pool.sharing =
                sharings[sw_json_as_choice(&sharing, SW_TEXTS("none", "time-slicing", "mps"))];
        if (pool.node_labels.count == 0)
            sw_json_fail(&item, "a pool needs \"nodeLabels\", or every node would belong to it");
        if (sw_map_get(&names, pool.name))
            sw_json_fail(&item, "there is already a pool named \"%.80s\"", pool.name);
        sw_map_set(&names, arena, pool.name, pool.name);
        decode_pool_node(&item, &settings->renamed_keys, &pool, arena);
        *SW_PUSH(arena, settings->pools) = pool;
    }
}

static enum sw_mode decode_mode(const struct sw_json *at)
{
    /* YAML reads a bare `off` as false. */
    if (sw_json_is(at, json_type_boolean) && !sw_json_as_bool(at))
        return SW_MODE_OFF;
    return (enum sw_mode)sw_json_as_choice(at, sw_mode_names);
}

static void decode_scope(const struct sw_json *parent, struct sw_scope *scope,
                         struct sw_arena *arena)
{
    const struct sw_json rules = sw_json_get(parent, "rules");
    const struct sw_json cap = sw_json_get(parent, "replicaCap");

    sw_json_allow_keys(&rules, rule_ids(arena));
    SW_JSON_MEMBERS (rule, &rules)
        *SW_PUSH(arena, scope->rules) =
            (struct sw_rule_mode){sw_arena_text(arena, rule.key), decode_mode(&rule)};

    scope->sets_cap = cap.value != NULL;
    scope->replica_cap = !cap.value || sw_streq(sw_json_as_text(&cap), "none")
                             ? SW_NO_CAP
                             : sw_json_as_int(&cap, 0, INT32_MAX);
}

static void decode_scopes(const struct sw_json *root, struct sw_settings *settings,
                          struct sw_arena *arena)
{
    decode_scope(root, &settings->everywhere, arena);
    SW_JSON_MEMBERS (member, SW_JSON_AT(root, "namespaces")) {
        struct sw_scope *scope = SW_PUSH(arena, settings->scopes);

        sw_json_allow_keys(&member, SW_TEXTS("rules", "replicaCap"));
        scope->pattern = decode_pattern(&member, member.key, arena);
        decode_scope(&member, scope, arena);
    }
    sw_settings_index_scopes(settings);
}

static void decode_exemptions(const struct sw_json *root, struct sw_settings *settings,
                              struct sw_arena *arena)
{
    SW_JSON_ITEMS (item, SW_JSON_AT(root, "exemptions")) {
        const struct sw_json namespace = sw_json_get(&item, "namespace");
        const struct sw_json rule = sw_json_get(&item, "rule");
        struct sw_exemption *exemption = SW_PUSH(arena, settings->exemptions);

        sw_json_allow_keys(&item, SW_TEXTS("namespace", "rule", "reason", "expires"));
        exemption->pattern =
            decode_pattern(&namespace, sw_json_required_text(&item, "namespace"), arena);
        sw_json_required_text(&item, "rule");
        exemption->rule = sw_rules[sw_json_as_choice(&rule, rule_ids(arena))]->id;
        exemption->reason = sw_arena_text(arena, sw_json_required_text(&item, "reason"));
        if (sw_is_set(sw_json_text(&item, "expires"))) /* 0 would mean never */
            exemption->expires = SW_MAX(sw_json_time(&item, "expires"), 1);
    }
}

/* The API server would refuse every pod that was given a name that is not a DNS subdomain. */
static const char *decode_scheduler_name(const struct sw_json *root, struct sw_arena *arena)
{
    const struct sw_json at = sw_json_get(root, "schedulerName");
    const char *name = sw_json_as_text(&at);

    if (!sw_is_set(name))
        return NULL;
    if (sw_is_dns_name(name, strlen(name)))
        return sw_arena_text(arena, name);
    sw_json_fail(&at, "\"%.80s\" is not a valid scheduler name: use lower case, digits and dashes",
                 name);
    return NULL;
}

static const struct sw_settings *decode_config(struct json_object *document, struct sw_error *err)
{
    SW_AUTO_UNREF struct sw_settings *settings = sw_settings_new();
    struct sw_arena *arena = sw_refcount_arena(settings);
    const struct sw_json root = sw_json_root(document, err);
    const struct sw_json autoscaled = sw_json_get(&root, "autoscaled");
    const struct sw_json workloads = sw_json_get(&root, "workloads");

    sw_json_allow_keys(&root, SW_TEXTS("production", "pools", "autoscaled", "rules", "replicaCap",
                                       "namespaces", "exemptions", "workloads", "engine", "prices",
                                       "gpuModels", "prometheus", "scorecard", "schedulerName",
                                       "sharingMechanisms"));
    decode_production(&root, settings, arena);
    decode_mechanisms(&root, settings, arena);
    decode_pools(&root, settings, arena);
    decode_scopes(&root, settings, arena);
    decode_exemptions(&root, settings, arena);
    settings->scheduler_name = decode_scheduler_name(&root, arena);
    sw_config_decode_advice(&root, settings);
    if (autoscaled.value)
        settings->autoscaled = sw_json_as_bool(&autoscaled) ? SW_AUTOSCALED_YES : SW_AUTOSCALED_NO;
    if (workloads.value)
        settings->deny_workloads = sw_json_as_choice(&workloads, SW_TEXTS("warn", "deny")) == 1;
    return sw_failed(err) ? NULL : SW_TAKE(settings);
}

const struct sw_settings *sw_config_parse(const char *text, size_t length, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *document = sw_yaml_parse_one(text, length, err);

    return document ? decode_config(document, err) : NULL;
}

/* Nothing under these keys may name a command, a file, a URL, a query or a credential. */
static const char *const installed_keys[] = {
    "production", "pools",     "autoscaled", "rules",  "replicaCap", "namespaces",
    "exemptions", "workloads", "engine",     "prices", "gpuModels",  "sharingMechanisms",
    NULL};

const struct sw_settings *sw_config_parse_installed(const char *text, size_t length,
                                                    struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *document = sw_yaml_parse_one(text, length, err);
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    sw_texts others = {0};
    if (!document)
        return NULL;

    SW_JSON_MEMBERS (member, SW_JSON_LENIENT(document))
        if (!sw_is_one_of(member.key, installed_keys))
            *SW_PUSH(&scratch, others) = sw_arena_text(&scratch, member.key);
    SW_EACH (key, others)
        json_object_object_del(document, *key);
    return decode_config(document, err);
}
