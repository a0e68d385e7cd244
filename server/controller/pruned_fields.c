#include "server/controller/pruned_fields.h"

#include "shared/json/reader.h"

void sw_pruned_fields_done(struct sw_pruned_fields *pruned)
{
    sw_arena_done(&pruned->arena);
    pruned->paths = (sw_texts){0};
}

static const char *path_of(const char *parent, const char *key, struct sw_arena *arena)
{
    return sw_is_set(parent) ? sw_arena_printf(arena, "%s.%s", parent, key) : key;
}

/* Returns true if that is news. */
static bool set_pruned(struct sw_pruned_fields *pruned, const char *path, bool is_pruned)
{
    SW_EACH (known, pruned->paths) {
        if (!sw_streq(*known, path))
            continue;
        if (!is_pruned)
            *known = pruned->paths.items[--pruned->paths.count];
        return !is_pruned;
    }
    if (is_pruned)
        *SW_PUSH(&pruned->arena, pruned->paths) = sw_arena_text(&pruned->arena, path);
    return is_pruned;
}

static bool learn(struct sw_pruned_fields *pruned, const char *path, struct json_object *sent,
                  struct json_object *stored, struct sw_arena *scratch)
{
    bool changed = false;

    if (json_object_get_type(sent) != json_object_get_type(stored))
        return false;
    if (json_object_is_type(sent, json_type_array)) {
        SW_JSON_ITEMS (item, SW_JSON_LENIENT(sent))
            changed |= learn(pruned, path, item.value,
                             json_object_array_get_idx(stored, item.index), scratch);
    } else if (json_object_is_type(sent, json_type_object)) {
        SW_JSON_MEMBERS (member, SW_JSON_LENIENT(sent)) {
            const char *member_path = path_of(path, member.key, scratch);
            struct json_object *kept = json_object_object_get(stored, member.key);

            changed |= set_pruned(pruned, member_path, kept == NULL);
            changed |= learn(pruned, member_path, member.value, kept, scratch);
        }
    }
    return changed;
}

bool sw_pruned_fields_learn(struct sw_pruned_fields *pruned, struct json_object *sent,
                            struct json_object *stored)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    return learn(pruned, "", sent, stored, &scratch);
}

static struct json_object *copy_kept(const struct sw_pruned_fields *pruned, const char *path,
                                     struct json_object *value, struct sw_arena *scratch)
{
    if (json_object_is_type(value, json_type_array)) {
        struct json_object *copy = sw_json_new_array();

        SW_JSON_ITEMS (item, SW_JSON_LENIENT(value))
            sw_json_append(copy, copy_kept(pruned, path, item.value, scratch));
        return copy;
    }
    if (!json_object_is_type(value, json_type_object))
        return json_object_get(value);

    struct json_object *copy = sw_json_new_object();
    SW_JSON_MEMBERS (member, SW_JSON_LENIENT(value)) {
        const char *member_path = path_of(path, member.key, scratch);

        if (!sw_texts_contain(&pruned->paths, member_path))
            sw_json_set(copy, member.key, copy_kept(pruned, member_path, member.value, scratch));
    }
    return copy;
}

struct json_object *sw_pruned_status(const struct sw_pruned_fields *pruned,
                                     struct json_object *status)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    return pruned->paths.count > 0 ? copy_kept(pruned, "", status, &scratch)
                                   : json_object_get(status);
}
