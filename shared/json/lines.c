#include "shared/json/lines.h"

#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"

/* The user data of a mapping or a list. */
struct lines {
    unsigned start;
    unsigned *children; /* in the container's order */
    size_t count;
    struct json_object *replaced; /* the last line of each key that was given again; may be NULL */
};

static void lines_free(struct json_object *container, void *data)
{
    struct lines *lines = data;

    (void)container;
    json_object_put(lines->replaced);
    free(lines->children);
    free(lines);
}

static const struct lines *lines_of(struct json_object *value)
{
    enum json_type type = json_object_get_type(value);

    return type == json_type_object || type == json_type_array ? json_object_get_userdata(value)
                                                               : NULL;
}

struct json_object *sw_lines_start(struct json_object *container, unsigned line)
{
    struct lines *lines = sw_calloc(1, sizeof *lines);

    lines->start = line;
    json_object_set_userdata(container, lines, lines_free);
    return container;
}

void sw_lines_add(struct json_object *container, const char *key, struct json_object *value,
                  unsigned line)
{
    struct lines *lines = json_object_get_userdata(container);

    if (key && json_object_object_get_ex(container, key, NULL)) {
        if (!lines->replaced)
            lines->replaced = sw_json_new_object();
        sw_json_set_int(lines->replaced, key, line);
        sw_json_set(container, key, value);
        return;
    }

    /* The capacity is the count, rounded up to a power of two. */
    if (!lines->children || (lines->count & (lines->count - 1)) == 0)
        lines->children =
            sw_must(reallocarray(lines->children, SW_MAX(lines->count * 2, 1), sizeof line));
    lines->children[lines->count++] = line;
    if (key)
        sw_json_set(container, key, value);
    else
        sw_json_append(container, value);
}

/* `index` is the child's position, and `key` is NULL in a list. */
static unsigned line_at(const struct lines *lines, const char *key, size_t index)
{
    struct json_object *replaced = key ? json_object_object_get(lines->replaced, key) : NULL;

    if (replaced)
        return (unsigned)json_object_get_int64(replaced);
    return index < lines->count ? lines->children[index] : 0;
}

void sw_lines_merge(struct json_object *mapping, struct json_object *source,
                    enum sw_merge_rule rule)
{
    const struct lines *lines = lines_of(source);
    size_t index = 0;

    for (const struct lh_entry *entry = json_object_get_object(source)->head; entry;
         entry = entry->next, index++) {
        const char *key = lh_entry_k(entry);

        if (rule == SW_MERGE_REPLACE || !json_object_object_get_ex(mapping, key, NULL))
            sw_lines_add(mapping, key, json_object_get(lh_entry_v(entry)),
                         lines ? line_at(lines, key, index) : 0);
    }
}

unsigned sw_count_line_breaks(const char *from, const char *to)
{
    unsigned feeds = 0, returns = 0;

    for (; from < to; from++) {
        feeds += *from == '\n';
        returns += *from == '\r';
    }
    return SW_MAX(feeds, returns);
}

bool sw_lines_known(struct json_object *container)
{
    return lines_of(container) != NULL;
}

unsigned sw_line_of(struct json_object *container)
{
    const struct lines *lines = lines_of(container);

    return lines ? lines->start : 0;
}

unsigned sw_line_of_member(struct json_object *mapping, const char *key, size_t index)
{
    const struct lines *lines = lines_of(mapping);

    return lines ? line_at(lines, key, index) : 0;
}

unsigned sw_line_of_child(struct json_object *container, const char *key, size_t index)
{
    const struct lines *lines = lines_of(container);

    if (!lines || json_object_is_type(container, json_type_object) != (key != NULL))
        return 0;
    if (key) {
        const struct lh_entry *entry = json_object_get_object(container)->head;

        for (index = 0; entry && !sw_streq(lh_entry_k(entry), key); entry = entry->next)
            index++;
    }
    return line_at(lines, key, index);
}
