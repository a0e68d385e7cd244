#include "shared/json/yaml.h"
#include "shared/model/quantity.h"
#include "tests/support/fixtures.h"

struct text_row {
    const char *name, *text, *json, *error;
    unsigned line;
};

static void check_result(const struct text_row *row, struct json_object *value,
                         const struct sw_error *err)
{
    if (row->error) {
        assert_null(value);
        assert_contains(err->message, row->error);
        assert_int_equal(err->line, row->line);
    } else {
        assert_string_equal(err->message, "");
        assert_string_equal(sw_json_dump(value), row->json);
    }
}

static const struct text_row json_rows[] = {
    {"accents", "{\"a\": \"\xc3\xa9/\"} \n", .json = "{\"a\":\"\xc3\xa9/\"}"},
    {"an escaped backslash is no NUL", "{\"\\\\u0000\":1}", .json = "{\"\\\\u0000\":1}"},
    {"empty", "", .error = "ends too soon"},
    {"cut short", "{\"a\": [1", .error = "ends too soon"},
    {"text after it", "{} {}", .error = "more text follows"},
    {"a NUL in a key", "{\"a\":1,\"a\\u0000b\":2}", .error = "holds a NUL"},
    {"single quotes", "{'a':1}", .error = "unexpected character at byte 1"},
    {"NaN", "[NaN]", .error = "unexpected character"},
    {"a comma at the end", "[1,]", .error = "unexpected character at byte 3"},
    {"a leading zero", "[01]", .error = "unexpected character at byte 2"},
    {"a comment", "{/**/}", .error = "unexpected character"},
    {"a bare string", "\"a\"", .error = "object or array"},
    {"too many values", "[1,2,3,4,5,6,7,8,9,10,11]", .error = "more than 10 values"},
};

static void test_json(void **state)
{
    const struct text_row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *value = sw_json_parse(row->text, strlen(row->text), 10, &err);

    check_result(row, value, &err);
}

#define TEN(text) text text text text text text text text text text
#define LAUGH(name, of) name ": &" name " [" TEN("*" of ",") "]\n"

static const struct text_row yaml_rows[] = {
    {"scalars are typed as Kubernetes does",
     "[yes, Off, ~, 010, 0x10, 1_000, 1.10, '1', !!str 2, 1:30, e3]",
     .json = "[[true,false,null,8,16,1000,1.10,\"1\",\"2\",\"1:30\",\"e3\"]]"},
    {"empty documents are passed over", "---\n# none\n---\na: 1\n---\n", .json = "[{\"a\":1}]"},
    {"a byte order mark and CRLF",
     "\xEF\xBB\xBF"
     "a: 1\r\nb: 2",
     .json = "[{\"a\":1,\"b\":2}]"},
    {"own keys win over merged ones", "- &x {a: 1, b: 1}\n- {<<: *x, a: 2}",
     .json = "[[{\"a\":1,\"b\":1},{\"a\":2,\"b\":1}]]"},
    {"JSON that is not YAML", "{\"a\": \"\\ud83d\\ude00\"}",
     .json = "[{\"a\":\"\xF0\x9F\x98\x80\"}]"},
    {"a repeated key", "a: 1\nb: 2\na: 3", .error = "key \"a\" was already given on line 1", 3},
    {"tabs", "a:\n\tb: 1", .error = "spaces, not tabs", 2},
    {"a Helm template", "a: 1\nb: {{ .Values.b }}", .error = "unrendered template", 2},
    {"a Helm condition", "a: 1\n{{- if .Values.b }}\n",
     .error = "on line 2 (this looks like an unrendered template", 3},
    {"bad UTF-8", "a: 1\nb: \xff\n", .error = "save the file as UTF-8", 2},
    {"a key with no colon", "a: 1\nb\nc: 2\n",
     .error = "could not find expected ':', while scanning a simple key on line 2", 3},
    {"JSON is typed as YAML is", "[true, null, 1.10, -7, 99999999999999999999]",
     .json = "[[true,null,1.10,-7,99999999999999999999]]"},
    {"JSON with a mark", "\xEF\xBB\xBF{\"a\": \"\\ud83d\\ude00\"}",
     .json = "[{\"a\":\"\xF0\x9F\x98\x80\"}]"},
    {"JSON files joined with their marks", "\xEF\xBB\xBF{}\n\xEF\xBB\xBF[1]\n", .json = "[{},[1]]"},
    {"a mark inside a line is text", "a: x\xEF\xBB\xBFy", .json = "[{\"a\":\"x\xEF\xBB\xBFy\"}]"},
    {"text after JSON", "{\"a\": 1}\n{\"a\": 2}\nb", .error = "not valid YAML", 2},
    {"a key twice in the second JSON object", "{}\n{\"a\": 1,\n\"\\u0061\": 2}",
     .error = "key \"a\" was already given on line 2", 3},
    {"a NUL in a JSON key", "{\"a\": 1,\n\"a\\u0000b\": 2}", .error = "a key must be plain text",
     2},
    {"JSON in Latin-1", "{\n\"a\": \"caf\xe9\"}", .error = "save the file as UTF-8", 2},
    {"an alias of itself", "&a [*a]", .error = "no earlier anchor", 1},
    {"a billion laughs",
     "a: &a [x]\n" LAUGH("b", "a") LAUGH("c", "b") LAUGH("d", "c") LAUGH("e", "d") LAUGH("f", "e")
         LAUGH("g", "f"),
     .error = "expand to too much", 7},
    {"deep nesting", TEN(TEN("[[")), .error = "nested too deeply", 1},
};

static void test_yaml(void **state)
{
    const struct text_row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *value = sw_yaml_parse(row->text, strlen(row->text), &err);

    check_result(row, value, &err);
}

static const struct quantity_row {
    const char *text;
    int64_t value;
    const char *error;
} quantities[] = {
    {"2", 2},
    {"+2", 2},
    {"2.", 2},
    {"1e0", 1},
    {"2000m", 2},
    {"0", 0},
    {"-0", 0},
    {"0e99999999999", 0},
    {".5", 1},
    {"1001m", 2},
    {"1e-400", 1},
    {"1k", 1000},
    {"1Ki", 1024},
    {"1.5Gi", INT64_C(3) << 29},
    {"1E", INT64_C(1000000000000000000)},
    {"1E3", 1000},
    {"1e30", SW_QUANTITY_MAX},
    {"99Ei", SW_QUANTITY_MAX},
    {"1.00000000000000000000001", 2},
    {"99999999999999999999999999999999999999999", SW_QUANTITY_MAX},
    {"40GB", .error = "unknown suffix \"GB\""},
    {"1,5", .error = "unknown suffix"},
    {"1 ", .error = "unknown suffix"},
    {"two", .error = "not a quantity"},
    {".", .error = "not a quantity"},
    {"-1", .error = "negative"},
};

static void test_quantity(void **state)
{
    const struct quantity_row *row = *state;
    struct sw_error err = {0};
    int64_t value = 0;

    assert_int_equal(sw_quantity_parse(row->text, 1, &value, &err), row->error == NULL);
    assert_int_equal(value, row->value);
    assert_contains(err.message, row->error ? row->error : "");
}

int main(void)
{
    ADD_ROWS(json_rows, test_json);
    ADD_ROWS(yaml_rows, test_yaml);
    ADD_ROWS(quantities, test_quantity);
    return run_added();
}
