/* The pre-pass against json-c alone, on chosen and on seeded random documents. */
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "tests/support/prune.h"
#include "tests/support/testing.h"

static const struct sw_field_mask inner[] = {{.key = "a"}, {.key = "ab", .members = inner}, {0}};
static const struct sw_field_mask every[] = {{.key = "*", .members = inner}, {0}};
static const struct sw_field_mask named[] = {
    {.key = "a", .only_if_holding = SW_TEXTS("TPU", "GPU")}, {.key = "b"}, {0}};
static const struct sw_field_mask prefixed[] = {
    {.key = "a", .unless_starting_with = "no/"}, {.key = "b"}, {0}};
static const struct sw_field_mask together[] = {
    {.key = "a", .only_if_any_holds = SW_TEXTS("GPU")},
    {.key = "b", .only_if_any_holds = SW_TEXTS("GPU")},
    {.key = "c"},
    {.key = "env", .members = named, .members_if_any_holds = inner},
    {0}};
static const struct sw_field_mask outer[] = {
    {.key = "env", .members = named},
    {.key = "run", .members = together},
    {.key = "list", .members = prefixed},
    {.key = "b", .members = outer},
    {.key = "Map", .members = every, .any_case = true},
    {.members = inner},
};
static const struct sw_field_mask page[] = {{.key = "items", .walked = true}, {0}};

#define TIMES_8(text) text text text text text text text text

static const struct row {
    const char *name, *text, *kept, *error;
} rows[] = {
    {"drops the rest", .text = " {\"x\": [1], \"a\": {\"x\": 2}, \"abc\": 3, \"\": 4} \n",
     .kept = "{\"a\":{\"x\":2}}"},
    {"members that are dropped together", .text = "{\"run\":{\"a\":[\"x\"],\"c\":1,\"b\":\"y\"}}",
     .kept = "{\"run\":{\"c\":1}}"},
    {"members that are kept together", .text = "{\"run\":{\"a\" : [\"x\"],\"c\":1,\"b\":\"GPU\"}}",
     .kept = "{\"run\":{\"c\":1,\"a\":[\"x\"],\"b\":\"GPU\"}}"},
    {"a member that stays narrow", .text = "{\"run\":{\"env\":[{\"a\":\"x\"}],\"a\":\"y\"}}",
     .kept = "{\"run\":{\"env\":null}}"},
    {"a member that is widened",
     .text = "{\"run\":{\"env\":[{\"a\":\"x\"}],\"c\":1,\"a\":\"GPU\"}}",
     .kept = "{\"run\":{\"env\":[{\"a\":\"x\"}],\"c\":1,\"a\":\"GPU\"}}"},
    {"a member that widens itself",
     .text = "{\"run\":{\"a\":1,\"env\":[{\"a\":\"x\"},{\"a\":\"GPU\"}]}}",
     .kept = "{\"run\":{\"env\":[{\"a\":\"x\"},{\"a\":\"GPU\"}],\"a\":1}}"},
    {"an escape may hide the text", .text = "{\"run\":{\"a\":\"\\u0047PU\"}}",
     .kept = "{\"run\":{\"a\":\"GPU\"}}"},
    {"more such members than can wait", .text = "{\"run\":{" TIMES_8("\"a\":1,") "\"b\":2}}",
     .kept = "{\"run\":{\"a\":1,\"b\":2}}"},
    {"each item", .text = "{\"ab\":[{\"a\":1,\"x\":2},3,null]}",
     .kept = "{\"ab\":[{\"a\":1},3,null]}"},
    {"any case, any key", .text = "{\"mAP\":{\"k\":{\"a\":1,\"A\":2}}}",
     .kept = "{\"mAP\":{\"k\":{\"a\":1}}}"},
    {"an escaped key", .text = "{\"\\u0061b\":{\"\\u0061\":1,\"\\u0078\":2}}",
     .kept = "{\"ab\":{\"a\":1}}"},
    {"the last of two keys wins", .text = "{\"a\":1,\"\\u0061\":2}", .kept = "{\"a\":2}"},
    {"an unwanted item keeps its place",
     .text = "{\"env\":[{\"b\":[" TIMES_8("1,2,") "3],\"a\":\"x\"},{\"a\":\"a GPU\"}]}",
     .kept = "{\"env\":[null,{\"a\":\"a GPU\"}]}"},
    {"unwanted items at the end are left out, and not counted",
     .text = "{\"env\":[{\"a\":\"x\"},{\"a\":\"GPU\"},null" TIMES_8(",{\"a\":\"x\"}") "]}",
     .kept = "{\"env\":[null,{\"a\":\"GPU\"},null]}"},
    {"an empty array stays one", .text = "{\"env\":[]}", .kept = "{\"env\":[]}"},
    {"a text at the very end of a value", .text = "{\"run\":{\"a\":[\"GGP\",\"GGPU\"]}}",
     .kept = "{\"run\":{\"a\":[\"GGP\",\"GGPU\"]}}"},
    {"only a part of a text", .text = "{\"run\":{\"a\":[\"GP\",\"PU\"]}}", .kept = "{\"run\":{}}"},
    {"an item that its start rules out",
     .text = "{\"list\":[{\"b\":1,\"a\":\"no/x\"},{\"a\":\"no\"},{\"a\":\"a no/\"},{\"b\":2}]}",
     .kept = "{\"list\":[null,{\"a\":\"no\"},{\"a\":\"a no/\"},{\"b\":2}]}"},
    {"an item in doubt is kept", .text = "{\"env\":[{\"a\":\"\\u0047PU\"},{\"a\":7},{\"b\":1}]}",
     .kept = "{\"env\":[{\"a\":\"GPU\"},{\"a\":7},{\"b\":1}]}"},
    {"an item's last name counts", .text = "{\"env\":[{\"a\":\"x\",\"\\u0061\":\"GPU\"}]}",
     .kept = "{\"env\":[{\"a\":\"GPU\"}]}"},
    {"an item that is cut short", .text = "{\"env\":[{\"a\":\"", .error = "ends too soon"},
    {"dropped values are not counted", .text = "{\"x\":[" TIMES_8("1,2,") "3]}", .kept = "{}"},
    {"kept values are", .text = "{\"a\":[" TIMES_8("1,2,") "3]}", .error = "more than 10 values"},
    {"a NUL in a key", .text = "{\"a\\u0000b\":1}", .error = "holds a NUL"},
    {"a NUL in a dropped key", .text = "{\"x\":{\"\\u0000\":1}}", .kept = "{}"},
    {"a fault in what is dropped", .text = "{\"x\":[1}],\"a\":1}", .error = "character at byte 7"},
    {"a comma at the end", .text = "{\"a\":1,}", .error = "character at byte 7"},
    {"deep in what is dropped",
     .text = "{\"x\":" TIMES_8(TIMES_8("[[[")) TIMES_8(TIMES_8("]]]")) "}", .kept = "{}"},
    {"deep in what is kept", .text = "{\"a\":" TIMES_8(TIMES_8("[[[")) TIMES_8(TIMES_8("]]]")) "}",
     .error = "too deep"},
    {"empty", .text = "", .error = "ends too soon"},
    {"cut short", .text = "{\"a\":\"\\u00", .error = "ends too soon"},
    {"text after it", .text = "{} {}", .error = "more text follows"},
    {"a bare number", .text = "1", .error = "object or array"},
};

static void test_row(void **state)
{
    const struct row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *tree =
        sw_json_pick(row->text, strlen(row->text), outer, 10, &err);

    assert_string_equal(sw_json_dump(tree), row->kept ? row->kept : "null");
    assert_int_equal(sw_failed(&err), row->error != NULL);
    assert_contains(err.message, row->error ? row->error : "");
}

/* Strings are read 16 bytes at a time, so each kind of byte is tried at each place in two steps. */
static void a_string_is_checked_at_every_offset(void **state)
{
    for (int offset = 0; offset < 40; offset++) {
        for (int byte = 1; byte <= 0xFF; byte++) {
            SW_AUTO_BUF struct sw_buf text = {0};
            struct sw_error err = {0};

            sw_buf_printf(&text, "{\"x\":\"%*s%c%*s\"}", offset, "", byte, 40 - offset, "");

            SW_AUTO_JSON struct json_object *tree =
                sw_json_pick(text.data, text.length, outer, SIZE_MAX, &err);
            assert_int_equal(tree != NULL, byte >= ' ' && byte != '"' && byte != '\\');
        }
    }
}

static void the_depth_limit_is_that_of_json_c(void **state)
{
    for (int depth = SW_JSON_MAX_DEPTH - 2; depth <= SW_JSON_MAX_DEPTH + 2; depth++) {
        for (int filled = 0; filled <= 1; filled++) {
            SW_AUTO_BUF struct sw_buf text = {0};
            struct sw_error err = {0};

            for (int i = 0; i < 2 * depth; i++)
                sw_buf_add(&text, i < depth ? "[" : i == depth && filled ? "1]" : "]");

            SW_AUTO_JSON struct json_object *full = parse_with_json_c(text.data, text.length);
            SW_AUTO_JSON struct json_object *picked =
                sw_json_pick(text.data, text.length, outer, SIZE_MAX, &err);
            assert_int_equal(picked != NULL, full != NULL);
        }
    }
}

#define ANY(choices) (choices)[(size_t)random() % SW_COUNT(choices)]

static void add_random_value(struct sw_buf *out, int depth)
{
    /* clang-format off */
    static const char *const keys[] = {
        "a", "b", "ab", "abc", "A", "map", "Map", "", "*", "\\u0061", "a\\u0062", "\\\\u0000",
        "k:{\\\"a\\\":1}", "\\ud83d", "\xC3\xA9"};
    static const char *const scalars[] = {
        "null", "true", "false", "0", "-0", "12", "-1.50", "1e999", "2E-3", "0.1e+2", "\"\"",
        "99999999999999999999", "\"a\"", "\"}],:[{\"", "\"ends with \\\\\"", "\"\\\"\\/\\b\\f\\n\\r\\t\"",
        "\"\\u0000\"", "\"\\ud83d\\ude00\\udc00\"", "\"\xFF\x80 more than eight bytes \xA2\xDC\x7F\""};
    /* clang-format on */
    static const char *const spaces[] = {"", "", "", " ", "\n\t\r "};
    long type = depth == 0 ? 0 : depth < 5 ? random() % 4 : 3;
    bool is_object = type <= 1;

    sw_buf_add(out, ANY(spaces));
    if (type == 3) {
        sw_buf_add(out, ANY(scalars));
    } else {
        sw_buf_add(out, is_object ? "{" : "[");
        for (long left = random() % 5; left > 0; left--) {
            if (is_object)
                sw_buf_printf(out, "%s\"%s\"%s:", ANY(spaces), ANY(keys), ANY(spaces));
            add_random_value(out, depth + 1);
            sw_buf_add(out, left > 1 ? "," : "");
        }
        sw_buf_add(out, is_object ? "}" : "]");
    }
    sw_buf_add(out, ANY(spaces));
}

/* Returns whether the pre-pass accepts the text. The copy lets ASan see a read past its end. */
static bool is_picked_as_json_c_reads_it(const struct sw_buf *text)
{
    struct sw_error err = {0};
    SW_AUTO_FREE char *exact = memcpy(sw_calloc(1, text->length), text->data, text->length);
    SW_AUTO_JSON struct json_object *picked =
        sw_json_pick(exact, text->length, outer, SIZE_MAX, &err);
    SW_AUTO_JSON struct json_object *full = parse_with_json_c(exact, text->length);

    assert_int_equal(sw_failed(&err), picked == NULL);
    if (picked && !sw_streq(sw_json_dump(picked), sw_json_dump(prune(full, outer))))
        fail_msg("%s\nwas picked as %s", text->data, sw_json_dump(picked));
    return picked != NULL;
}

static void random_documents_read_as_in_full(void **state)
{
    static const char damage[] = "\"\\{}[],:0u-.e \t/'N";
    size_t refused = 0;

    srandom(1);
    for (int round = 0; round < 3000; round++) {
        SW_AUTO_BUF struct sw_buf text = {0};

        add_random_value(&text, 0);
        assert_true(is_picked_as_json_c_reads_it(&text));
        for (int i = 0; i < 4; i++) {
            char *byte = &text.data[(size_t)random() % text.length], original = *byte;

            *byte = ANY(damage);
            refused += !is_picked_as_json_c_reads_it(&text);
            *byte = original;
        }
        sw_buf_truncate(&text, 1 + (size_t)random() % text.length);
        is_picked_as_json_c_reads_it(&text);
    }
    assert_true(refused > 3000 && refused < 12000);
}

static void a_walk_gives_each_item_and_its_text(void **state)
{
    srandom(2);
    for (int round = 0; round < 300; round++) {
        SW_AUTO_BUF struct sw_buf text = {0};
        struct sw_error err = {0};
        size_t count = (size_t)round % 6, seen = 0;

        sw_buf_add(&text, "{\"items\":[0],\"it\\u0065ms\": [");
        for (size_t i = 0; i < count; i++) {
            sw_buf_add(&text, i > 0 ? "," : "");
            add_random_value(&text, 1);
        }
        sw_buf_add(&text, "],\"x\":[1]}");

        SW_AUTO_JSON struct json_object *full = parse_with_json_c(text.data, text.length);
        SW_AUTO_JSON struct json_object *tree = sw_json_pick(text.data, text.length, page, 9, &err);
        const struct sw_json root = sw_json_root(tree, &err), items = sw_json_get(&root, "items");
        SW_AUTO_WALK struct sw_json_walk walk = sw_json_walk(&items, text.data, text.length);

        while (sw_json_walk_next(&walk, outer, SIZE_MAX)) {
            struct json_object *item =
                json_object_array_get_idx(json_object_object_get(full, "items"), seen++);
            SW_AUTO_FREE char *raw = strndup(walk.raw.text, walk.raw.length);
            SW_AUTO_JSON struct json_object *echoed = json_tokener_parse(raw);

            assert_string_equal(sw_json_dump(echoed), sw_json_dump(item));
            assert_string_equal(sw_json_dump(walk.item.value), sw_json_dump(prune(item, outer)));
        }
        assert_int_equal(seen, count);
        assert_false(sw_json_walk_next(&walk, outer, SIZE_MAX));
        assert_string_equal(err.message, "");
    }
}

static const struct row text_rows[] = {
    {"names", .text = "{\"items\":[\"a\" , \"\\u0062\\n\",\"\"]}", .kept = "a|b\n||", .error = ""},
    {"no list", .text = "{\"items\":null}", .kept = "", .error = ""},
    {"not a list", .text = "{\"items\":7}", .kept = "", .error = "items: expected a list, found 7"},
    {"not a name", .text = "{\"items\":[\"a\",7]}", .kept = "a||",
     .error = "items[1]: expected text, found 7"},
    {"a NUL in a name", .text = "{\"items\":[\"a\\u0000\"]}", .kept = "|",
     .error = "items[0]: the text holds a NUL"},
    {"too large", .text = "{\"items\":[[1],\"a\"]}", .kept = "|a|",
     .error = "items[0]: the JSON holds more than 1 values"},
};

static void test_text_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf all = {0};
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *tree =
        sw_json_pick(row->text, strlen(row->text), page, 9, &err);
    const struct sw_json root = sw_json_root(tree, &err), items = sw_json_get(&root, "items");
    SW_AUTO_WALK struct sw_json_walk walk = sw_json_walk(&items, row->text, strlen(row->text));

    for (const char *text; (text = sw_json_walk_text(&walk, &arena));)
        sw_buf_printf(&all, "%s|", text);
    assert_string_equal(sw_buf_text(&all), row->kept);
    assert_string_equal(err.message, row->error);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_string_is_checked_at_every_offset);
    ADD_TEST(the_depth_limit_is_that_of_json_c);
    ADD_TEST(random_documents_read_as_in_full);
    ADD_TEST(a_walk_gives_each_item_and_its_text);
    ADD_ROWS(text_rows, test_text_row);
    return run_added();
}
