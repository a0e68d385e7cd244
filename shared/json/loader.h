/* loader.h: builds trees that remember their lines (lines.h) from the events of a file.
 *
 * Scalars are typed as Kubernetes types them (scalar.h), and anchors and merge keys are resolved. A
 * key that is given twice is an error. In a manifest it has its last value, as in kubectl, unless
 * that could drop a whole object.
 *
 * A value can also be checked without being built, which finds the same errors. Each function that
 * returns false has set the error and its line, and the loader can then only be freed. */
#pragma once

#include "shared/base/map.h"
#include "shared/json/file_text.h"
#include "shared/json/json.h"
#include "shared/json/json_events.h"
#include "shared/json/yaml_events.h"

/* How much a part of a file holds, with each alias counted as a copy. */
struct sw_extent {
    size_t values, bytes;
};

struct sw_loader {
    struct sw_event event; /* the current one */
    struct sw_extent total;

    /* The object that is being read, which must be small enough to be one tree. The caller sets
     * these where an object starts. */
    struct sw_extent object;
    unsigned object_line;

    bool keys_are_checked; /* the caller may set it for a text that was read before */

    const struct sw_file_text *text;
    struct sw_json_events json;
    struct sw_yaml_events yaml;
    size_t depth, deepest;
    struct sw_arena arena;
    struct sw_map anchors;
    size_t anchored_values;
    struct sw_extent aliased;
    struct sw_error *err;
};

/* `text` has been prepared, and must outlive the loader, which must not move. */
void sw_loader_start(struct sw_loader *loader, const struct sw_file_text *text,
                     struct sw_error *err);
void sw_loader_done(struct sw_loader *loader);
#define SW_AUTO_LOADER SW_CLEANUP(sw_loader_done)

/* Moves to the next document, item or key, or to the end of what holds them. */
SW_MUST_USE bool sw_loader_next(struct sw_loader *loader);

/* Reads the value that starts at the current event. The caller owns `*value`, even on failure. If
 * `value` is NULL, the value is only checked. */
SW_MUST_USE bool sw_load_value(struct sw_loader *loader, struct json_object **value);

/* The rest is for a caller that reads a list or a mapping itself. It must have no anchor. */
SW_MUST_USE bool sw_loader_enter(struct sw_loader *loader);
void sw_loader_leave(struct sw_loader *loader);

/* Adds to the current object, and fails if that becomes too large. */
SW_MUST_USE bool sw_loader_grow_object(struct sw_loader *loader, struct sw_extent more);

/* The current key of one mapping. */
struct sw_key {
    struct sw_buf text;
    unsigned line;
    bool merges; /* it is "<<" */

    struct sw_map first_lines; /* of the mapping's keys that may not be given again */
    struct sw_arena arena;
};

void sw_key_done(struct sw_key *key);

/* Replaces `key` with the one at the current event, and moves to its value. */
SW_MUST_USE bool sw_load_key(struct sw_loader *loader, struct sw_key *key);

/* Reads that value into `mapping`, or only checks it if that is NULL. */
SW_MUST_USE bool sw_load_member(struct sw_loader *loader, const struct sw_key *key,
                                struct json_object *mapping);
