#include "shared/json/field_mask.h"

#include <string.h>

#include "shared/json/memory_budget.h"

enum {
    LONGEST_KEY = 4096, /* far longer than any key that a mask names, however it is escaped */
    SHORT_TEXT = 256,
    MAX_DEFERRED = 4,
};

struct picker {
    struct sw_scan *scan;
    struct sw_buf kept;
    size_t values;
    bool has_repeats; /* in what was left out as unwanted */
};

const struct sw_field_mask *sw_field_mask_find(const struct sw_field_mask *mask, const char *key,
                                               size_t length)
{
    for (; mask->key; mask++) {
        if (mask->key[0] == '*')
            return mask;
        bool starts_alike = mask->any_case
                                ? strncasecmp(mask->key, key, length) == 0
                                : mask->key[0] == key[0] && strncmp(mask->key, key, length) == 0;
        if (starts_alike && mask->key[length] == '\0')
            return mask;
    }
    return mask->members ? sw_field_mask_find(mask->members, key, length) : NULL;
}

/* json-c undoes a key's escapes, so that we cannot disagree with it. */
static const struct sw_field_mask *find_quoted(const struct sw_field_mask *mask, struct sw_span key)
{
    if (key.length > LONGEST_KEY || sw_span_is_plain_string(key))
        return sw_field_mask_find(mask, key.text + 1, key.length - 2);

    SW_AUTO_JSON struct json_object *text = sw_json_unquote(key);
    return sw_field_mask_find(mask, json_object_get_string(text),
                              (size_t)json_object_get_string_len(text));
}

static void keep(struct picker *picker, struct sw_span span)
{
    sw_buf_append(&picker->kept, span.text, span.length);
}

static void keep_whole(struct picker *picker)
{
    size_t before = picker->scan->values;

    keep(picker, sw_scan_value(picker->scan));
    picker->values += picker->scan->values - before;
}

/* json-c never sees a dropped value, so its limits must not apply: otherwise anyone could make an
 * object unreadable by putting deep nesting in a field that we ignore. */
static void drop(struct sw_scan *scan)
{
    const char *unsupported = scan->unsupported;

    sw_scan_value(scan);
    scan->unsupported = unsupported;
}

/* Replaces a walked array with an array that holds only the original's offset in the text. */
static void keep_offset(struct picker *picker)
{
    sw_buf_printf(&picker->kept, "[%td]", picker->scan->at - picker->scan->text);
    drop(picker->scan);
    picker->values += 2;
}

static bool pick_value(struct picker *picker, const struct sw_field_mask *mask);

/* The values are short, and memmem() would spend longer on making its table than on searching. */
static bool holds(struct sw_span value, const char *text)
{
    const char *end = value.text + value.length;

    for (const char *at = value.text; (at = memchr(at, text[0], (size_t)(end - at))); at++) {
        size_t same = 1;

        while (text[same] != '\0' && at + same < end && at[same] == text[same])
            same++;
        if (text[same] == '\0')
            return true;
    }
    return false;
}

static bool holds_any(struct sw_span value, const char *const *texts)
{
    for (const char *const *text = texts; *text; text++)
        if (holds(value, *text))
            return true;
    return false;
}

/* Does this value of the member show that the object that holds it is of no use? */
static bool shows_unwanted(const struct sw_field_mask *member, struct sw_span value)
{
    if (value.length == 0 || !sw_span_is_plain_string(value))
        return false;
    if (member->unless_starting_with)
        return sw_startswith(value.text + 1, member->unless_starting_with) != NULL;
    return !holds_any(value, member->only_if_holding);
}

/* The members of one object that are marked `only_if_any_holds`, until its end decides on them. */
struct deferred {
    struct sw_span members[MAX_DEFERRED]; /* each with its key */
    size_t count, values;
    const char *unsupported;
    const char *const *texts;
    bool is_wanted;
};

/* The member of one object that has `members_if_any_holds`, so that it can be picked again. */
struct narrowed {
    const struct sw_field_mask *wider; /* NULL if there is no such member */
    struct sw_scan scan;               /* at its value */
    size_t start, end, values;         /* of its value in what is kept */
};

static void weigh(struct sw_span value, const char *const *texts, struct deferred *deferred)
{
    deferred->texts = texts;
    deferred->is_wanted = deferred->is_wanted || holds_any(value, texts) || holds(value, "\\u");
}

static void defer(struct sw_scan *scan, struct sw_span key, const char *const *texts,
                  struct deferred *deferred)
{
    size_t values_before = scan->values;
    const struct sw_span value = sw_scan_value(scan);

    if (scan->failed)
        return;
    if (scan->unsupported)
        deferred->unsupported = SW_TAKE(scan->unsupported);
    deferred->members[deferred->count++] =
        (struct sw_span){key.text, (size_t)(value.text - key.text) + value.length};
    deferred->values += scan->values - values_before;
    weigh(value, texts, deferred);
}

/* `start` is where the object begins in what is kept. */
static void keep_deferred(struct picker *picker, const struct deferred *deferred, size_t start)
{
    for (size_t i = 0; i < deferred->count; i++) {
        if (picker->kept.length > start + 1)
            sw_buf_add_char(&picker->kept, ',');
        keep(picker, deferred->members[i]);
    }
    picker->values += deferred->values;
    if (deferred->unsupported)
        picker->scan->unsupported = deferred->unsupported;
}

static struct narrowed pick_narrowed(struct picker *picker, const struct sw_field_mask *member)
{
    struct narrowed narrowed = {member->members_if_any_holds, *picker->scan,
                                .start = picker->kept.length};
    size_t values_before = picker->values;

    pick_value(picker, member->members);
    narrowed.end = picker->kept.length;
    narrowed.values = picker->values - values_before;
    return narrowed;
}

static bool narrowed_holds(const struct picker *picker, const struct narrowed *narrowed,
                           const char *const *texts)
{
    return narrowed->wider && texts &&
           holds_any((struct sw_span){picker->kept.data + narrowed->start,
                                      narrowed->end - narrowed->start},
                     texts);
}

static void widen(struct picker *picker, struct narrowed *narrowed)
{
    struct sw_scan *scan = picker->scan;
    SW_AUTO_BUF struct sw_buf rest = {0};

    sw_buf_append(&rest, picker->kept.data + narrowed->end, picker->kept.length - narrowed->end);
    sw_buf_truncate(&picker->kept, narrowed->start);
    picker->values -= narrowed->values;
    picker->scan = &narrowed->scan;
    pick_value(picker, narrowed->wider);
    picker->scan = scan;
    if (narrowed->scan.unsupported)
        scan->unsupported = narrowed->scan.unsupported;
    keep(picker, (struct sw_span){sw_buf_text(&rest), rest.length});
}

/* Replaces what has been kept since `start`, when there were `values_before` values. */
static void replace_with_null(struct picker *picker, size_t start, size_t values_before)
{
    sw_buf_truncate(&picker->kept, start);
    sw_buf_add(&picker->kept, "null");
    picker->values = values_before + 1;
}

static bool pick_members(struct picker *picker, const struct sw_field_mask *mask)
{
    struct sw_scan *scan = picker->scan;
    struct sw_buf *kept = &picker->kept;
    size_t start = kept->length;
    size_t values_before = picker->values;
    bool unwanted = false;
    bool is_decided = false;
    struct deferred deferred = {0};
    struct narrowed narrowed = {0};

    picker->values++;
    sw_buf_add_char(kept, '{');
    for (size_t i = 0; sw_scan_next(scan, i, '}'); i++) {
        const struct sw_span key = sw_scan_key(scan);
        const struct sw_field_mask *member =
            scan->failed || scan->unsupported ? NULL : find_quoted(mask, key);

        if (!member) {
            drop(scan);
            continue;
        }
        if (member->only_if_any_holds && !member->is_always_kept && deferred.count < MAX_DEFERRED) {
            defer(scan, key, member->only_if_any_holds, &deferred);
            continue;
        }
        if (kept->length > start + 1)
            sw_buf_add_char(kept, ',');
        keep(picker, key);
        sw_buf_add_char(kept, ':');

        size_t value_at = kept->length;
        if (member->walked && sw_scan_peek(scan) == '[')
            keep_offset(picker);
        else if (member->members_if_any_holds)
            narrowed = pick_narrowed(picker, member);
        else
            pick_value(picker, member->members);

        const struct sw_span value = {kept->data + value_at, kept->length - value_at};
        if (member->only_if_any_holds)
            weigh(value, member->only_if_any_holds, &deferred);
        if (member->only_if_holding || member->unless_starting_with) {
            picker->has_repeats |= is_decided;
            is_decided = true;
            unwanted = shows_unwanted(member, value);
        }
    }
    if (deferred.is_wanted || narrowed_holds(picker, &narrowed, deferred.texts)) {
        if (narrowed.wider && !scan->failed)
            widen(picker, &narrowed);
        keep_deferred(picker, &deferred, start);
    }
    sw_buf_add_char(kept, '}');
    if (unwanted)
        replace_with_null(picker, start, values_before);
    return !unwanted;
}

/* An unwanted item stays as a null only so that an error can give the index of a later one. */
static void pick_items(struct picker *picker, const struct sw_field_mask *mask)
{
    struct sw_buf *kept = &picker->kept;
    size_t start = kept->length;
    size_t values_before = picker->values;
    size_t count = 0, wanted_count = 0, wanted_end = 0; /* up to the last item that is wanted */

    picker->values++;
    sw_buf_add_char(kept, '[');
    for (; sw_scan_next(picker->scan, count, ']'); count++) {
        if (count > 0)
            sw_buf_add_char(kept, ',');
        if (pick_value(picker, mask)) {
            wanted_count = count + 1;
            wanted_end = kept->length;
        }
    }
    if (wanted_count == 0 && count > 0) {
        replace_with_null(picker, start, values_before);
        return;
    }
    if (wanted_count < count) {
        sw_buf_truncate(kept, wanted_end);
        picker->values -= count - wanted_count;
    }
    sw_buf_add_char(kept, ']');
}

/* Returns false for an object that is unwanted. A value of another type than the decoder expects is
 * kept too, for it to refuse. */
static bool pick_value(struct picker *picker, const struct sw_field_mask *mask)
{
    char first = sw_scan_peek(picker->scan);

    if (mask && first == '{')
        return pick_members(picker, mask);
    if (mask && first == '[')
        pick_items(picker, mask);
    else
        keep_whole(picker);
    return true;
}

static size_t count_values(struct json_object *value)
{
    enum json_type type = json_object_get_type(value);
    size_t count = 1;

    if (type == json_type_array)
        for (size_t i = json_object_array_length(value); i > 0; i--)
            count += count_values(json_object_array_get_idx(value, i - 1));
    if (type == json_type_object)
        for (const struct lh_entry *entry = json_object_get_object(value)->head; entry;
             entry = entry->next)
            count += count_values(lh_entry_v(entry));
    return count;
}

static struct json_object *build_tree(struct picker *picker, size_t max_values)
{
    const struct sw_span with_nul = {picker->kept.data, picker->kept.length + 1};
    struct json_object *tree = sw_json_build(picker->scan, with_nul, picker->values, max_values);

    sw_buf_done(&picker->kept);
    return tree;
}

struct json_object *sw_json_pick(const char *text, size_t length, const struct sw_field_mask *mask,
                                 size_t max_values, struct sw_error *err)
{
    return sw_json_pick_checking_duplicates(text, length, mask, max_values, NULL, err);
}

struct json_object *sw_json_pick_checking_duplicates(const char *text, size_t length,
                                                     const struct sw_field_mask *mask,
                                                     size_t max_values, bool *has_repeats,
                                                     struct sw_error *err)
{
    struct sw_scan scan = sw_scan_start(text, length, err);
    struct picker picker = {.scan = &scan};

    pick_value(&picker, mask);
    sw_scan_finish(&scan);

    struct json_object *tree = build_tree(&picker, max_values);
    if (has_repeats) /* json-c keeps only the last value of a key, so its tree has fewer */
        *has_repeats = tree && (picker.has_repeats || count_values(tree) != picker.values);
    return tree;
}

struct sw_json_walk sw_json_walk(const struct sw_json *array, const char *text, size_t length)
{
    struct sw_json_walk walk = {
        .item = {.parent = array, .err = array->err},
        .scan = {.text = text, .at = text + length, .end = text + length, .err = array->err},
    };

    SW_JSON_ITEMS (offset, array)
        walk.scan.at = text + sw_json_as_int(&offset, 0, (int64_t)length);
    return walk;
}

void sw_json_walk_done(struct sw_json_walk *walk)
{
    json_object_put(SW_TAKE(walk->item.value));
}

static bool advance(struct sw_json_walk *walk)
{
    sw_json_walk_done(walk);
    if (walk->scan.at == walk->scan.end || !sw_scan_next(&walk->scan, walk->count, ']')) {
        walk->scan.at = walk->scan.end;
        return false;
    }
    walk->item.index = walk->count++;
    sw_scan_peek(&walk->scan);
    return true;
}

static void pick_item(struct sw_json_walk *walk, const struct sw_field_mask *mask,
                      size_t max_values)
{
    const char *start = walk->scan.at;
    struct picker picker = {.scan = &walk->scan};
    struct sw_error err = {0};

    walk->scan.err = &err;
    walk->scan.unsupported = NULL;
    pick_value(&picker, mask);
    walk->item.value = build_tree(&picker, max_values);
    walk->scan.err = walk->item.err;
    walk->raw = (struct sw_span){start, (size_t)(walk->scan.at - start)};
    if (sw_failed(&err))
        sw_json_fail(&walk->item, "%s", err.message);
}

bool sw_json_walk_next(struct sw_json_walk *walk, const struct sw_field_mask *mask,
                       size_t max_values)
{
    if (!advance(walk))
        return false;
    pick_item(walk, mask, max_values);
    return true;
}

const char *sw_json_walk_text(struct sw_json_walk *walk, struct sw_arena *arena)
{
    if (!advance(walk))
        return NULL;
    walk->raw = sw_scan_value(&walk->scan);
    /* The memory that was claimed for a copy of the body already covers short strings. */
    if (walk->raw.length > SHORT_TEXT &&
        !sw_budget_claim_tree(walk->raw.text, walk->raw.length, 1, walk->scan.err))
        return NULL;
    if (sw_span_is_plain_string(walk->raw))
        return sw_arena_slice(arena, walk->raw.text + 1, walk->raw.length - 2);

    walk->scan.at = walk->raw.text;
    pick_item(walk, SW_MASK({0}), 1);
    return sw_arena_text(arena, sw_json_as_text(&walk->item));
}
