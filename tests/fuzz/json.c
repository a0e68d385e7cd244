/* json.c: the pre-pass against json-c alone, which parses all and is then pruned. */
#include "shared/json/stored.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/prune.h"

static const struct sw_field_mask inner[] = {{.key = "a"}, {.key = "ab", .members = inner}, {0}};
static const struct sw_field_mask every[] = {{.key = "*", .members = inner}, {0}};
static const struct sw_field_mask outer[] = {
    {.key = "b", .members = outer},
    {.key = "Map", .members = every, .any_case = true},
    {.members = inner},
};
static const struct sw_field_mask page[] = {{.key = "items", .walked = true}, {0}};

static void require_same(struct json_object *picked, struct json_object *full)
{
    REQUIRE(sw_streq(sw_json_dump(picked), sw_json_dump(full)), sw_json_dump(picked));
}

static void require_same_items(const char *input, size_t length, struct json_object *full)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *picked = sw_json_pick(input, length, page, SIZE_MAX, &err);
    const struct sw_json root = sw_json_root(picked, &err), items = sw_json_get(&root, "items");
    SW_AUTO_WALK struct sw_json_walk walk = sw_json_walk(&items, input, length);
    SW_AUTO_WALK struct sw_json_walk texts = sw_json_walk(&items, input, length);
    struct json_object *expected = json_object_object_get(full, "items");

    if (!json_object_is_type(expected, json_type_array)) {
        REQUIRE(!sw_json_walk_next(&walk, outer, SIZE_MAX), "");
        return;
    }
    for (size_t i = 0; i < json_object_array_length(expected); i++) {
        struct json_object *item = json_object_array_get_idx(expected, i);
        const char *text = sw_json_walk_text(&texts, &arena);

        REQUIRE(text && sw_json_walk_next(&walk, outer, SIZE_MAX), err.message);
        REQUIRE(sw_failed(&err) || sw_streq(text, item ? json_object_get_string(item) : ""), text);

        SW_AUTO_JSON struct json_object *raw =
            parse_with_json_c(sw_arena_printf(&arena, "%.*s ", (int)walk.raw.length, walk.raw.text),
                              walk.raw.length + 1);
        require_same(raw, item);
        require_same(walk.item.value, prune(item, outer));
    }
    REQUIRE(!sw_json_walk_next(&walk, outer, SIZE_MAX), "an item too many");
}

/* What we write must be read back, and be what json-c would have written. */
static void require_text_survives(const char *input, size_t length)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf written = {0};
    const char *text = sw_arena_slice(&arena, input, length);
    struct sw_error err = {0};

    sw_buf_add(&written, "[");
    sw_buf_add_json_text(&written, text);
    sw_buf_add(&written, "]");

    SW_AUTO_JSON struct json_object *expected = sw_json_new_text(text);
    SW_AUTO_JSON struct json_object *read =
        sw_json_pick(written.data, written.length, NULL, 2, &err);
    REQUIRE(read, err.message);
    require_same(json_object_array_get_idx(read, 0), expected);
}

/* No valid JSON may hide a stored object. */
static void require_stored_is_read(const char *input, size_t length)
{
    struct sw_error err = {0};
    struct sw_scan scan = sw_scan_start(input, length, &(struct sw_error){0});
    SW_AUTO_JSON struct json_object *stored =
        sw_json_pick_stored(input, length, NULL, SIZE_MAX, &err);

    sw_scan_value(&scan);
    sw_scan_finish(&scan);
    REQUIRE(stored || scan.failed, err.message);
}

bool fuzz_json(const char *input, size_t length)
{
    struct sw_error err = {0}, whole_err = {0};
    SW_AUTO_JSON struct json_object *picked = sw_json_pick(input, length, outer, SIZE_MAX, &err);
    SW_AUTO_JSON struct json_object *whole = sw_json_parse(input, length, SIZE_MAX, &whole_err);
    SW_AUTO_JSON struct json_object *full = parse_with_json_c(input, length);

    REQUIRE(!picked == sw_failed(&err) && !whole == sw_failed(&whole_err), err.message);
    require_text_survives(input, length);
    require_stored_is_read(input, length);
    if (full && !whole && strchr("{[", *input)) { /* json-c is lax, but not in what it writes */
        const char *tidy = sw_json_dump(full);

        REQUIRE(strlen(tidy) != length || memcmp(tidy, input, length) != 0 ||
                    strpbrk(tidy, "0123456789"),
                whole_err.message);
    }
    if (!whole)
        return picked != NULL;

    REQUIRE(picked && full, err.message);
    require_same(whole, full);
    require_same(picked, prune(whole, outer));
    require_same_items(input, length, full);
    return true;
}
