#include "shared/json/object_file.h"

#include <assert.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/json/lines.h"
#include "shared/json/loader.h"

/* One reading of the text. The first fills in `opening`, and each later one has a visitor. */
struct pass {
    struct sw_loader loader;
    struct sw_object_file *opening;

    const struct sw_object_file *file;
    size_t next_list;
    sw_object_visitor *visit;
    void *context;
};

/* The first pass takes a mapping's `items` for those of a List, until the mapping ends. */
struct candidate {
    struct json_object *stand_in; /* the empty list that took their place; NULL if there is none */
    struct sw_extent extent;
    size_t index; /* in the file's lists */
};

static void pass_done(struct pass *pass)
{
    sw_loader_done(&pass->loader);
}

static void candidate_done(struct candidate *candidate)
{
    json_object_put(SW_TAKE(candidate->stand_in));
}

static bool is_at_unanchored(const struct pass *pass, enum sw_event_type type)
{
    return pass->loader.event.type == type && !pass->loader.event.anchor;
}

static bool read_object(struct pass *pass, const struct sw_file_list *list);

static bool read_objects(struct pass *pass, const struct sw_file_list *list)
{
    while (sw_loader_next(&pass->loader)) {
        if (pass->loader.event.type == SW_EVENT_END)
            return true;
        if (!read_object(pass, list))
            return false;
    }
    return false;
}

/* Its items do not count towards the size of the object around it. */
static bool read_list(struct pass *pass, const struct sw_file_list *list)
{
    struct sw_loader *loader = &pass->loader;
    const struct sw_extent outer = loader->object;
    unsigned outer_line = loader->object_line;

    if (!sw_loader_enter(loader) || !read_objects(pass, list))
        return false;
    sw_loader_leave(loader);
    loader->object = outer;
    loader->object_line = outer_line;
    return true;
}

static struct json_object *add_stand_in(struct json_object *mapping, const struct sw_key *key)
{
    struct json_object *empty = sw_lines_start(sw_json_new_array(), key->line);

    sw_lines_add(mapping, key->text.data, empty, key->line);
    return empty;
}

/* SW_PUSH does not suit an array that also shrinks. */
static void add_list(struct sw_object_file *file, size_t position)
{
    if (file->lists.count == file->lists_capacity) {
        file->lists_capacity = file->lists_capacity * 2 + 1;
        file->lists.items = sw_must(
            reallocarray(file->lists.items, file->lists_capacity, sizeof *file->lists.items));
    }
    file->lists.items[file->lists.count++] = (struct sw_file_list){.position = position};
}

/* Those items are part of their object after all. */
static bool reject(struct pass *pass, struct candidate *candidate)
{
    pass->opening->lists.count = candidate->index;
    return sw_loader_grow_object(&pass->loader, candidate->extent);
}

static bool read_candidate(struct pass *pass, struct json_object *mapping, const struct sw_key *key,
                           struct candidate *candidate)
{
    struct sw_object_file *file = pass->opening;
    const struct sw_extent before = pass->loader.total, *after = &pass->loader.total;

    candidate->stand_in = json_object_get(add_stand_in(mapping, key));
    candidate->index = file->lists.count;
    add_list(file, before.values);
    if (!read_list(pass, NULL))
        return false;
    candidate->extent =
        (struct sw_extent){after->values - before.values, after->bytes - before.bytes};
    return true;
}

/* Returns "" for a member that is absent, and NULL for one that is not sound text. */
static const char *text_of(struct json_object *mapping, const char *key)
{
    struct json_object *value = json_object_object_get(mapping, key);

    if (!json_object_is_type(value, json_type_string))
        return value ? NULL : "";

    const char *text = json_object_get_string(value);
    return strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

static bool decide(struct pass *pass, struct json_object *mapping, struct candidate *candidate)
{
    struct sw_object_file *file = pass->opening;
    const char *kind = text_of(mapping, "kind");
    const char *api_version = text_of(mapping, "apiVersion");

    if (!candidate->stand_in)
        return true;
    if (!api_version || !kind || !sw_endswith(kind, "List"))
        return reject(pass, candidate) ||
               (kind && !sw_is_set(kind) && sw_error_prefix(pass->loader.err, SW_CUT_OFF_LIST));
    file->lists.items[candidate->index].api_version = sw_arena_text(&file->arena, api_version);
    file->lists.items[candidate->index].kind = sw_arena_text(&file->arena, kind);
    return true;
}

/* The first pass keeps only the members that tell whether the mapping is a List. */
static bool outline_member(struct pass *pass, struct json_object *mapping, const struct sw_key *key,
                           struct candidate *candidate)
{
    const char *name = key->text.data;

    if (sw_streq(name, "items") && is_at_unanchored(pass, SW_EVENT_LIST))
        return read_candidate(pass, mapping, key, candidate);

    bool is_needed = key->merges || sw_is_one_of(name, SW_TEXTS("apiVersion", "kind", "items"));
    return sw_load_member(&pass->loader, key, is_needed ? mapping : NULL);
}

static bool read_member(struct pass *pass, struct json_object *mapping, const struct sw_key *key)
{
    const struct sw_object_file *file = pass->file;

    if (pass->next_list == file->lists.count ||
        file->lists.items[pass->next_list].position != pass->loader.total.values)
        return sw_load_member(&pass->loader, key, mapping);
    add_stand_in(mapping, key);
    return read_list(pass, &file->lists.items[pass->next_list++]);
}

static bool read_mapping(struct pass *pass, struct json_object *mapping)
{
    struct sw_loader *loader = &pass->loader;
    SW_CLEANUP(sw_key_done) struct sw_key key = {0};
    SW_CLEANUP(candidate_done) struct candidate candidate = {0};

    if (!sw_loader_enter(loader))
        return false;
    while (sw_loader_next(loader)) {
        if (loader->event.type == SW_EVENT_END) {
            sw_loader_leave(loader);
            return !pass->opening || decide(pass, mapping, &candidate);
        }
        if (!sw_load_key(loader, &key) ||
            !(pass->opening ? outline_member(pass, mapping, &key, &candidate)
                            : read_member(pass, mapping, &key)))
            return false;
    }
    return false;
}

static bool count_object(struct pass *pass, unsigned line)
{
    struct sw_object_file *file = pass->opening;
    size_t limit =
        file->text.role == SW_FILE_SNAPSHOT ? SW_MAX_SNAPSHOT_OBJECTS : SW_MAX_MANIFEST_OBJECTS;

    if (++file->objects <= limit)
        return true;
    pass->loader.err->line = line;
    return sw_fail(pass->loader.err, "the file holds more than %zu objects", limit);
}

static bool read_object(struct pass *pass, const struct sw_file_list *list)
{
    struct sw_loader *loader = &pass->loader;
    SW_AUTO_JSON struct json_object *value = NULL;
    unsigned line = loader->event.line;

    loader->object = (struct sw_extent){0};
    loader->object_line = line;
    if (is_at_unanchored(pass, SW_EVENT_LIST))
        return (!pass->opening || count_object(pass, line)) && read_list(pass, list);
    if (is_at_unanchored(pass, SW_EVENT_MAPPING))
        value = sw_lines_start(sw_json_new_object(), line);
    if (!(value ? read_mapping(pass, value) : sw_load_value(loader, &value)))
        return false;
    if (!value)
        return true;
    return pass->opening ? count_object(pass, line) : pass->visit(value, line, list, pass->context);
}

static bool outline(struct sw_object_file *file, struct sw_error *err)
{
    SW_CLEANUP(pass_done) struct pass pass = {.opening = file};

    sw_loader_start(&pass.loader, &file->text, err);
    if (!read_objects(&pass, NULL))
        return false;
    file->values = pass.loader.total.values;
    return true;
}

bool sw_object_file_open(struct sw_object_file *file, struct sw_buf *bytes, enum sw_file_role role,
                         struct sw_error *err)
{
    file->text = (struct sw_file_text){.bytes = *bytes, .role = role};
    *bytes = (struct sw_buf){0};
    if (sw_file_text_prepare(&file->text, err) && outline(file, err))
        return true;
    sw_object_file_done(file);
    return false;
}

void sw_object_file_done(struct sw_object_file *file)
{
    sw_buf_done(&file->text.bytes);
    free(file->lists.items);
    sw_arena_done(&file->arena);
    *file = (struct sw_object_file){0};
}

void sw_object_file_visit(const struct sw_object_file *file, sw_object_visitor *visit,
                          void *context)
{
    SW_CLEANUP(pass_done) struct pass pass = {.file = file, .visit = visit, .context = context};
    struct sw_error none = {0}; /* the first pass met every error that this one could */

    sw_loader_start(&pass.loader, &file->text, &none);
    pass.loader.keys_are_checked = true;
    read_objects(&pass, NULL);
    assert(!sw_failed(&none));
}
