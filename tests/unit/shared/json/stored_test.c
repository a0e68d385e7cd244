/* Parsing what the API server stores and json-c cannot hold. */
#include "shared/json/stored.h"

#include "tests/support/fixtures.h"

#define TEN(text) text text text text text text text text text text
#define NESTED(text) TEN(TEN("[{\"a\":")) text TEN(TEN("}]"))

static const struct row {
    const char *name, *text, *pointer, *value, *error;
} rows[] = {
    {"a NUL in a key", "{\"a\\u0000b\": 1}", "/a?b", "1"},
    {"an escaped backslash is no NUL", "{\"\\u0000\": 1, \"\\\\u0000\": 2}", "/\\u0000", "2"},
    {"what follows deep nesting", "{\"a\":" NESTED("1") ", \"b\": [2]}", "/b/0", "2"},
    {"brackets and quotes in a deep string", "{\"a\":" NESTED("\"]\\\"}\"") ", \"b\": 2}", "/b",
     "2"},
    {"text that is not JSON keeps its error", "{\"\\u0000\": 1, x}", "", "",
     .error = "not JSON: unexpected character at byte 14"},
    {"also if it ends in an escape", "{\"a\\", "", "",
     .error = "not JSON: it ends too soon, at byte 4"},
};

static void test_row(void **state)
{
    const struct row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *tree =
        sw_json_pick_stored(row->text, strlen(row->text), NULL, SIZE_MAX, &err);

    assert_string_equal(err.message, row->error ? row->error : "");
    assert_string_equal(text_at(tree, row->pointer), row->value);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
