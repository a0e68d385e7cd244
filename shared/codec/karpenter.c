/* karpenter.c: NodePools, and Bottlerocket's settings in an EC2NodeClass. */
#include "shared/codec/pool_source.h"

#include <ctype.h>
#include <inttypes.h>

#include "shared/json/toml.h"

enum {
    MAX_REQUIREMENTS = 100, /* as in Karpenter's own schema */
    MAX_CHOICES = 64,
};

static const char *const cloud_prefixes[] = {
    "karpenter.sh/",
    "karpenter.k8s.aws/",
    "eks.amazonaws.com/instance-",
    "eks.amazonaws.com/compute-type",
    "karpenter.azure.com/",
    "kubernetes.azure.com/",
    NULL,
};

/* Karpenter adds Gte and Lte to Kubernetes' operators. They become Gt and Lt. */
static struct sw_requirement decode_requirement(const struct sw_json *item, struct sw_arena *arena)
{
    static const enum sw_operator operators[] = {
        SW_OP_IN, SW_OP_NOT_IN, SW_OP_EXISTS, SW_OP_DOES_NOT_EXIST,
        SW_OP_GT, SW_OP_LT,     SW_OP_GT,     SW_OP_LT};
    const char *name = sw_json_required_text(item, "operator");
    struct sw_requirement requirement = {
        .key = sw_arena_text(arena, sw_json_required_text(item, "key")),
        .op = operators[sw_json_as_choice(
            SW_JSON_AT(item, "operator"),
            SW_TEXTS("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"))],
        .values = sw_decode_texts(SW_JSON_AT(item, "values"), arena),
    };
    int64_t bound;

    if (requirement.op != SW_OP_GT && requirement.op != SW_OP_LT)
        return requirement;
    if (requirement.values.count != 1 || !sw_parse_int(requirement.values.items[0], &bound) ||
        bound < 0 || bound == INT64_MAX)
        sw_json_fail(SW_JSON_AT(item, "values"), "expected one whole number");
    else if (sw_endswith(name, "e"))
        requirement.values.items[0] =
            sw_arena_printf(arena, "%" PRId64, requirement.op == SW_OP_GT ? bound - 1 : bound + 1);
    return requirement;
}

/* To Karpenter, a label and a requirement with one value are the same thing. */
static void decode_template(const struct sw_json *at, struct sw_node_template *template,
                            struct sw_arena *arena)
{
    const struct sw_json spec = sw_json_get(at, "spec");
    const struct sw_json requirements = sw_json_get(&spec, "requirements");

    sw_template_add_labels(template, SW_JSON_AT(SW_JSON_AT(at, "metadata"), "labels"), arena);
    sw_template_add_taints(template, SW_JSON_AT(&spec, "taints"), arena);
    SW_EACH (label, template->labels) {
        struct sw_requirement equal = {.key = label->key, .op = SW_OP_IN};

        *SW_PUSH(arena, equal.values) = label->value;
        *SW_PUSH(arena, template->requirements) = equal;
    }
    if (sw_count_items(&requirements) > MAX_REQUIREMENTS) {
        sw_json_fail(&requirements, "there are more than %d", MAX_REQUIREMENTS);
        return;
    }
    SW_JSON_ITEMS (item, &requirements) {
        const struct sw_requirement requirement = decode_requirement(&item, arena);

        *SW_PUSH(arena, template->requirements) = requirement;
        if (requirement.op == SW_OP_IN && requirement.values.count == 1)
            sw_labels_set(&template->labels, arena, requirement.key, requirement.values.items[0]);
    }
}

/* A pool may let each pod choose among several of NVIDIA's configs. Each choice is a template. */
static void add_each_choice(const struct sw_json *spec, struct sw_pool_source *source,
                            const struct sw_node_template *template)
{
    struct sw_arena *arena = sw_refcount_arena(source);

    SW_EACH (open, template->requirements) {
        if (!sw_is_one_of(open->key, SW_TEXTS(SW_LABEL_PLUGIN_CONFIG, SW_LABEL_MIG_CONFIG,
                                              SW_LABEL_STRATEGY, "nvidia.com/gpu.replicas")) ||
            open->op == SW_OP_DOES_NOT_EXIST || sw_labels_get(&template->labels, open->key))
            continue;
        if (open->op != SW_OP_IN || open->values.count == 0)
            sw_json_fail(spec, "the requirement on %s does not list its values", open->key);
        SW_EACH (value, open->values) {
            struct sw_node_template chosen = *template;

            if (sw_failed(spec->err))
                return;
            chosen.labels = (sw_labels){0};
            SW_EACH (label, template->labels)
                *SW_PUSH(arena, chosen.labels) = *label;
            sw_labels_set(&chosen.labels, arena, open->key, *value);
            add_each_choice(spec, source, &chosen);
        }
        return;
    }
    if (source->templates.count == MAX_CHOICES)
        sw_json_fail(spec, "it allows more than %d configs of the GPUs", MAX_CHOICES);
    *SW_PUSH(arena, source->templates) = *template;
}

static bool is_limited_to_nothing(const struct sw_json *limits)
{
    SW_JSON_MEMBERS (limit, limits)
        if (sw_is_one_of(limit.key, SW_TEXTS("cpu", "memory", "nodes", SW_GPU)) &&
            sw_decode_quantity(&limit, 1) == 0)
            return true;
    return false;
}

static void read_node_pool(const struct sw_json *object, struct sw_pool_source *source)
{
    struct sw_arena *arena = sw_refcount_arena(source);
    const struct sw_json spec = sw_json_get(object, "spec");
    const struct sw_json limits = sw_json_get(&spec, "limits"), at = sw_json_get(&spec, "template");
    const struct sw_json *class = SW_JSON_AT(SW_JSON_AT(&at, "spec"), "nodeClassRef");
    struct sw_node_template template = {0};

    sw_pool_source_note(source, &spec);
    source->karpenter.spec = sw_arena_text(arena, spec.value ? sw_json_dump(spec.value) : "{}");
    decode_template(&at, &template, arena);
    sw_labels_set(&source->selector, arena, "karpenter.sh/nodepool", source->meta.name);
    sw_labels_set(&template.labels, arena, "karpenter.sh/nodepool", source->meta.name);
    source->cloud_prefixes = cloud_prefixes;
    source->karpenter.cloud = sw_cloud_find(sw_json_text(class, "group"), &template.requirements);
    source->karpenter.gpu_limit = sw_decode_quantity(SW_JSON_AT(&limits, SW_GPU), 1);
    if (sw_streq(sw_json_text(class, "kind"), "EC2NodeClass"))
        source->karpenter.node_class = sw_decode_text(class, "name", arena);

    /* A pool with `replicas` is static, so it does not grow for a pod. */
    if (!is_limited_to_nothing(&limits) && !sw_json_get(&spec, "replicas").value)
        add_each_choice(&spec, source, &template);
}

void *sw_node_pool_decode(const struct sw_json *object, const char *none)
{
    return sw_pool_source_decode(object, none, read_node_pool);
}

/* The settings under settings.kubelet-device-plugins.nvidia, by the rest of their paths. */
struct plugin_settings {
    struct sw_arena *arena;
    sw_labels values;
};

static void keep_setting(void *context, const char *path, const char *value)
{
    struct plugin_settings *settings = context;
    const char *name = sw_startswith(path, "settings/kubelet-device-plugins/nvidia/");

    if (name)
        *SW_PUSH(settings->arena, settings->values) = (struct sw_label){
            sw_arena_text(settings->arena, name), sw_arena_text(settings->arena, value)};
}

static bool read_sharing(const sw_labels *settings, struct sw_plugin_key *plugin,
                         struct sw_arena *arena, struct sw_error *err)
{
    const char *strategy = sw_labels_first(settings, SW_TEXTS("device-sharing-strategy"));

    if (sw_is_one_of(strategy, SW_TEXTS("", "none")))
        return true;
    if (!sw_is_one_of(strategy, SW_TEXTS("time-slicing", "mps")))
        return sw_fail(err, "unknown device-sharing-strategy \"%.80s\"", strategy);

    const char *replicas = sw_labels_get(settings, sw_arena_printf(arena, "%s/replicas", strategy));
    int64_t count = 2;
    if (replicas && (!sw_parse_int(replicas, &count) || count < 2 || count > INT32_MAX))
        return sw_fail(err, "expected 2 or more replicas, found \"%.80s\"", replicas);

    plugin->sharing = sw_streq(strategy, "mps") ? SW_SHARING_MPS : SW_SHARING_TIME_SLICING;
    plugin->renames =
        !sw_labels_has(settings, sw_arena_printf(arena, "%s/rename-by-default", strategy), "false");
    plugin->gpu_replicas = plugin->least_replicas = count;
    *SW_PUSH(arena, plugin->replicas) = (struct sw_amount){SW_GPU, count};
    return true;
}

/* User data may be TOML, a NodeConfig or a script, and each sets a key as KEY=VALUE or KEY: VALUE,
 * with or without quotes. `*value` becomes NULL if only comments name the key. This fails unless
 * the key is set to one literal value. */
static bool find_assignment(const char *text, const char *key, struct sw_arena *arena,
                            const char **value, struct sw_error *err)
{
    *value = NULL;
    for (const char *at = text; *at; at++) {
        if (*at == '#' && (at == text || isspace((unsigned char)at[-1])))
            at += strcspn(at, "\n") - 1;

        const char *rest = sw_startswith(at, key);
        if (!rest || *rest == '.') /* A longer key, such as nvidia.com/mig.config.state. */
            continue;
        rest += strspn(rest, "\\\"' \t");

        bool is_assigned = *rest == '=' || *rest == ':';
        rest += is_assigned;
        rest += strspn(rest, "\\\"' \t");

        size_t length = strspn(rest, SW_LETTERS_AND_DIGITS "-_.");
        if (!is_assigned || length == 0 || !strchr("\\\"' \t\r\n,;}", rest[length]) ||
            (*value && (strlen(*value) != length || strncmp(*value, rest, length) != 0)))
            return sw_fail(err, "%s is not set to one literal value", key);
        if (!*value)
            *value = sw_arena_slice(arena, rest, length);
        at = rest + length - 1;
    }
    return true;
}

static bool read_labels(const char *user_data, struct sw_node_class *class, struct sw_error *err)
{
    struct sw_arena *arena = sw_refcount_arena(class);

    for (const char *const *key = SW_TEXTS(SW_LABEL_PLUGIN_CONFIG, SW_LABEL_MIG_CONFIG); *key;
         key++) {
        const char *value;

        if (!find_assignment(user_data, *key, arena, &value, err))
            return false;
        if (value)
            sw_labels_set(&class->labels, arena, *key, value);
    }
    return true;
}

static bool read_bottlerocket(const char *toml, struct sw_node_class *class, struct sw_error *err)
{
    struct sw_arena *arena = sw_refcount_arena(class);
    struct plugin_settings settings = {.arena = arena};

    if (!sw_toml_visit(toml, keep_setting, &settings, err))
        return false;
    SW_SORT(settings.values, sw_by_first_text);
    if (sw_labels_has(&settings.values, "enabled", "false"))
        return true;
    /* A bootstrap command can change the settings with apiclient. */
    const char *strategy;
    if (!find_assignment(toml, "device-sharing-strategy", arena, &strategy, err))
        return false;
    if (strategy && !sw_streq(strategy, "none") &&
        !sw_labels_has(&settings.values, "device-sharing-strategy", strategy))
        return sw_fail(err, "device-sharing-strategy is set outside "
                            "[settings.kubelet-device-plugins.nvidia]");

    if (sw_labels_has(&settings.values, "device-partitioning-strategy", "mig")) {
        SW_EACH (setting, settings.values) {
            const char *model = sw_startswith(setting->key, "mig/profile/");

            if (model)
                *SW_PUSH(arena, class->mig_profiles) = (struct sw_label){model, setting->value};
        }
    }
    return read_sharing(&settings.values, &class->plugin, arena, err);
}

void *sw_node_class_decode(const struct sw_json *object, const char *none)
{
    struct sw_node_class *class = sw_decode_new(sizeof *class, object, none);
    struct sw_arena *arena = sw_refcount_arena(class);
    struct sw_error err = {0};
    const struct sw_json root = sw_json_root(object->value, &err);
    const char *user_data = sw_json_text(SW_JSON_AT(&root, "spec"), "userData");

    /* The user data of any other image is a script or MIME, and does not have this name. */
    bool is_bottlerocket = strstr(user_data, "kubelet-device-plugins") != NULL;
    if (!read_labels(user_data, class, &err) ||
        (is_bottlerocket && !read_bottlerocket(user_data, class, &err)))
        sw_error_prefix(&err, "spec.userData");
    if (!is_bottlerocket && class->labels.count == 0)
        user_data = "";
    if (sw_failed(&err))
        class->problem = sw_arena_text(arena, err.message);
    class->digest = sw_hash(sw_arena_printf(arena, "%s %" PRIx64 " %s", class->meta.key,
                                            sw_hash(user_data), err.message));
    return class;
}
