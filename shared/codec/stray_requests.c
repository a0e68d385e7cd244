#include "shared/codec/stray_requests.h"

#include <stdio.h>

#include "shared/codec/gpu_setting.h"
#include "shared/codec/kinds.h"
#include "shared/codec/mechanisms.h"

/* Only the first requests in an object are reported, to keep the output short. */
enum {
    MAX_REQUESTS_IN_OBJECT = 20
};

/* Kinds with these endings make nodes, or limit their use. */
static const char *const other_kind_endings[] = {
    "Quota",       "Queue",        "LimitRange",      "PodGroup",          "Flavor",
    "Provisioner", "NodePool",     "NodeGroup",       "Nodegroup",         "NodeClaim",
    "NodeClass",   "NodeTemplate", "NodeFeature",     "InstanceGroup",     "Machine",
    "MachineSet",  "MachinePool",  "MachineTemplate", "MachineDeployment", "SchedulerConfiguration",
    NULL,
};

/* Kinds with these endings watch GPU use, but may also run a container of their own. */
static const char *const watcher_kind_endings[] = {"Autoscaler", "Rule", "Dashboard", "Monitor",
                                                   NULL};

/* These fields are not searched. They select or describe nodes, set quotas, or hold status or
 * prose. Ray's rayStartParams only repeats the requests of its pod template. */
static const char *const other_fields[] = {
    "status",
    "labels",
    "nodeSelector",
    "matchLabels",
    "selector",
    "affinity",
    "tolerations",
    "taints",
    "capacity",
    "allocatable",
    "hard",
    "quota",
    "resourceQuota",
    "resourceQuotas",
    "resourceQuotaSpec",
    "nodePools",
    "nodeGroups",
    "managedNodeGroups",
    "description",
    "rayStartParams",
    "nodeLabels",
    NULL,
};

struct search {
    const struct sw_templates_read *read;
    sw_stray_request_handler *handler;
    const void *context;
    size_t found;
};

/* What counts as a request in a part of an object. */
enum scope {
    ANY_SETTING,
    RESOURCES_IN_TEXT, /* in a program's own configuration, "gpus: 2" asks Kubernetes for nothing */
};

struct spec_key {
    char text[32];
};

static struct spec_key key_of(const struct json_object *spec)
{
    struct spec_key key;

    snprintf(key.text, sizeof key.text, "%p", (const void *)spec);
    return key;
}

static const bool with_gpus = true, without_gpus = false;

void sw_templates_read_add(struct sw_templates_read *read, const struct sw_json *spec,
                           const struct sw_pod *pod)
{
    sw_map_set(&read->specs, read->arena, sw_arena_text(read->arena, key_of(spec->value).text),
               pod->gpu ? &with_gpus : &without_gpus);
    read->has_gpu_pod |= pod->gpu != NULL;
}

/* Returns whether the pod has GPUs, or NULL if this is not a spec that was read. */
static const bool *find_read_spec(const struct search *search, const struct json_object *spec)
{
    return spec && search->read->specs.count > 0
               ? sw_map_get(&search->read->specs, key_of(spec).text)
               : NULL;
}

static void report(struct search *search, const struct sw_json *at, const char *what,
                   bool names_resource)
{
    if (search->found++ < MAX_REQUESTS_IN_OBJECT)
        search->handler(&(struct sw_stray_request){at, what, names_resource}, search->context);
}

static void report_setting(struct search *search, const struct sw_json *at, const char *name,
                           const char *value)
{
    SW_AUTO_BUF struct sw_buf what = {0};

    sw_buf_printf(&what, "\"%.45s: %.45s\"", name, value);
    report(search, at, what.data, false);
}

/* Returns "" for anything but a scalar. */
static const char *scalar_text(struct json_object *value)
{
    bool is_scalar = value && !json_object_is_type(value, json_type_object) &&
                     !json_object_is_type(value, json_type_array);

    return is_scalar ? json_object_get_string(value) : "";
}

static const char *member_text(const struct sw_json *mapping, const char *key)
{
    return scalar_text(json_object_object_get(mapping->value, key));
}

static bool repeats_a_limit(const struct sw_json *request)
{
    const struct sw_json *list = request->parent;

    return list->key && sw_streq(list->key, "requests") &&
           json_object_object_get(json_object_object_get(list->parent->value, "limits"),
                                  request->key);
}

/* Returns the amount that a mapping gives for the thing that it names, or "". */
static const char *amount_in(const struct sw_json *mapping)
{
    for (const char *const *key =
             SW_TEXTS("quantity", "count", "amount", "number", "num", "value", "default");
         *key; key++)
        if (sw_is_set(member_text(mapping, *key)))
            return member_text(mapping, *key);
    return "";
}

/* A field that has a resource's name is a request whatever its value, unless that is 0. */
static bool requests_resource(const struct sw_json *at, const char *value)
{
    const char *list = at->parent->key ? at->parent->key : "";

    if (sw_is_one_of(value, SW_TEXTS("", "0")))
        return false;
    if (sw_is_one_of(list, SW_TEXTS("annotations", "podAnnotations")))
        return sw_is_amount(value) && sw_mechanism_key_find(sw_renamed_keys_get(), at->key, true);
    if (sw_is_gpu_resource(at->key))
        return true;

    /* Elsewhere such a name is more likely a node's label, as "nvidia.com/gpu.memory" is. */
    bool lists_resources =
        strcasestr(list, "limit") || strcasestr(list, "request") || strcasestr(list, "resource");
    return lists_resources && sw_resource_looks_like_gpu_part(at->key) && sw_is_amount(value);
}

/* Returns whether the scalar is a request, as the value of its own field or of an enclosing list.
 */
static bool search_field(struct search *search, const struct sw_json *at, const char *value)
{
    const char *name = at->key ? at->key : at->parent->key;

    if (!name)
        return false;
    if (at->key && requests_resource(at, value)) {
        if (!repeats_a_limit(at))
            report(search, at, name, true);
        return true;
    }
    if (at->key && !sw_streq(name, "key")) {
        /* The name is a value, as in `{name: nvidia.com/gpu, quantity: 2}` or `{name: gpus, value:
         * 2}`. */
        bool is_name = sw_streq(name, "name") || sw_is_gpu_resource(value);
        enum sw_gpu_setting setting =
            is_name ? sw_gpu_setting_of(value, amount_in(at->parent)) : SW_SETTING_OTHER;

        if (setting == SW_SETTING_NAMES_RESOURCE)
            report(search, at, value, true);
        else if (setting == SW_SETTING_SUGGESTS_GPUS && !search->read->has_gpu_pod)
            report_setting(search, at, value, amount_in(at->parent));
        if (setting != SW_SETTING_OTHER)
            return true;
    }
    if (sw_gpu_setting_of(name, value) == SW_SETTING_OTHER &&
        !sw_is_one_of(name, SW_TEXTS("resourceClaimName", "resourceClaimTemplateName")))
        return false;
    if (!at->key || !repeats_a_limit(at))
        report_setting(search, at, name, value);
    return true;
}

/* Beside a pod that has GPUs, a setting in a string most likely tells its program how to use them.
 */
static void search_text(struct search *search, const struct sw_json *at, const char *text,
                        enum scope scope)
{
    SW_AUTO_BUF struct sw_buf what = {0};
    enum sw_gpu_setting setting = sw_gpu_setting_in_text(text, &what);

    if (setting == SW_SETTING_NAMES_RESOURCE) {
        report(search, at, what.data, true);
    } else if (setting == SW_SETTING_SUGGESTS_GPUS && scope == ANY_SETTING &&
               !search->read->has_gpu_pod) {
        SW_AUTO_BUF struct sw_buf quoted = {0};

        sw_buf_printf(&quoted, "\"%.90s\"", what.data);
        report(search, at, quoted.data, false);
    }
}

static void search_value(struct search *search, const struct sw_json *at, enum scope scope);

static void search_members(struct search *search, const struct sw_json *mapping, enum scope scope)
{
    const bool *has_gpus = find_read_spec(search, mapping->value);
    bool is_template =
        find_read_spec(search, json_object_object_get(mapping->value, "spec")) != NULL;

    SW_JSON_MEMBERS (member, mapping) {
        bool was_read =
            has_gpus &&
            sw_is_one_of(member.key, SW_TEXTS("containers", "initContainers", "ephemeralContainers",
                                              "resourceClaims", "annotations", "overhead"));

        if (sw_is_one_of(member.key, other_fields) ||
            (sw_streq(member.key, "metadata") && (is_template || !mapping->parent)))
            continue;
        if (!was_read)
            search_value(search, &member, scope);
        else if (!*has_gpus) /* it may be a launcher, whose arguments describe other pods */
            search_value(search, &member, RESOURCES_IN_TEXT);
    }
}

/* In sliceward's own config, `pools[].resources` is what each node of the pool offers. */
static bool is_pool_capacity(const struct sw_json *at)
{
    const struct sw_json *pool = at->parent, *pools = pool ? pool->parent : NULL;

    return pools && pools->key && sw_streq(pools->key, "pools") && at->key &&
           sw_streq(at->key, "resources") && json_object_object_get(pool->value, "nodeLabels") &&
           !json_object_object_get(at->value, "limits") &&
           !json_object_object_get(at->value, "requests");
}

/* A group such as `gpu: {count: 2, type: A100}` is one request. */
static void search_mapping(struct search *search, const struct sw_json *at, enum scope scope)
{
    const char *name = at->key || !at->parent ? at->key : at->parent->key;
    bool is_group = scope == ANY_SETTING && name && sw_name_stands_for_gpus(name);
    size_t before = search->found;

    if (is_pool_capacity(at))
        return;
    if (is_group && (sw_streq(member_text(at, "enabled"), "false") || sw_streq(amount_in(at), "0")))
        return;
    search_members(search, at, scope);
    if (!is_group || search->found > before)
        return;

    for (const char *const *value = SW_TEXTS(
             amount_in(at), member_text(at, "type"), member_text(at, "model"),
             member_text(at, "name"), member_text(at, "deviceName"), member_text(at, "enabled"));
         *value; value++) {
        if (sw_gpu_setting_of(name, *value) != SW_SETTING_OTHER) {
            report_setting(search, at, name, *value);
            return;
        }
    }
}

static void search_value(struct search *search, const struct sw_json *at, enum scope scope)
{
    if (sw_json_is(at, json_type_object)) {
        search_mapping(search, at, scope);
    } else if (sw_json_is(at, json_type_array)) {
        SW_JSON_ITEMS (item, at)
            search_value(search, &item, scope);
    } else {
        const char *value = scalar_text(at->value);

        if (scope != ANY_SETTING || !search_field(search, at, value))
            search_text(search, at, value, scope);
    }
}

/* Searches only what has the form of a container's `resources.limits` or `resources.requests`. */
static void search_container_resources(struct search *search, const struct sw_json *at)
{
    if (sw_json_is(at, json_type_array))
        SW_JSON_ITEMS (item, at)
            search_container_resources(search, &item);
    if (!sw_json_is(at, json_type_object) || find_read_spec(search, at->value))
        return;
    SW_JSON_MEMBERS (member, at) {
        if (at->key && sw_streq(at->key, "resources") &&
            sw_is_one_of(member.key, SW_TEXTS("limits", "requests")))
            search_value(search, &member, ANY_SETTING);
        else if (!sw_is_one_of(member.key, other_fields))
            search_container_resources(search, &member);
    }
}

static bool ends_with_one_of(const char *kind, const char *const *endings)
{
    while (*endings && !sw_endswith(kind, *endings))
        endings++;
    return *endings != NULL;
}

static bool may_request_gpus(const char *api_version, const char *kind)
{
    enum sw_kind known = sw_kind_find(api_version, kind);

    if (known != SW_KIND_COUNT)
        return known == SW_KIND_CONFIG_MAP;
    return !ends_with_one_of(kind, other_kind_endings) || sw_streq(kind, "VirtualMachine");
}

void sw_stray_requests_find(const struct sw_json *object, const char *api_version, const char *kind,
                            const struct sw_templates_read *read, sw_stray_request_handler *handler,
                            const void *context)
{
    struct search search = {.read = read, .handler = handler, .context = context};
    bool holds_files = sw_is_one_of(kind, SW_TEXTS("ConfigMap", "Secret"));

    if (sw_kind_find(api_version, kind) == SW_KIND_POD) /* other fields can only hold anchors */
        search_value(&search, SW_JSON_AT(object, "spec"), ANY_SETTING);
    else if (ends_with_one_of(kind, watcher_kind_endings))
        search_container_resources(&search, object);
    else if (may_request_gpus(api_version, kind))
        search_value(&search, object, holds_files ? RESOURCES_IN_TEXT : ANY_SETTING);
}
