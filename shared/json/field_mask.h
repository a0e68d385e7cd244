/* field_mask.h: parses only the members that a decoder reads.
 *
 * json-c spends most of its time and memory on members that nobody looks at. A field mask names the
 * ones that matter; the rest of the text is checked and dropped before json-c sees it. What is kept
 * reads exactly as after sw_json_parse(), whose limits apply only to that part. A member that the
 * mask omits reads as absent, so keep each mask beside its decoder. The test
 * tests/unit/shared/codec/masks_test.c fails if a decoder reads outside its mask.
 *
 *     SW_MASK({.key = "unschedulable"}, {.key = "taints", .members = SW_MASK({.key = "effect"})})
 */
#pragma once

#include "shared/base/arena.h"
#include "shared/json/reader.h"

/* One member of an object. A mask is an array of these, and its last element has no key. If that
 * element has `members`, the mask continues there. */
struct sw_field_mask {
    const char *key; /* "*" stands for every key */

    /* The mask for the value, or for each of its items if it is an array. NULL keeps it whole. */
    const struct sw_field_mask *members;

    /* If this member is a string that surely lacks each of these texts, the object that holds it
     * becomes null. The decoder must then have no use for any of it. An array loses such objects at
     * its end, and becomes null if it had no others. At most one member of a mask may set this or
     * the next. The list ends with NULL. */
    const char *const *only_if_holding;

    /* The same, for a string that is written with this text at its start. */
    const char *unless_starting_with;

    /* The members that set this are kept whole if any of them may hold one of these texts, and are
     * dropped otherwise. The texts must have no character that JSON escapes other than by \u. */
    const char *const *only_if_any_holds;

    /* If those members are kept, this mask takes the place of `members`. They are also kept if what
     * `members` keeps holds one of their texts. At most one member of a mask may set this. */
    const struct sw_field_mask *members_if_any_holds;

    bool is_always_kept; /* its `only_if_any_holds` decides only about the other members */
    bool any_case;       /* ignore the key's case, as Go's JSON decoder does */
    bool walked;         /* an array stays out of the tree, and is read with sw_json_walk() */
};

#define SW_MASK(...) ((const struct sw_field_mask[]){__VA_ARGS__, {0}})

/* Returns the member that a key matches, or NULL. */
const struct sw_field_mask *sw_field_mask_find(const struct sw_field_mask *mask, const char *key,
                                               size_t length);

/* As sw_json_parse(), but `max_values` counts only what is kept. */
SW_MUST_USE struct json_object *sw_json_pick(const char *text, size_t length,
                                             const struct sw_field_mask *mask, size_t max_values,
                                             struct sw_error *err);

/* The same. It also tells whether a key is given twice in what is kept: parsers differ in which of
 * the two counts, so no verdict may rest on either. */
SW_MUST_USE struct json_object *
sw_json_pick_checking_duplicates(const char *text, size_t length, const struct sw_field_mask *mask,
                                 size_t max_values, bool *has_repeats, struct sw_error *err);

/* Reads a large array one item at a time. */
struct sw_json_walk {
    struct sw_json item; /* the current one, valid until the next */
    struct sw_span raw;  /* its text in the document, which is valid JSON */

    struct sw_scan scan;
    size_t count;
};

/* `array` is a `walked` member, and `text` the document that it was picked from. Errors are
 * recorded at the place, as in reader.h. */
SW_MUST_USE struct sw_json_walk sw_json_walk(const struct sw_json *array, const char *text,
                                             size_t length);
void sw_json_walk_done(struct sw_json_walk *walk);
#define SW_AUTO_WALK SW_CLEANUP(sw_json_walk_done)

/* Picks the next item. Returns false after the last. An item that keeps too many values is an
 * error, and reads as null. */
bool sw_json_walk_next(struct sw_json_walk *walk, const struct sw_field_mask *mask,
                       size_t max_values);

/* Returns the next item of an array of strings, copied into `arena`, or NULL after the last. It
 * builds no tree. */
const char *sw_json_walk_text(struct sw_json_walk *walk, struct sw_arena *arena);
