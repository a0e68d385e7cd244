#include "shared/codec/manifest.h"

#include "shared/policy/production.h"

struct walk {
    sw_manifest_visitor *visit;
    sw_manifest_error_handler *on_error; /* may be NULL */
    void *context;
    struct sw_error *err;
};

/* Passing over a `kind: namespace` would let production go unseen. */
static void refuse_wrong_case(const struct sw_json *object, const char *version, const char *kind)
{
    for (size_t i = 0; i < SW_KIND_COUNT; i++)
        if (strcasecmp(kind, sw_kinds[i].name) == 0 && !sw_streq(kind, sw_kinds[i].name) &&
            sw_kind_find(version, sw_kinds[i].name) == i)
            sw_json_fail(SW_JSON_AT(object, "kind"), "unknown value \"%s\"; did you mean \"%s\"?",
                         kind, sw_kinds[i].name);
}

static void refuse_if_placeholder(struct sw_json at, struct sw_error *err)
{
    const char *text = sw_json_as_text(&at);

    at.err = err;
    if (strstr(text, "{{") || strstr(text, "${") || strstr(text, "$("))
        sw_json_fail(&at, "\"%.80s\" is a placeholder, not a name", text);
}

/* In quotes a placeholder is valid YAML, and would pass for a namespace that is not production. */
static void refuse_placeholders(const struct sw_json *object, const char *kind)
{
    const struct sw_json metadata = sw_json_get(SW_JSON_LENIENT(object->value), "metadata");

    refuse_if_placeholder(sw_json_get(&metadata, "namespace"), object->err);
    if (sw_streq(kind, sw_kinds[SW_KIND_NAMESPACE].name))
        SW_JSON_MEMBERS (label, SW_JSON_AT(&metadata, "labels"))
            if (sw_label_may_mark_production(label.key))
                refuse_if_placeholder(label, object->err);
}

/* What an object is if it does not say so itself. */
struct type {
    const char *version, *kind;
};

static struct type type_of_items(const char *list_version, const char *list_kind,
                                 struct sw_arena *arena)
{
    const char *kind = sw_arena_slice(arena, list_kind, strlen(list_kind) - strlen("List"));

    return (struct type){sw_is_set(kind) ? list_version : "", kind};
}

static void visit_value(const struct walk *walk, struct json_object *value, unsigned line,
                        struct type implied);

static void visit_items(const struct walk *walk, const struct sw_json *items, struct type implied)
{
    SW_JSON_ITEMS (item, items)
        visit_value(walk, item.value, sw_json_line(&item), implied);
}

static void visit_mapping(const struct walk *walk, const struct sw_json *object,
                          struct type implied)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_json items = sw_json_get(object, "items");
    const char *kind = sw_json_text(object, "kind");
    const char *version = sw_json_text(object, "apiVersion");

    refuse_wrong_case(object, version, kind);
    refuse_placeholders(object, kind);
    if (sw_endswith(kind, "List") && (items.value || sw_streq(kind, "List")))
        visit_items(walk, &items, type_of_items(version, kind, &scratch));
    else if (!sw_failed(walk->err))
        walk->visit(object, sw_is_set(version) ? version : implied.version,
                    sw_is_set(kind) ? kind : implied.kind, walk->context);
}

static void visit_value(const struct walk *walk, struct json_object *value, unsigned line,
                        struct type implied)
{
    const struct sw_json root = sw_json_root(value, walk->err);

    if (!value || sw_failed(walk->err))
        return;
    if (sw_json_is(&root, json_type_array)) {
        visit_items(walk, &root, implied);
    } else if (sw_json_is(&root, json_type_object)) {
        visit_mapping(walk, &root, implied);
    } else {
        sw_fail(walk->err, "expected a Kubernetes object, found %.60s", sw_json_dump(value));
        walk->err->line = line;
    }
    if (walk->on_error && sw_failed(walk->err)) {
        walk->on_error(walk->err, walk->context);
        *walk->err = (struct sw_error){0};
    }
}

static bool visit_part(struct json_object *value, unsigned line, const struct sw_file_list *list,
                       void *context)
{
    const struct walk *walk = context;
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    visit_value(walk, value, line,
                list ? type_of_items(list->api_version, list->kind, &scratch)
                     : (struct type){"", ""});
    return !sw_failed(walk->err);
}

void sw_manifest_visit_all(const struct sw_object_file *file, sw_manifest_visitor *visit,
                           sw_manifest_error_handler *on_error, void *context)
{
    struct sw_error err = {0};

    sw_object_file_visit(file, visit_part, &(struct walk){visit, on_error, context, &err});
}

bool sw_manifest_visit(const struct sw_object_file *file, sw_manifest_visitor *visit, void *context,
                       struct sw_error *err)
{
    sw_object_file_visit(file, visit_part, &(struct walk){visit, NULL, context, err});
    return !sw_failed(err);
}

void sw_manifest_objects_done(struct sw_manifest_objects *found)
{
    for (size_t kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_objects_unref(&found->objects[kind]);
    sw_arena_done(&found->arena);
}

void sw_manifest_objects_add(const struct sw_json *object, const char *api_version,
                             const char *kind_name, void *context)
{
    struct sw_manifest_objects *found = context;
    enum sw_kind kind = sw_kind_find(api_version, kind_name);

    /* kubectl prints a List's kind after its items, and the cut can be inside the word. */
    if (sw_startswith("List", kind_name) && sw_json_get(object, "items").value)
        sw_json_fail(object, SW_CUT_OFF_LIST);
    else if (!sw_is_set(kind_name))
        sw_json_fail(object, "this is not a Kubernetes object: it has no \"kind\"");
    if (kind == SW_KIND_COUNT)
        return;

    const char *name = sw_json_required_text(SW_JSON_AT(object, "metadata"), "name");
    const void *decoded =
        sw_decode_stored(kind, object, found->namespace ? found->namespace : "default");
    if (decoded)
        *SW_PUSH(&found->arena, found->objects[kind]) = decoded;
    else
        sw_error_prefix(object->err, "%s%s%.100s", kind_name, sw_is_set(name) ? " " : "", name);
}
