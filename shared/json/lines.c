#include "shared/json/lines.h"

#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "shared/json/scan.h"

/* The user data of a mapping or a list. */
struct lines {
    unsigned start;
    unsigned *children; /* in the container's order */
    size_t count;
};

static void lines_free(struct json_object *container, void *data)
{
    struct lines *lines = data;

    (void)container;
    free(lines->children);
    free(lines);
}

static bool is_container(struct json_object *value)
{
    return json_object_is_type(value, json_type_object) ||
           json_object_is_type(value, json_type_array);
}

static struct lines *lines_of(struct json_object *value)
{
    return is_container(value) ? json_object_get_userdata(value) : NULL;
}

struct json_object *sw_lines_start(struct json_object *container, unsigned line)
{
    struct lines *lines = sw_calloc(1, sizeof *lines);

    lines->start = line;
    json_object_set_userdata(container, lines, lines_free);
    return container;
}

static void note_child(struct json_object *container, unsigned line)
{
    struct lines *lines = json_object_get_userdata(container);

    if (!lines->children || (lines->count & (lines->count - 1)) == 0)
        lines->children =
            sw_must(reallocarray(lines->children, SW_MAX(lines->count * 2, 1), sizeof line));
    lines->children[lines->count++] = line;
}

void sw_lines_add(struct json_object *container, const char *key, struct json_object *value,
                  unsigned line)
{
    note_child(container, line);
    if (key)
        sw_json_set(container, key, value);
    else
        sw_json_append(container, value);
}

void sw_lines_merge(struct json_object *mapping, struct json_object *source)
{
    const struct lines *lines = json_object_get_userdata(source);
    size_t index = 0;

    for (const struct lh_entry *entry = json_object_get_object(source)->head; entry;
         entry = entry->next, index++)
        if (!json_object_object_get_ex(mapping, lh_entry_k(entry), NULL))
            sw_lines_add(mapping, lh_entry_k(entry), json_object_get(lh_entry_v(entry)),
                         lines->children[index]);
}

/* Goes through the text of a tree that json-c has built. */
struct cursor {
    struct sw_scan scan;
    const char *counted; /* the line breaks before this are in `line` */
    unsigned line;
};

static unsigned next_line(struct cursor *cursor)
{
    sw_scan_peek(&cursor->scan);
    for (; cursor->counted < cursor->scan.at; cursor->counted++)
        cursor->line += *cursor->counted == '\n';
    return cursor->line;
}

static bool trace(struct cursor *cursor, struct json_object *value);

static bool trace_items(struct cursor *cursor, struct json_object *list)
{
    for (size_t i = 0; sw_scan_next(&cursor->scan, i, ']'); i++) {
        note_child(list, next_line(cursor));
        if (!trace(cursor, json_object_array_get_idx(list, i)))
            return false;
    }
    return true;
}

static bool trace_members(struct cursor *cursor, struct json_object *mapping)
{
    const struct lh_entry *entry = json_object_get_object(mapping)->head;

    for (size_t i = 0; sw_scan_next(&cursor->scan, i, '}'); i++, entry = entry->next) {
        note_child(mapping, next_line(cursor));
        sw_scan_key(&cursor->scan);
        if (!entry || !trace(cursor, lh_entry_v(entry)))
            return false;
    }
    return true;
}

/* Fails where the text has more than the tree, which a repeated key brings about. */
static bool trace(struct cursor *cursor, struct json_object *value)
{
    switch (sw_scan_peek(&cursor->scan)) {
    case '{':
        return json_object_is_type(value, json_type_object) &&
               trace_members(cursor, sw_lines_start(value, next_line(cursor)));
    case '[':
        return json_object_is_type(value, json_type_array) &&
               trace_items(cursor, sw_lines_start(value, next_line(cursor)));
    default:
        sw_scan_value(&cursor->scan);
        return true;
    }
}

struct json_object *sw_lines_parse_json(const char *text, size_t length, size_t max_values)
{
    struct sw_error ignored = {0};
    struct cursor cursor = {
        {.text = text, .at = text, .end = text + length, .err = &ignored}, text, 1};
    SW_AUTO_JSON struct json_object *tree = sw_json_parse(text, length, max_values, &ignored);

    return tree && trace(&cursor, tree) && !cursor.scan.failed ? SW_TAKE(tree) : NULL;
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
    return index < lines->count ? lines->children[index] : 0;
}
