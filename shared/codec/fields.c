#include "shared/codec/fields.h"

#include "shared/model/quantity.h"

const struct sw_shape sw_meta_shape[] = {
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

struct sw_meta sw_decode_meta(const struct sw_json *object, const char *namespace,
                              struct sw_arena *arena)
{
    const struct sw_json metadata = sw_json_get(object, "metadata");
    const char *name = sw_json_text(&metadata, "name"),
               *stated = sw_json_text(&metadata, "namespace");
    struct sw_meta meta = {
        .namespace = namespace ? sw_arena_text(arena, *stated ? stated : namespace) : "",
        .uid = sw_decode_text(&metadata, "uid", arena),
        .version = sw_decode_text(&metadata, "resourceVersion", arena),
        .created = sw_json_time(&metadata, "creationTimestamp"),
    };

    meta.key = namespace ? sw_arena_printf(arena, "%s/%s", meta.namespace, name)
                         : sw_arena_text(arena, name);
    meta.name = meta.key + strlen(meta.key) - strlen(name);
    return meta;
}

sw_labels sw_decode_labels(const struct sw_json *map, const char *prefix, struct sw_arena *arena)
{
    sw_labels labels = {0};

    SW_JSON_MEMBERS (member, map)
        if (sw_after(member.key, prefix))
            *SW_PUSH(arena, labels) = (struct sw_label){
                sw_arena_text(arena, member.key), sw_arena_text(arena, sw_json_as_text(&member))};
    sw_labels_sort(&labels);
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
    struct sw_error err = {0};
    int64_t value = 0;

    if (at->value && !sw_quantity_parse(sw_quantity_text(at), scale, &value, &err))
        sw_json_fail(at, "%s", err.message);
    return value;
}

void sw_decode_gpu_amounts(const struct sw_json *list, sw_amounts *amounts, struct sw_arena *arena)
{
    SW_JSON_MEMBERS (member, list) {
        int64_t count = sw_resource_is_gpu(member.key) ? sw_decode_quantity(&member, 1) : 0;
        struct sw_amount *amount = NULL;

        if (count == 0)
            continue;
        SW_EACH (existing, *amounts)
            if (sw_equal(existing->resource, member.key))
                amount = existing;
        if (amount)
            amount->count = SW_MAX(amount->count, count);
        else
            *SW_PUSH(arena, *amounts) = (struct sw_amount){sw_arena_text(arena, member.key), count};
    }
}

struct sw_taint sw_decode_taint(const struct sw_json *taint, struct sw_arena *arena)
{
    return (struct sw_taint){
        .key = sw_decode_text(taint, "key", arena),
        .value = sw_decode_text(taint, "value", arena),
        .effect = sw_decode_text(taint, "effect", arena),
    };
}
