#include "shared/codec/pool_source.h"

const struct sw_field_mask sw_pool_source_mask[] = {
    {.key = "metadata",
     .members = SW_MASK({.key = "deletionTimestamp"}, {.members = sw_meta_mask})},
    {.key = "spec"},
    {0},
};

void sw_pool_source_note(struct sw_pool_source *source, const struct sw_json *at)
{
    source->digest = source->digest * 31 + (at->value ? sw_hash(sw_json_dump(at->value)) : 0);
}

void *sw_pool_source_decode(const struct sw_json *object, const char *namespace,
                            sw_pool_source_reader *read)
{
    struct sw_pool_source *source = sw_decode_new(sizeof *source, object, namespace);
    struct sw_arena *arena = sw_refcount_arena(source);
    struct sw_error err = {0};
    const struct sw_json root = sw_json_root(object->value, &err);

    if (!sw_json_get(SW_JSON_AT(&root, "metadata"), "deletionTimestamp").value)
        read(&root, source);
    if (sw_failed(&err)) {
        source->problem = sw_arena_text(arena, err.message);
        source->templates.count = 0;
    }

    /* Digests are added up, so two objects that swap their specs must not give the same sum. */
    source->digest = sw_hash(sw_arena_printf(arena, "%s %llx %s", source->meta.key,
                                             (unsigned long long)source->digest, err.message));
    return source;
}

void sw_template_add_labels(struct sw_node_template *template, const struct sw_json *map,
                            struct sw_arena *arena)
{
    const sw_labels labels = sw_decode_labels(map, "", arena);

    SW_EACH (label, labels)
        sw_labels_set(&template->labels, arena, label->key, label->value);
}

void sw_template_add_taints(struct sw_node_template *template, const struct sw_json *list,
                            struct sw_arena *arena)
{
    SW_JSON_ITEMS (item, list) {
        const struct sw_taint taint = sw_decode_taint(&item, arena);

        if (sw_taint_is_lasting(&taint))
            *SW_PUSH(arena, template->taints) = taint;
    }
}
