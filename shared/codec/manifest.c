#include "shared/codec/manifest.h"

#include "shared/policy/production.h"

struct walk {
    sw_manifest_visitor *visit;
    sw_manifest_error_handler *on_error; /* may be NULL */
    void *context;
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

static void visit_value(const struct walk *walk, const struct sw_json *place,
                        const char *list_version, const char *list_kind);

static void visit_objects(const struct walk *walk, const struct sw_json *place,
                          const char *list_version, const char *list_kind)
{
    const struct sw_json object = sw_json_root(place->value, place->err);

    if (!place->value)
        return;
    if (sw_json_is(place, json_type_array)) {
        SW_JSON_ITEMS (item, &object)
            visit_value(walk, &item, list_version, list_kind);
        return;
    }
    if (!sw_json_is(place, json_type_object)) {
        sw_fail(place->err, "expected a Kubernetes object, found %.60s",
                sw_json_dump(place->value));
        place->err->line = sw_json_line(place);
        return;
    }

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_json items = sw_json_get(&object, "items");
    const char *kind = sw_json_text(&object, "kind");
    const char *version = sw_json_text(&object, "apiVersion");

    refuse_wrong_case(&object, version, kind);
    refuse_placeholders(&object, kind);
    if (sw_endswith(kind, "List") && (items.value || sw_streq(kind, "List"))) {
        const char *item_kind = sw_arena_slice(&scratch, kind, strlen(kind) - strlen("List"));

        SW_JSON_ITEMS (item, &items)
            visit_value(walk, &item, sw_is_set(item_kind) ? version : "", item_kind);
    } else if (!sw_failed(place->err)) {
        walk->visit(&object, sw_is_set(version) ? version : list_version,
                    sw_is_set(kind) ? kind : list_kind, walk->context);
    }
}

static void visit_value(const struct walk *walk, const struct sw_json *place,
                        const char *list_version, const char *list_kind)
{
    if (sw_failed(place->err))
        return;
    visit_objects(walk, place, list_version, list_kind);
    if (walk->on_error && sw_failed(place->err)) {
        walk->on_error(place->err, walk->context);
        *place->err = (struct sw_error){0};
    }
}

void sw_manifest_visit_all(struct json_object *documents, sw_manifest_visitor *visit,
                           sw_manifest_error_handler *on_error, void *context)
{
    visit_value(&(struct walk){visit, on_error, context}, SW_JSON_LENIENT(documents), "", "");
}

bool sw_manifest_visit(struct json_object *documents, sw_manifest_visitor *visit, void *context,
                       struct sw_error *err)
{
    const struct sw_json root = sw_json_root(documents, err);

    visit_value(&(struct walk){.visit = visit, .context = context}, &root, "", "");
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

    if (!sw_is_set(kind_name))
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
