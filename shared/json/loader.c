#include "shared/json/loader.h"

#include "shared/base/alloc.h"
#include "shared/json/lines.h"
#include "shared/json/scalar.h"

#define NO_BREAK_SPACE "\xC2\xA0"
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

/* What aliases may expand to. Whoever reads the tree copies it, so this stops "billion laughs". */
#define MAX_ALIASED_BYTES (32 * SW_MIB)

enum {
    MAX_YAML_DEPTH = 100,
    MAX_ALIASED_VALUES = 1000000,
    MAX_ANCHORED_VALUES = SW_MAX_OBJECT_VALUES, /* these stay in memory until the file ends */
};

static const size_t max_values[] = {
    [SW_FILE_SETTINGS] = SW_MAX_SETTINGS_VALUES,
    [SW_FILE_MANIFEST] = SW_MAX_MANIFEST_VALUES,
    [SW_FILE_SNAPSHOT] = SW_MAX_SNAPSHOT_VALUES,
};

/* A finished value, with what it would cost to walk if its aliases were copies. */
struct anchor {
    struct json_object *value;
    struct sw_extent extent;
    size_t height;
};

void sw_loader_start(struct sw_loader *loader, const struct sw_file_text *text,
                     struct sw_error *err)
{
    *loader = (struct sw_loader){.text = text, .object_line = 1, .err = err};
    if (text->is_json)
        sw_json_events_start(&loader->json, &text->bytes, err);
    else
        sw_yaml_events_start(&loader->yaml, &text->bytes, err);
}

void sw_loader_done(struct sw_loader *loader)
{
    size_t cursor = 0;

    for (const char *name; (name = sw_map_next_key(&loader->anchors, &cursor));)
        json_object_put(((struct anchor *)sw_map_get(&loader->anchors, name))->value);
    sw_arena_done(&loader->arena);
    sw_json_events_done(&loader->json);
    sw_yaml_events_done(&loader->yaml);
}

bool sw_loader_next(struct sw_loader *loader)
{
    return loader->text->is_json ? sw_json_events_next(&loader->json, &loader->event)
                                 : sw_yaml_events_next(&loader->yaml, &loader->event);
}

static bool is_settings(const struct sw_loader *loader)
{
    return loader->text->role == SW_FILE_SETTINGS;
}

/* Returns the error, with its line set. */
static struct sw_error *error_at(const struct sw_loader *loader, unsigned line)
{
    loader->err->line = line;
    return loader->err;
}

static struct sw_error *error_here(const struct sw_loader *loader)
{
    return error_at(loader, loader->event.line);
}

static void extend(struct sw_extent *extent, struct sw_extent more)
{
    extent->values += more.values;
    extent->bytes += more.bytes;
}

bool sw_loader_grow_object(struct sw_loader *loader, struct sw_extent more)
{
    extend(&loader->object, more);
    if (loader->object.values > SW_MAX_OBJECT_VALUES)
        return sw_fail(error_at(loader, loader->object_line),
                       "this object holds more than %d values", SW_MAX_OBJECT_VALUES);
    if (loader->object.bytes > SW_MAX_OBJECT_BYTES)
        return sw_fail(error_at(loader, loader->object_line), "this object is larger than %zu MiB",
                       SW_MAX_OBJECT_BYTES / SW_MIB);
    return true;
}

static bool count(struct sw_loader *loader, struct sw_extent more)
{
    extend(&loader->total, more);
    if (loader->total.values > max_values[loader->text->role])
        return sw_fail(error_here(loader), "the file holds more than %zu values",
                       max_values[loader->text->role]);
    return sw_loader_grow_object(loader, more);
}

bool sw_loader_enter(struct sw_loader *loader)
{
    loader->depth++;
    loader->deepest = SW_MAX(loader->deepest, loader->depth);
    if (loader->depth > (loader->text->is_json ? SW_JSON_MAX_DEPTH : MAX_YAML_DEPTH))
        return sw_fail(error_here(loader), "nested too deeply");
    return count(loader, (struct sw_extent){1, loader->event.length});
}

void sw_loader_leave(struct sw_loader *loader)
{
    loader->depth--;
}

static struct json_object *new_scalar(const struct sw_loader *loader)
{
    const struct sw_event *event = &loader->event;
    struct json_object *scalar =
        event->is_text ? sw_must(json_object_new_string_len(event->text, (int)event->length))
                       : sw_scalar_new(event->text);

    if (is_settings(loader))
        sw_scalar_keep_spelling(scalar, event->text);
    return scalar;
}

/* `list` is NULL if it is only checked. */
static bool load_items(struct sw_loader *loader, struct json_object *list)
{
    while (sw_loader_next(loader)) {
        if (loader->event.type == SW_EVENT_END)
            return true;

        SW_AUTO_JSON struct json_object *item = NULL;
        unsigned line = loader->event.line;
        if (!sw_load_value(loader, list ? &item : NULL))
            return false;
        if (list)
            sw_lines_add(list, NULL, SW_TAKE(item), line);
    }
    return false;
}

/* Adds the keys that the mapping lacks, so in a list the earlier sources win. */
static bool merge(struct json_object *mapping, struct json_object *source)
{
    if (json_object_is_type(source, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(source); i++)
            if (!merge(mapping, json_object_array_get_idx(source, i)))
                return false;
        return true;
    }
    if (!json_object_is_type(source, json_type_object))
        return false;
    sw_lines_merge(mapping, source, SW_MERGE_KEEP);
    return true;
}

/* Only a finished value can be aliased, so there are no cycles. A name's last value counts. */
static bool set_anchor(struct sw_loader *loader, const char *name, struct anchor finished)
{
    struct anchor *anchor = sw_map_get(&loader->anchors, name);

    if (!anchor) {
        anchor = SW_NEW(&loader->arena, struct anchor, 1);
        sw_map_set(&loader->anchors, &loader->arena, sw_arena_text(&loader->arena, name), anchor);
    }
    loader->anchored_values -= anchor->extent.values;
    loader->anchored_values += finished.extent.values;
    json_object_get(finished.value);
    json_object_put(anchor->value);
    *anchor = finished;
    return loader->anchored_values <= MAX_ANCHORED_VALUES ||
           sw_fail(error_here(loader), "anchors hold more than %d values", MAX_ANCHORED_VALUES);
}

/* Returns the anchor that the current alias names, or NULL on failure. */
static const struct anchor *follow_alias(struct sw_loader *loader)
{
    const struct anchor *anchor = sw_map_get(&loader->anchors, loader->event.anchor);

    if (!anchor) {
        sw_fail(error_here(loader), "this alias names no earlier anchor");
        return NULL;
    }
    extend(&loader->aliased, anchor->extent);
    loader->deepest = SW_MAX(loader->deepest, loader->depth + anchor->height);
    if (loader->deepest > MAX_YAML_DEPTH || loader->aliased.values > MAX_ALIASED_VALUES ||
        loader->aliased.bytes > MAX_ALIASED_BYTES || !count(loader, anchor->extent)) {
        sw_fail(error_here(loader), "aliases expand to too much");
        return NULL;
    }
    return anchor;
}

/* Returns the text of the scalar that the current alias names, or NULL on failure. */
static const char *load_aliased_key(struct sw_loader *loader)
{
    const struct anchor *anchor = follow_alias(loader);
    if (!anchor)
        return NULL;

    struct json_object *value = anchor->value;
    const char *text =
        json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
    if (text && strlen(text) == anchor->extent.bytes)
        return text;
    if (!text && value && !sw_lines_known(value))
        return sw_scalar_text(value);
    sw_fail(error_here(loader), "a key must be plain text");
    return NULL;
}

static bool check_written_key(const struct sw_loader *loader)
{
    const struct sw_event *event = &loader->event;

    if (event->type != SW_EVENT_SCALAR || strlen(event->text) != event->length)
        return sw_fail(error_here(loader), "a key must be plain text%s",
                       sw_yaml_hint(&loader->text->bytes, event->line));

    /* Pasted text may be indented with no-break spaces. YAML takes them for part of a top-level
     * key, so the field would be passed over in silence. */
    if (event->is_plain && sw_startswith(event->text, NO_BREAK_SPACE))
        return sw_fail(error_here(loader),
                       "this key starts with a no-break space; indent with ordinary spaces");
    if (event->is_plain && sw_startswith(event->text, REPLACEMENT_CHARACTER))
        return sw_fail(error_here(loader), "this key starts with a byte that is not UTF-8 (save "
                                           "the file as UTF-8 text)");
    return true;
}

/* Returns the text of the current event, or NULL on failure. */
static const char *load_written_key(struct sw_loader *loader)
{
    const struct sw_event *event = &loader->event;

    if (!check_written_key(loader) || !count(loader, (struct sw_extent){.bytes = event->length}))
        return NULL;

    SW_AUTO_JSON struct json_object *value = event->anchor ? new_scalar(loader) : NULL;
    if (event->anchor &&
        !set_anchor(loader, event->anchor, (struct anchor){value, {1, event->length}, 1}))
        return NULL;
    return event->text;
}

void sw_key_done(struct sw_key *key)
{
    sw_buf_done(&key->text);
    sw_arena_done(&key->arena);
}

/* One of these is repeated wherever two objects or two Lists have run together. */
static bool marks_object(const char *key)
{
    return sw_is_one_of(key, SW_TEXTS("apiVersion", "kind", "items"));
}

static bool refuse_repeat(const struct sw_loader *loader, struct sw_key *key)
{
    const char *name = key->text.data;

    if (loader->keys_are_checked || key->merges ||
        (loader->text->role == SW_FILE_MANIFEST && !marks_object(name)))
        return true;

    const unsigned *first = sw_map_get(&key->first_lines, name);
    if (!first) {
        sw_map_set(&key->first_lines, &key->arena, sw_arena_text(&key->arena, name),
                   sw_arena_copy(&key->arena, &key->line, 1, sizeof key->line));
        return true;
    }

    bool lacks_separator =
        !is_settings(loader) && !loader->text->is_json && loader->depth == 1 && marks_object(name);
    return sw_fail(error_at(loader, key->line), "key \"%.80s\" was already given on line %u%s",
                   name, *first,
                   lacks_separator ? " (is a \"---\" missing between two documents?)" : "");
}

bool sw_load_key(struct sw_loader *loader, struct sw_key *key)
{
    const char *text =
        loader->event.type == SW_EVENT_ALIAS ? load_aliased_key(loader) : load_written_key(loader);

    if (!text)
        return false;
    sw_buf_truncate(&key->text, 0);
    sw_buf_add(&key->text, text);
    key->line = loader->event.line;
    key->merges = loader->event.is_plain && sw_streq(text, "<<");
    return refuse_repeat(loader, key) && sw_loader_next(loader);
}

/* In kubectl, which is what would send a manifest, a "<<" overrides the keys before it. */
static bool load_merge(struct sw_loader *loader, const struct sw_key *key,
                       struct json_object *mapping)
{
    const unsigned line = key->line, *items_line = sw_map_get(&key->first_lines, "items");
    SW_AUTO_JSON struct json_object *value = NULL;
    SW_AUTO_JSON struct json_object *merged = sw_lines_start(sw_json_new_object(), line);

    if (!sw_load_value(loader, &value))
        return false;
    if (!merge(merged, value))
        return sw_fail(error_at(loader, line), "\"<<\" takes a mapping or a list of mappings");
    if (items_line && !is_settings(loader) && json_object_object_get_ex(merged, "items", NULL))
        return sw_fail(error_at(loader, line), "\"<<\" would replace the \"items\" of line %u",
                       *items_line);
    if (mapping)
        sw_lines_merge(mapping, merged, is_settings(loader) ? SW_MERGE_KEEP : SW_MERGE_REPLACE);
    return true;
}

bool sw_load_member(struct sw_loader *loader, const struct sw_key *key, struct json_object *mapping)
{
    SW_AUTO_JSON struct json_object *value = NULL;

    if (key->merges)
        return load_merge(loader, key, mapping);
    if (!mapping)
        return sw_load_value(loader, NULL);
    if (!sw_load_value(loader, &value))
        return false;
    sw_lines_add(mapping, key->text.data, SW_TAKE(value), key->line);
    return true;
}

/* `mapping` is NULL if it is only checked. In YAML a mapping's own keys always win over merged
 * ones, so settings take the merged ones at the end. */
static bool load_members(struct sw_loader *loader, struct json_object *mapping)
{
    SW_CLEANUP(sw_key_done) struct sw_key key = {0};
    SW_AUTO_JSON struct json_object *merged =
        mapping && is_settings(loader) ? sw_lines_start(sw_json_new_object(), loader->event.line)
                                       : NULL;

    while (sw_loader_next(loader)) {
        if (loader->event.type == SW_EVENT_END)
            return !merged || merge(mapping, merged);
        if (!sw_load_key(loader, &key) ||
            !sw_load_member(loader, &key, merged && key.merges ? merged : mapping))
            return false;
    }
    return false;
}

static bool load_written(struct sw_loader *loader, struct json_object **value)
{
    const struct sw_event *event = &loader->event;
    bool is_loaded = true;

    if (!sw_loader_enter(loader))
        return false;
    if (event->type == SW_EVENT_LIST) {
        if (value)
            *value = sw_lines_start(sw_json_new_array(), event->line);
        is_loaded = load_items(loader, value ? *value : NULL);
    } else if (event->type == SW_EVENT_MAPPING) {
        if (value)
            *value = sw_lines_start(sw_json_new_object(), event->line);
        is_loaded = load_members(loader, value ? *value : NULL);
    } else if (value) {
        *value = new_scalar(loader);
    }
    sw_loader_leave(loader);
    return is_loaded;
}

/* It is built even if it is only checked here, because an alias may need it. */
static bool load_anchored(struct sw_loader *loader, struct json_object **value)
{
    SW_AUTO_FREE char *name = sw_strdup(loader->event.anchor);
    SW_AUTO_JSON struct json_object *built = NULL;
    const struct sw_extent before = loader->total;
    size_t deepest_before = loader->deepest;

    loader->deepest = 0;
    if (!load_written(loader, &built))
        return false;

    const struct anchor finished = {
        built,
        {loader->total.values - before.values, loader->total.bytes - before.bytes},
        loader->deepest - loader->depth};
    loader->deepest = SW_MAX(loader->deepest, deepest_before);
    if (value)
        *value = json_object_get(built);
    return set_anchor(loader, name, finished);
}

bool sw_load_value(struct sw_loader *loader, struct json_object **value)
{
    if (loader->event.type != SW_EVENT_ALIAS)
        return loader->event.anchor ? load_anchored(loader, value) : load_written(loader, value);

    const struct anchor *anchor = follow_alias(loader);
    if (anchor && value)
        *value = json_object_get(anchor->value);
    return anchor != NULL;
}
