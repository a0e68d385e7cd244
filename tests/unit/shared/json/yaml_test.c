#include "shared/json/lines.h"
#include "shared/json/yaml.h"
#include "tests/support/testing.h"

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

#define TEN(text) text text text text text text text text text text
#define LAUGH(name, of) name ": &" name " [" TEN("*" of ",") "]\n"

static const struct text_row yaml_rows[] = {
    {"scalars are typed as Kubernetes does",
     .text = "[yes, Off, ~, 010, 0x10, 1_000, 1.10, '1', !!str 2, 1:30, e3]",
     .json = "[[true,false,null,8,16,1000,1.10,\"1\",\"2\",\"1:30\",\"e3\"]]"},
    {"empty documents are passed over", .text = "---\n# none\n---\na: 1\n---\n",
     .json = "[{\"a\":1}]"},
    {"a byte order mark and CRLF",
     .text = "\xEF\xBB\xBF"
             "a: 1\r\nb: 2",
     .json = "[{\"a\":1,\"b\":2}]"},
    {"own keys win over merged ones", .text = "- &x {a: 1, b: 1}\n- {<<: *x, a: 2}",
     .json = "[[{\"a\":1,\"b\":1},{\"a\":2,\"b\":1}]]"},
    {"JSON that is not YAML", .text = "{\"a\": \"\\ud83d\\ude00\"}",
     .json = "[{\"a\":\"\xF0\x9F\x98\x80\"}]"},
    /* kubectl 1.32 gives the same for these. */
    {"a repeated key is replaced whole", .text = "a: {x: 1}\nb: 2\na: {z: 3}",
     .json = "[{\"a\":{\"z\":3},\"b\":2}]"},
    {"also by nothing", .text = "a: 1\na:", .json = "[{\"a\":null}]"},
    {"a key on both sides of a merge", .text = "{a: 1, <<: {a: 2}, a: 3}", .json = "[{\"a\":3}]"},
    {"a later merge wins", .text = "{<<: {a: 1}, <<: {a: 2}}", .json = "[{\"a\":2}]"},
    {"a key between two merges", .text = "{<<: {a: 1}, a: 3, <<: {b: 2}}",
     .json = "[{\"a\":3,\"b\":2}]"},
    {"the first in a merged list wins", .text = "{a: 1, <<: [{a: 2}, {a: 3}]}",
     .json = "[{\"a\":2}]"},
    {"a key with an anchor", .text = "{&k a: 1, b: *k}", .json = "[{\"a\":1,\"b\":\"a\"}]"},
    {"aliases as keys", .text = "{a: &k b, c: &n 010, *k : 1, *n : 2}",
     .json = "[{\"a\":\"b\",\"c\":8,\"b\":1,\"8\":2}]"},
    {"an alias of << merges nothing", .text = "{a: &m <<, *m : {b: 1}}",
     .json = "[{\"a\":\"<<\",\"<<\":{\"b\":1}}]"},
    {"an alias of a mapping as a key", .text = "a: &m {x: 1}\n*m : 2",
     .error = "a key must be plain text", .line = 2},
    {"an alias of null as a key", .text = "a: &m ~\n*m : 2", .error = "a key must be plain text",
     .line = 2},
    {"Latin-1", .text = "a: caf\xe9 # \xe9", .json = "[{\"a\":\"caf\xEF\xBF\xBD\"}]"},

    {"an alias with a NUL as a key", .text = "a: &m \"a\\0b\"\n*m : 2",
     .error = "a key must be plain text", .line = 2},
    {"a merge of text", .text = "a: 1\n<<: b", .error = "takes a mapping", .line = 2},
    {"tabs", .text = "a:\n\tb: 1", .error = "spaces, not tabs", .line = 2},
    {"a Helm template", .text = "a: 1\nb: {{ .Values.b }}", .error = "unrendered template",
     .line = 2},
    {"a Helm condition", .text = "a: 1\n{{- if .Values.b }}\n",
     .error = "on line 2 (this looks like an unrendered template", .line = 3},
    {"no-break spaces in Latin-1 for an indent", .text = "a:\n\xa0\xa0x: 1\n",
     .error = "save the file as UTF-8", .line = 2},
    {"a key with no colon", .text = "a: 1\nb\nc: 2\n",
     .error = "could not find expected ':', while scanning a simple key on line 2", .line = 3},
    {"JSON is typed as YAML is", .text = "[true, null, 1.10, -7, 99999999999999999999]",
     .json = "[[true,null,1.10,-7,99999999999999999999]]"},
    {"JSON with a mark", .text = "\xEF\xBB\xBF{\"a\": \"\\ud83d\\ude00\"}",
     .json = "[{\"a\":\"\xF0\x9F\x98\x80\"}]"},
    {"JSON files joined with their marks", .text = "\xEF\xBB\xBF{}\n\xEF\xBB\xBF[1]\n",
     .json = "[{},[1]]"},
    {"a mark inside a line is text", .text = "a: x\xEF\xBB\xBFy",
     .json = "[{\"a\":\"x\xEF\xBB\xBFy\"}]"},
    {"text after JSON", .text = "{\"a\": 1}\n{\"a\": 2}\nb", .error = "not valid YAML", .line = 2},
    {"a key twice in the second JSON object", .text = "{}\n{\"a\": 1,\n\"\\u0061\": 2}",
     .json = "[{},{\"a\":2}]"},
    {"a NUL in a JSON key", .text = "{\"a\": 1,\n\"a\\u0000b\": 2}",
     .error = "a key must be plain text", .line = 2},
    {"JSON in Latin-1", .text = "{\n\"a\": \"caf\xe9\"}", .json = "[{\"a\":\"caf\xEF\xBF\xBD\"}]"},
    {"an alias of itself", .text = "&a [*a]", .error = "no earlier anchor", .line = 1},
    {"a billion laughs",
     .text = "a: &a [x]\n" LAUGH("b", "a") LAUGH("c", "b") LAUGH("d", "c") LAUGH("e", "d")
         LAUGH("f", "e") LAUGH("g", "f"),
     .error = "expand to too much", .line = 7},
    {"deep nesting", .text = TEN(TEN("[[")), .error = "nested too deeply", .line = 1},
};

static void test_yaml(void **state)
{
    const struct text_row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *value =
        sw_yaml_parse(row->text, strlen(row->text), SW_FILE_MANIFEST, &err);

    check_result(row, value, &err);
}

static void a_repeated_key_has_its_last_line(void **state)
{
    for (const char *const *text =
             SW_TEXTS("a: 1\nb: 2\na: 3\nc: 4", "{\"a\": 1,\n\"b\": 2,\n\"a\": 3,\n\"c\": 4}");
         *text; text++) {
        SW_AUTO_JSON struct json_object *documents =
            sw_yaml_parse(*text, strlen(*text), SW_FILE_MANIFEST, &(struct sw_error){0});
        struct json_object *mapping = json_object_array_get_idx(documents, 0);

        assert_int_equal(sw_line_of_child(mapping, "a", 0), 3);
        assert_int_equal(sw_line_of_child(mapping, "b", 0), 2);
        assert_int_equal(sw_line_of_child(mapping, "c", 0), 4);
    }
}

#define BYTES(text) .bytes = (text), .length = sizeof(text) - 1

static const struct encoding_row {
    const char *name, *bytes;
    size_t length;
    const char *cause;
    unsigned line;
} encodings[] = {
    {"Latin-1", BYTES("a: 1\r\nb: caf\xe9 x\r\n"), .cause = "UTF-8 octet (save the file as UTF-8",
     .line = 2},
    {"a NUL", BYTES("a: 1\nb: \0\n"), .cause = "control characters are not allowed", .line = 2},
    {"a NUL after JSON", BYTES("{}\n\0{}"), .cause = "control characters are not allowed",
     .line = 2},
    {"half a surrogate pair", BYTES("\xFF\xFE\r\0\n\0\x3D\xD8x\0"), .cause = "low surrogate",
     .line = 2},
    {"UTF-16 cut short", BYTES("\xFF\xFE\n\0x"), .cause = "incomplete UTF-16 character", .line = 2},
    {"UTF-16 with no mark", BYTES("a\0:\0 \0b\0"), .cause = "save the file as UTF-8", .line = 1},
};

static void test_encoding(void **state)
{
    const struct encoding_row *row = *state;
    struct sw_error err = {0};

    assert_null(sw_yaml_parse(row->bytes, row->length, SW_FILE_SNAPSHOT, &err));
    assert_contains(err.message, row->cause);
    assert_int_equal(err.line, row->line);
}

/* The text is `start`, then `unit` so many times, then `end`. */
static const struct limit_row {
    const char *name, *start, *unit;
    size_t times;
    const char *end, *cause;
} limits[] = {
    {"values, within the limit", .start = "[", .unit = "~,", .times = 199999, .end = "]"},
    {"and past it", .start = "[", .unit = "~,", .times = 200000, .end = "]",
     .cause = "more than 200000 values"},
    {"aliases count as copies", .start = "[&a [1,2,3,4,5,6,7,8,9],", .unit = "*a,", .times = 20000,
     .end = "]", .cause = "expand to too much"},
    {"a long text under many aliases", .start = "[&a ", .unit = "x", .times = 40000,
     .end = ", &b [*a,*a,*a,*a,*a,*a,*a,*a,*a,*a], &c [*b,*b,*b,*b,*b,*b,*b,*b,*b,*b], "
            "[*c,*c,*c,*c,*c,*c,*c,*c]]",
     .cause = "expand to too much"},
    {"nesting in blocks", .start = "", .unit = "- ", .times = 1000, .end = "a",
     .cause = "nested too deeply"},
    {"tag directives", .start = "%YAML 1.1\n", .unit = "%TAG !a! b\n", .times = 2, .end = "--- a",
     .cause = "%TAG directives"},
};

static void test_limit(void **state)
{
    const struct limit_row *row = *state;
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    sw_buf_add(&text, row->start);
    for (size_t i = 0; i < row->times; i++)
        sw_buf_add(&text, row->unit);
    sw_buf_add(&text, row->end);
    json_object_put(sw_yaml_parse_one(text.data, text.length, &err));
    assert_int_equal(sw_failed(&err), row->cause != NULL);
    assert_contains(err.message, row->cause ? row->cause : "");
}

int main(void)
{
    ADD_ROWS(yaml_rows, test_yaml);
    ADD_TEST(a_repeated_key_has_its_last_line);
    ADD_ROWS(encodings, test_encoding);
    ADD_ROWS(limits, test_limit);
    return run_added();
}
