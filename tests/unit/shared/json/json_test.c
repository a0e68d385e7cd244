#include <stdlib.h>

#include "shared/json/json.h"
#include "tests/support/testing.h"

struct text_row {
    const char *name, *text, *json, *error;
};

static const struct text_row json_rows[] = {
    {"accents", .text = "{\"a\": \"\xc3\xa9/\"} \n", .json = "{\"a\":\"\xc3\xa9/\"}"},
    {"an escaped backslash is no NUL", .text = "{\"\\\\u0000\":1}", .json = "{\"\\\\u0000\":1}"},
    {"empty", .text = "", .error = "ends too soon"},
    {"cut short", .text = "{\"a\": [1", .error = "ends too soon"},
    {"text after it", .text = "{} {}", .error = "more text follows"},
    {"a NUL in a key", .text = "{\"a\":1,\"a\\u0000b\":2}", .error = "holds a NUL"},
    {"single quotes", .text = "{'a':1}", .error = "unexpected character at byte 1"},
    {"NaN", .text = "[NaN]", .error = "unexpected character"},
    {"a comma at the end", .text = "[1,]", .error = "unexpected character at byte 3"},
    {"a leading zero", .text = "[01]", .error = "unexpected character at byte 2"},
    {"a comment", .text = "{/**/}", .error = "unexpected character"},
    {"a bare string", .text = "\"a\"", .error = "object or array"},
    {"too many values", .text = "[1,2,3,4,5,6,7,8,9,10,11]", .error = "more than 10 values"},
};

static void test_json(void **state)
{
    const struct text_row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *value = sw_json_parse(row->text, strlen(row->text), 10, &err);

    assert_string_equal(sw_json_dump(value), row->error ? "null" : row->json);
    if (row->error)
        assert_contains(err.message, row->error);
    else
        assert_string_equal(err.message, "");
}

static void json_text_is_always_utf8(void **state)
{
    SW_AUTO_JSON struct json_object *text = sw_json_new_text("a\xff\xc3\xa9\xc3");

    assert_string_equal(json_object_get_string(text), "a\xEF\xBF\xBD\xc3\xa9\xEF\xBF\xBD");
}

static void a_member_of_another_type_becomes_an_object(void **state)
{
    SW_AUTO_JSON struct json_object *secret = sw_json_new_object();

    sw_json_set_text(secret, "data", "text");
    sw_json_set_text(sw_json_ensure_object(secret, "data"), "a", "b");
    assert_string_equal(sw_json_dump(secret), "{\"data\":{\"a\":\"b\"}}");
}

static void text_written_to_a_buffer_reads_as_from_a_tree(void **state)
{
    srandom(3);
    for (int round = 0; round < 2000; round++) {
        char text[12] = "\xC3\xA9";
        SW_AUTO_BUF struct sw_buf json = {0};
        struct sw_error err = {0};

        for (size_t i = (size_t)round % 3; i < sizeof text - 1; i++)
            text[i] = (char)random();
        sw_buf_add(&json, "[");
        sw_buf_add_json_text(&json, text);
        sw_buf_add(&json, "]");

        SW_AUTO_JSON struct json_object *read = sw_json_parse(json.data, json.length, 2, &err);
        SW_AUTO_JSON struct json_object *expected = sw_json_new_text(text);
        assert_string_equal(err.message, "");
        assert_true(json_object_equal(json_object_array_get_idx(read, 0), expected));
    }
}

static void a_member_is_found_in_an_object_of_any_size(void **state)
{
    SW_AUTO_JSON struct json_object *object = sw_json_new_object();

    for (char key[] = "ka"; key[1] <= 'z'; key[1]++) {
        assert_null(sw_json_member(object, key));
        sw_json_set_text(object, key, key);
        assert_string_equal(json_object_get_string(sw_json_member(object, key)), key);
        assert_string_equal(json_object_get_string(sw_json_member(object, "ka")), "ka");
        assert_null(sw_json_member(object, "k"));
    }
}

int main(void)
{
    ADD_ROWS(json_rows, test_json);
    ADD_TEST(json_text_is_always_utf8);
    ADD_TEST(a_member_of_another_type_becomes_an_object);
    ADD_TEST(text_written_to_a_buffer_reads_as_from_a_tree);
    ADD_TEST(a_member_is_found_in_an_object_of_any_size);
    return run_added();
}
