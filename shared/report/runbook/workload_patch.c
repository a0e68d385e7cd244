#include "shared/report/runbook/workload_patch.h"

#include "shared/model/steering_labels.h"
#include "shared/policy/steering.h"
#include "shared/report/runbook/steps.h"

enum {
    DEFAULT_TOLERATION_SECONDS = 300,
};

/* A custom kind takes only a merge patch, which would replace a whole list of containers. KServe's
 * predictor has its resources outside any list. */
static const struct owner_kind {
    const char *kind, *api_version, *resource;
    bool has_template;
} owner_kinds[] = {
    {"Deployment", "apps/v1", "deployments.apps", true},
    {"StatefulSet", "apps/v1", "statefulsets.apps", true},
    {"InferenceService", "serving.kserve.io/v1beta1", "inferenceservices.serving.kserve.io", false},
};

/* The new value of a server's memory setting, in the place where the container has it. */
struct server_change {
    const struct sw_container *container; /* NULL if nothing changes */
    const char *list_name;                /* "command" or "args"; NULL for a variable */
    sw_texts list, old_list;
    const char *value, *old_value; /* the second is NULL if the setting is not there today */
};

struct difference {
    const struct sw_gpu_spec *from, *to;
    bool changes_affinity, is_undo;
    const struct server_change *server;
    struct sw_arena *arena;
};

static void set_null(struct json_object *object, const char *key)
{
    sw_json_set(object, key, NULL);
}

static bool same_amounts(const sw_amounts *a, const sw_amounts *b)
{
    SW_EACH (amount, *a)
        if (sw_amounts_get(b, amount->resource) != amount->count)
            return false;
    return a->count == b->count;
}

/* A manifest may repeat a limit as a request, so the old resource goes from both. */
static void set_resources(struct json_object *holder, const sw_amounts *from, const sw_amounts *to)
{
    struct json_object *resources = sw_json_set_object(holder, "resources");

    for (const char *const *key = SW_TEXTS("limits", "requests"); *key; key++) {
        struct json_object *amounts = sw_json_set_object(resources, *key);

        SW_EACH (amount, *from)
            set_null(amounts, amount->resource);
        SW_EACH (amount, *to)
            if (sw_streq(*key, "limits"))
                sw_json_set_int(amounts, amount->resource, amount->count);
    }
}

static void set_server(const struct difference *difference, struct json_object *container)
{
    const struct server_change *server = difference->server;
    const sw_texts list = difference->is_undo ? server->old_list : server->list;
    const char *value = difference->is_undo ? server->old_value : server->value;

    if (server->list_name && list.count > 0) {
        sw_json_set_texts(container, server->list_name, list);
    } else if (server->list_name) {
        set_null(container, server->list_name);
    } else {
        struct json_object *variable =
            sw_json_append(sw_json_set_array(container, "env"), sw_json_new_object());

        sw_json_set_text(variable, "name", server->container->reserved_memory->setting);
        sw_json_set_text(variable, value ? "value" : "$patch", value ? value : "delete");
    }
}

static void set_containers(const struct difference *difference, struct json_object *spec,
                           bool has_template)
{
    const struct sw_container *server = difference->server->container;

    for (size_t i = 0; i < difference->from->containers.count; i++) {
        const struct sw_container *from = &difference->from->containers.items[i],
                                  *to = &difference->to->containers.items[i];
        bool is_resized = !same_amounts(&from->gpus, &to->gpus);
        bool is_server = server && sw_streq(server->name, from->name);
        if (!is_resized && !is_server)
            continue;

        struct json_object *container;
        if (has_template) {
            const char *key = from->kind == SW_CONTAINER_APP ? "containers" : "initContainers";
            struct json_object *list = json_object_object_get(spec, key);

            container =
                sw_json_append(list ? list : sw_json_set_array(spec, key), sw_json_new_object());
            sw_json_set_text(container, "name", from->name);
        } else {
            container = sw_json_set_object(spec, "model");
        }
        if (is_resized)
            set_resources(container, &from->gpus, &to->gpus);
        if (is_server)
            set_server(difference, container);
    }
}

static void set_selector(const struct difference *difference, struct json_object *spec)
{
    const sw_labels *from = &difference->from->node_selector, *to = &difference->to->node_selector;

    if (to->count == 0 && from->count > 0) {
        set_null(spec, "nodeSelector");
        return;
    }
    SW_EACH (label, *from)
        if (!sw_labels_get(to, label->key))
            set_null(sw_json_ensure_object(spec, "nodeSelector"), label->key);
    SW_EACH (label, *to)
        if (!sw_labels_has(from, label->key, label->value))
            sw_json_set_text(sw_json_ensure_object(spec, "nodeSelector"), label->key, label->value);
}

/* The API server gives these to every pod. */
static bool is_default_toleration(const struct sw_toleration *toleration)
{
    return toleration->has_seconds && toleration->seconds == DEFAULT_TOLERATION_SECONDS &&
           sw_is_one_of(toleration->key,
                        SW_TEXTS("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"));
}

/* Returns a new array, or NULL if it would be empty. */
static struct json_object *encode_tolerations(const struct sw_gpu_spec *spec)
{
    struct json_object *list = NULL;

    SW_EACH (toleration, spec->tolerations) {
        if (is_default_toleration(toleration))
            continue;
        list = list ? list : sw_json_new_array();

        struct json_object *item = sw_json_append(list, sw_json_new_object());
        const struct sw_label fields[] = {{"key", toleration->key},
                                          {"operator", toleration->op},
                                          {"value", toleration->value},
                                          {"effect", toleration->effect}};
        for (size_t i = 0; i < SW_COUNT(fields); i++)
            if (sw_is_set(fields[i].value))
                sw_json_set_text(item, fields[i].key, fields[i].value);
        if (toleration->has_seconds)
            sw_json_set_int(item, "tolerationSeconds", toleration->seconds);
    }
    return list;
}

static bool is_steering(const struct sw_requirement *requirement, const sw_selector_term *added)
{
    SW_EACH (other, *added)
        if (sw_streq(other->key, requirement->key) && other->op == requirement->op &&
            other->values.items == requirement->values.items)
            return true;
    return sw_is_steering_label(requirement->key);
}

static struct json_object *encode_term(const sw_selector_term *term, struct sw_arena *arena)
{
    static const char *const operators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
    const sw_selector_term added = sw_steering_added(term, arena);
    struct json_object *encoded = sw_json_new_object();

    SW_EACH (requirement, *term) {
        if (is_steering(requirement, &added))
            continue;

        const char *key = requirement->on_name ? "matchFields" : "matchExpressions";
        struct json_object *list = json_object_object_get(encoded, key);
        struct json_object *item =
            sw_json_append(list ? list : sw_json_set_array(encoded, key), sw_json_new_object());
        sw_json_set_text(item, "key", requirement->on_name ? "metadata.name" : requirement->key);
        sw_json_set_text(item, "operator", operators[requirement->op]);
        if (requirement->values.count > 0)
            sw_json_set_texts(item, "values", requirement->values);
    }
    return encoded;
}

/* Returns the pod's own required terms as a new array, or NULL if they accept every node. */
static struct json_object *encode_terms(const struct sw_gpu_spec *spec, struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *terms = sw_json_new_array();

    SW_EACH (term, spec->affinity) {
        if (sw_requires_room_label(term) || sw_placed_label_in(term))
            continue;
        if (json_object_object_length(sw_json_append(terms, encode_term(term, arena))) == 0)
            return NULL;
    }
    return json_object_array_length(terms) > 0 ? SW_TAKE(terms) : NULL;
}

static void set_affinity(const struct difference *difference, struct json_object *spec)
{
    static const char required[] = "requiredDuringSchedulingIgnoredDuringExecution";
    SW_AUTO_JSON struct json_object *from = encode_terms(difference->from, difference->arena);
    SW_AUTO_JSON struct json_object *to = encode_terms(difference->to, difference->arena);

    if (!difference->changes_affinity || json_object_equal(from, to))
        return;

    struct json_object *affinity =
        sw_json_set_object(sw_json_set_object(spec, "affinity"), "nodeAffinity");
    if (to)
        sw_json_set(sw_json_set_object(affinity, required), "nodeSelectorTerms", SW_TAKE(to));
    else
        set_null(affinity, required);
}

static void set_placement(const struct difference *difference, struct json_object *spec)
{
    SW_AUTO_JSON struct json_object *from = encode_tolerations(difference->from);
    SW_AUTO_JSON struct json_object *to = encode_tolerations(difference->to);

    set_selector(difference, spec);
    set_affinity(difference, spec);
    if (!json_object_equal(from, to))
        sw_json_set(spec, "tolerations", SW_TAKE(to));
}

/* Returns the length of the flag at the start of `text`, with "_" for any "-", or 0. */
static size_t flag_length(const char *text, const char *flag)
{
    size_t length = 0;

    for (; flag[length] != '\0'; length++)
        if ((text[length] == '_' ? '-' : text[length]) != flag[length])
            return 0;
    return strchr(" =", text[length]) ? length : 0;
}

/* Replaces the number after the flag's last mention. It fails if there is no such number. */
static bool replace_flag(sw_texts *list, const char *flag, const char *value,
                         struct sw_arena *arena)
{
    for (size_t i = list->count; i-- > 0;) {
        const char *word = list->items[i];

        for (const char *at = word + strlen(word); at-- > word;) {
            size_t length = flag_length(at, flag);
            if (length == 0)
                continue;

            const char *number = at + length;
            if (*number == '\0' && i + 1 < list->count)
                number = word = list->items[++i];
            number += strspn(number, " =\"'");

            size_t digits = strspn(number, "0123456789.");
            list->items[i] = sw_arena_printf(arena, "%.*s%s%s", (int)(number - word), word, value,
                                             number + digits);
            return digits > 0;
        }
    }
    return false;
}

static void copy_list(struct server_change *change, const char *name, sw_texts list,
                      struct sw_arena *arena)
{
    change->list_name = name;
    change->old_list = list;
    change->list = (sw_texts){0};
    SW_EACH (word, list)
        *SW_PUSH(arena, change->list) = *word;
}

/* A shell's script takes no more arguments. */
static bool takes_more_arguments(const struct sw_container *container)
{
    for (size_t i = 0; i < container->command.count + container->args.count; i++) {
        const char *word = i < container->command.count
                               ? container->command.items[i]
                               : container->args.items[i - container->command.count];

        if (strpbrk(word, " \n"))
            return false;
    }
    return true;
}

/* This fails if the manifest does not show where the setting comes from. */
static bool find_server_change(const struct sw_planned_workload *workload,
                               struct server_change *change, struct sw_arena *arena)
{
    if (!workload->server)
        return true;
    SW_EACH (container, workload->pod->gpu->containers)
        if (container->reserved_memory && container->gpus.count > 0)
            change->container = container;
    change->value = sw_arena_printf(arena, "%g", workload->server_fraction);
    if (!change->container)
        return false;

    const struct sw_container *container = change->container;
    const struct sw_reserved_memory *server = container->reserved_memory;
    if (server->setting[0] != '-') { /* a variable, which a script could set again */
        if (!server->is_default)
            change->old_value = sw_arena_printf(arena, "%g", server->fraction);
        return server->is_default || takes_more_arguments(container);
    }
    copy_list(change, "args", container->args, arena);
    if (server->is_default) {
        *SW_PUSH(arena, change->list) =
            sw_arena_printf(arena, "%s=%s", server->setting, change->value);
        /* Where there are no arguments, new ones would replace the image's own. */
        return takes_more_arguments(container) &&
               container->args.count + container->command.count > 0;
    }
    if (replace_flag(&change->list, server->setting, change->value, arena))
        return true;
    copy_list(change, "command", container->command, arena);
    return replace_flag(&change->list, server->setting, change->value, arena);
}

static void describe_resize(const struct sw_planned_workload *workload, sw_texts *changes,
                            struct sw_arena *arena)
{
    const struct sw_label *label = &workload->pool->label;

    if (!workload->pod || !workload->planned_pod) {
        *SW_PUSH(arena, *changes) = sw_arena_printf(arena, "ask for %s", workload->resource);
        if (label->key)
            *SW_PUSH(arena, *changes) =
                sw_arena_printf(arena, "select %s=%s", label->key, label->value);
        return;
    }

    const struct difference difference = {workload->pod->gpu, workload->planned_pod->gpu,
                                          workload->changes_affinity, .arena = arena};
    SW_AUTO_JSON struct json_object *placement = sw_json_new_object();
    SW_EACH (old, difference.from->demand)
        if (!sw_streq(old->resource, workload->resource))
            *SW_PUSH(arena, *changes) = sw_arena_printf(arena, "ask for %s in place of %s",
                                                        workload->resource, old->resource);
    SW_EACH (old, difference.from->node_selector)
        if (!sw_labels_get(&difference.to->node_selector, old->key))
            *SW_PUSH(arena, *changes) = sw_arena_printf(arena, "stop selecting %s", old->key);
    SW_EACH (new, difference.to->node_selector)
        if (!sw_labels_has(&difference.from->node_selector, new->key, new->value))
            *SW_PUSH(arena, *changes) =
                sw_arena_printf(arena, "select %s=%s", new->key, new->value);

    set_placement(&difference, placement);
    for (const char *const *key = SW_TEXTS("affinity", "tolerations"); *key; key++) {
        struct json_object *value;

        if (json_object_object_get_ex(placement, *key, &value))
            *SW_PUSH(arena, *changes) =
                sw_arena_printf(arena, "set %s to %s", *key, sw_json_dump(value));
    }
}

static const struct owner_kind *find_kind(const struct sw_planned_workload *workload,
                                          const struct sw_workload *owner)
{
    for (size_t i = 0; i < SW_COUNT(owner_kinds); i++) {
        const struct owner_kind *kind = &owner_kinds[i];

        if (!sw_streq(kind->kind, owner->kind))
            continue;
        if (kind->has_template)
            return kind;

        /* A predictor's arguments are partly its ServingRuntime's, and it has its own scaling. */
        if (workload->change == SW_WORKLOAD_RESIZED && !workload->server && workload->pod &&
            sw_labels_has(&workload->pod->gpu->labels, "component", "predictor"))
            return kind;
    }
    return NULL;
}

static const char *write_patch(const struct sw_planned_workload *workload,
                               const struct sw_workload *owner, const struct owner_kind *kind,
                               const struct difference *difference)
{
    SW_AUTO_JSON struct json_object *patch =
        sw_json_new_resource(kind->api_version, kind->kind, owner->name);
    struct json_object *spec = sw_json_set_object(patch, "spec");

    sw_json_set_text(sw_json_ensure_object(patch, "metadata"), "namespace", workload->namespace);
    if (workload->change == SW_WORKLOAD_SCALED_TO_ZERO) {
        sw_json_set_int(spec, "replicas", difference->is_undo ? (int64_t)workload->pods.count : 0);
    } else {
        spec = kind->has_template ? sw_json_set_object(sw_json_set_object(spec, "template"), "spec")
                                  : sw_json_set_object(spec, "predictor");
        set_containers(difference, spec, kind->has_template);
        set_placement(difference, spec);
    }
    return sw_yaml_text(patch, difference->arena);
}

static const char *why_by_hand(const struct sw_planned_workload *workload,
                               const struct owner_kind *kind, struct server_change *server,
                               struct sw_arena *arena)
{
    if (workload->is_sessions)
        return "These are notebook sessions, so the change goes into the spawner's settings, such "
               "as kubespawner_override in JupyterHub's profile, and applies to new sessions.";
    if (!workload->pod)
        return "It has no pod now, so sliceward cannot see its spec.";
    if (!kind)
        return "sliceward does not know where this object keeps those settings.";
    if (!find_server_change(workload, server, arena))
        return "Its pod does not show where the server's memory setting can be changed.";
    return NULL;
}

struct sw_workload_patch sw_workload_patch_of(const struct sw_planned_workload *workload,
                                              struct sw_arena *arena)
{
    const struct sw_pod *pod = workload->pod;
    bool is_resized = workload->change == SW_WORKLOAD_RESIZED;
    struct sw_workload_patch patch = {.owner = pod && !workload->is_sessions ? pod->gpu->top_owner
                                                                             : workload->workload};
    struct server_change server = {0};

    if (is_resized)
        describe_resize(workload, &patch.changes, arena);
    else
        *SW_PUSH(arena, patch.changes) = "scale it to zero";
    if (workload->server)
        *SW_PUSH(arena, patch.changes) = sw_arena_printf(
            arena, "set %s to %g", workload->server->setting, workload->server_fraction);

    const struct owner_kind *kind = find_kind(workload, &patch.owner);
    patch.why_by_hand = why_by_hand(workload, kind, &server, arena);
    if (patch.why_by_hand || !pod || !kind)
        return patch;

    const struct sw_gpu_spec *now = pod->gpu, *then = is_resized ? workload->planned_pod->gpu : now;
    const struct difference forward = {now,   then,    workload->changes_affinity,
                                       false, &server, arena},
                            back = {then, now, workload->changes_affinity, true, &server, arena};
    patch.resource = kind->resource;
    patch.type = kind->has_template ? "strategic" : "merge";
    patch.rolls_out = kind->has_template;
    patch.file_name = sw_yaml_file_name(
        SW_TEXTS(workload->namespace,
                 sw_arena_slice(arena, kind->resource, strcspn(kind->resource, ".")),
                 workload->workload.name),
        arena);
    patch.content = write_patch(workload, &patch.owner, kind, &forward);
    patch.undo = write_patch(workload, &patch.owner, kind, &back);
    return patch;
}
