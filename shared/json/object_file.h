/* object_file.h: reads a file of Kubernetes objects one object at a time.
 *
 * A tree takes about 20 times the memory of its text, so only the text is kept. The file is read
 * once when it is opened, with nearly nothing built. That finds its errors before any object is
 * used, and finds its Lists, whose `kind` kubectl prints after their `items`. Each visit then reads
 * the text again. */
#pragma once

#include "shared/base/arena.h"
#include "shared/json/file_text.h"
#include "shared/json/json.h"

enum {
    SW_MAX_MANIFEST_OBJECTS = 100000,
    SW_MAX_SNAPSHOT_OBJECTS = 500000,
};

#define SW_CUT_OFF_LIST "this has \"items\" but no \"kind: List\", so the file may be cut off"

/* A mapping whose kind ends with "List", and whose `items` are read one at a time. */
struct sw_file_list {
    const char *api_version, *kind;
    size_t position; /* how many values come before its `items` */
};

/* A zeroed one is empty. */
struct sw_object_file {
    struct sw_file_text text;
    SW_LIST(struct sw_file_list) lists; /* in the file's order */
    size_t lists_capacity;
    struct sw_arena arena;
    size_t values;
    size_t objects; /* documents and items that are not null, and the lists that hold them */
};

/* Takes over `bytes`, and fills a zeroed file. On failure it stays empty, and `err` has a line. */
SW_MUST_USE bool sw_object_file_open(struct sw_object_file *file, struct sw_buf *bytes,
                                     enum sw_file_role role, struct sw_error *err);
void sw_object_file_done(struct sw_object_file *file);
#define SW_AUTO_OBJECT_FILE SW_CLEANUP(sw_object_file_done)

/* `value` is borrowed, and can be of any type. `list` is the nearest List around it, or NULL.
 * Returns whether to continue. */
typedef bool sw_object_visitor(struct json_object *value, unsigned line,
                               const struct sw_file_list *list, void *context);

/* Visits each document in order. In the place of a list it visits the items, and so it does for a
 * List, which then follows with its `items` empty. Whatever has an anchor, or is an alias, is
 * visited whole. */
void sw_object_file_visit(const struct sw_object_file *file, sw_object_visitor *visit,
                          void *context);
