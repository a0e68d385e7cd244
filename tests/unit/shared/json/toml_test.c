#include "shared/json/toml.h"

#include "shared/base/buf.h"
#include "tests/support/testing.h"

/* clang-format off */
static const struct row {
    const char *name, *text, *visited, *error;
} rows[] = {
    {"nothing", "\n # a comment", .visited = ""},
    {"tables", "a = 1\n[b . c] # note\r\nd = true\r\n[e]\nf = 'x#y'", .visited = "a=1;b/c/d=true;e/f=x#y;"},
    {"quoted and dotted keys", "[a]\n\"b.c\".'d' = \"\"", .visited = "a/b.c/d=;"},
    {"inline tables", "a = {b = 1, c = {d = 2}}\ne = 3", .visited = "a/b=1;a/c/d=2;e=3;"},
    {"arrays are passed over", "a = [\n1, # ]\n[\"]\"], {b = 2},\n]\nc = 3\n[[d]]\ne = 4\n[f]\ng = 5", .visited = "c=3;f/g=5;"},
    {"a long string hides what is in it", "a = '''\n[b]\nc = 1''''\nd = \"\\\"\"", .visited = "a=\n[b]\nc = 1';d=\\\";"},
    {"an open string", "\na = \"b\nc = 1", .error = "line 2: expected the end of the string"},
    {"an escape at the end", "a = \"\\", .error = "line 1: expected the end of the string"},
    {"no value", "a =", .error = "line 1: expected a value"},
    {"no equals sign", "echo hello", .error = "line 1: expected \"=\""},
    {"two on a line", "a = 1 b = 2", .error = "line 1: expected the end of the line"},
    {"an open header", "[a\nb = 1", .error = "line 1: expected a closing bracket"},
    {"an open array", "a = [1", .error = "line 1: expected a comma or a closing bracket"},
    {"deep nesting", "a = [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", .error = "line 1: expected less nesting"},
};
/* clang-format on */

static void note(void *context, const char *path, const char *value)
{
    sw_buf_printf(context, "%s=%s;", path, value);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_BUF struct sw_buf visited = {0};
    struct sw_error err = {0};

    assert_int_equal(sw_toml_visit(row->text, note, &visited, &err), row->error == NULL);
    assert_string_equal(err.message, row->error ? row->error : "");
    if (row->visited)
        assert_string_equal(sw_buf_text(&visited), row->visited);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
