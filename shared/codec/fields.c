#include "shared/codec/fields.h"

#include "shared/base/intern.h"
#include "shared/base/names.h"
#include "shared/model/quantity.h"

const struct sw_field_mask sw_meta_mask[] = {
    {.key = "name"},
    {.key = "namespace"},
    {.key = "uid"},
    {.key = "resourceVersion"},
    {.key = "creationTimestamp"},
    {0},
};

const char *sw_decode_text(const struct sw_json *object, const char *key, struct sw_arena *arena)
{
    return sw_arena_text(arena, sw_json_text(object, key));
}

const char *sw_decode_word(const struct sw_json *object, const char *key, struct sw_arena *arena)
{
    return sw_intern(arena, sw_json_text(object, key));
}

size_t sw_count_items(const struct sw_json *list)
{
    return sw_json_is(list, json_type_array) ? json_object_array_length(list->value) : 0;
}

void *sw_decode_new(size_t size, const struct sw_json *object, const char *namespace)
{
    const struct sw_json metadata = sw_json_get(object, "metadata");
    const char *name = sw_json_text(&metadata, "name");
    const char *stated = sw_json_text(&metadata, "namespace");
    const char *uid = sw_json_text(&metadata, "uid");
    const char *version = sw_json_text(&metadata, "resourceVersion");
    const char *prefix = "";

    if (namespace)
        prefix = sw_is_set(stated) ? stated : namespace;

    /* Its own text follows the struct, so a pod without GPUs takes a single allocation. */
    size_t text_bytes = strlen(prefix) + strlen(name) + strlen(uid) + strlen(version) + 4;
    struct sw_meta *meta = sw_refcount_new(size + text_bytes, NULL);
    char *text = (char *)meta + size;
    char *name_at = stpcpy(stpcpy(text, prefix), namespace ? "/" : "");
    char *uid_at = stpcpy(name_at, name) + 1;
    char *version_at = stpcpy(uid_at, uid) + 1;
    stpcpy(version_at, version);

    *meta = (struct sw_meta){.key = text, .name = name_at, .uid = uid_at, .version = version_at};
    meta->namespace = sw_intern(sw_refcount_arena(meta), prefix);
    meta->created = sw_json_time(&metadata, "creationTimestamp");
    return meta;
}

sw_labels sw_decode_labels(const struct sw_json *map, const char *prefix, struct sw_arena *arena)
{
    size_t count = 0;

    SW_JSON_MEMBERS (member, map)
        count += sw_startswith(member.key, prefix) != NULL;

    sw_labels labels = {SW_NEW(arena, struct sw_label, count), 0};
    SW_JSON_MEMBERS (member, map)
        if (sw_startswith(member.key, prefix))
            labels.items[labels.count++] = (struct sw_label){
                sw_intern(arena, member.key), sw_arena_text(arena, sw_json_as_text(&member))};
    SW_SORT(labels, sw_by_first_text);
    return labels;
}

sw_texts sw_decode_texts(const struct sw_json *list, struct sw_arena *arena)
{
    sw_texts texts = {0};

    SW_JSON_ITEMS (item, list)
        *SW_PUSH(arena, texts) = sw_arena_text(arena, sw_json_as_text(&item));
    return texts;
}

const char *sw_quantity_text(const struct sw_json *at)
{
    bool number = sw_json_is(at, json_type_int) || sw_json_is(at, json_type_double);

    return number ? sw_json_dump(at->value) : sw_json_as_text(at);
}

int64_t sw_decode_quantity(const struct sw_json *at, int64_t scale)
{
    SW_AUTO_BUF struct sw_buf trimmed = {0};
    struct sw_error err = {0};
    int64_t value = 0;

    if (!at->value)
        return 0;

    const char *text = sw_quantity_text(at);
    if (strchr(text, ' ')) { /* the API server takes spaces around one */
        sw_buf_add(&trimmed, text + strspn(text, " "));
        sw_buf_trim_end(&trimmed);
        text = trimmed.data;
    }
    if (!sw_quantity_parse(text, scale, &value, &err))
        sw_json_fail(at, "%s", err.message);
    return value;
}

void sw_decode_gpu_amounts(const struct sw_json *list, const sw_renamed_keys *renamed,
                           sw_amounts *amounts, struct sw_arena *arena)
{
    SW_JSON_MEMBERS (member, list) {
        int64_t count =
            sw_resource_is_advertised(renamed, member.key) ? sw_decode_quantity(&member, 1) : 0;
        struct sw_amount *amount = NULL;

        if (sw_startswith(member.key, SW_GPU) && !sw_is_label_key(member.key))
            sw_json_fail(list, "\"%.80s\" is not a valid resource name", member.key);
        if (count == 0)
            continue;
        SW_EACH (existing, *amounts)
            if (sw_streq(existing->resource, member.key))
                amount = existing;
        if (amount)
            amount->count = SW_MAX(amount->count, count);
        else if (amounts->count == SW_MAX_GPU_RESOURCES)
            sw_json_fail(list, "it names more than %d GPU resources", SW_MAX_GPU_RESOURCES);
        else
            *SW_PUSH(arena, *amounts) = (struct sw_amount){sw_intern(arena, member.key), count};
    }
}

struct sw_taint sw_decode_taint(const struct sw_json *taint, struct sw_arena *arena)
{
    return (struct sw_taint){
        .key = sw_decode_word(taint, "key", arena),
        .value = sw_decode_text(taint, "value", arena),
        .effect = sw_decode_word(taint, "effect", arena),
    };
}

sw_tolerations sw_decode_tolerations(const struct sw_json *list, struct sw_arena *arena)
{
    sw_tolerations tolerations = {SW_NEW(arena, struct sw_toleration, sw_count_items(list)), 0};

    SW_JSON_ITEMS (item, list) {
        if (!item.value) /* a field mask has left it out */
            continue;

        const struct sw_taint fields = sw_decode_taint(&item, arena);
        struct json_object *seconds = sw_json_get(&item, "tolerationSeconds").value;
        struct sw_toleration *toleration = &tolerations.items[tolerations.count++];

        /* Assigning the whole struct could leave anything in its padding: see intern.h. */
        toleration->key = fields.key;
        toleration->op = sw_decode_word(&item, "operator", arena);
        toleration->value = fields.value;
        toleration->effect = fields.effect;
        toleration->has_seconds = seconds != NULL;
        toleration->seconds = json_object_get_int64(seconds);
    }
    return tolerations;
}

void sw_decode_requirements(const struct sw_json *term, const char *key, sw_selector_term *out,
                            struct sw_arena *arena)
{
    SW_JSON_ITEMS (item, SW_JSON_AT(term, key)) {
        const struct sw_json op = sw_json_get(&item, "operator");

        *SW_PUSH(arena, *out) = (struct sw_requirement){
            .key = sw_decode_word(&item, "key", arena),
            .on_name = sw_streq(key, "matchFields"),
            .op = (enum sw_operator)sw_json_as_choice(
                &op, SW_TEXTS("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")),
            .values = sw_decode_texts(SW_JSON_AT(&item, "values"), arena),
        };
        sw_requirement_index(&out->items[out->count - 1], arena);
    }
}

sw_selector_term sw_decode_node_term(const struct sw_json *at, struct sw_arena *arena)
{
    sw_selector_term term = {0};

    sw_decode_requirements(at, "matchExpressions", &term, arena);
    sw_decode_requirements(at, "matchFields", &term, arena);
    return term;
}

sw_selector_term sw_decode_label_selector(const struct sw_json *selector, struct sw_arena *arena)
{
    const sw_labels labels = sw_decode_labels(SW_JSON_AT(selector, "matchLabels"), "", arena);
    sw_selector_term term = {0};

    SW_EACH (label, labels)
        *SW_PUSH(arena, term) = (struct sw_requirement){
            .key = label->key, .op = SW_OP_IN, .values = {&label->value, 1}};
    sw_decode_requirements(selector, "matchExpressions", &term, arena);
    return term;
}
