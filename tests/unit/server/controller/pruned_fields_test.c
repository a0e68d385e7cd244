#include "server/controller/pruned_fields.h"
#include "tests/support/fixtures.h"

static const struct row {
    const char *name;
    struct {
        const char *sent, *stored;
        bool is_news;
    } writes[3];
    const char *status, *storable;
} rows[] = {
    /* clang-format off */
    {"nothing is dropped", {{"{a: {b: 1}}", "{a: {b: 1}}", false}}, "{a: {b: 2, c: 3}}", "{a: {b: 2, c: 3}}"},
    {"a number and an object", {{"{a: {b: 1, c: 2, d: {e: 3}}}", "{a: {b: 1}}", true}}, "{a: {b: 5, c: 6, d: {f: 7}}, c: 8}", "{a: {b: 5}, c: 8}"},
    {"a field of any item", {{"{a: [{b: 1}, {b: 1, c: 2}]}", "{a: [{b: 1}, {b: 1}]}", true}}, "{a: [{b: 3, c: 4}, x]}", "{a: [{b: 3}, x]}"},
    {"a write without the field tells nothing", {{"{a: 1, b: 2}", "{a: 1}", true}, {"{a: 1}", "{a: 1}", false}}, "{a: 1, b: 2}", "{a: 1}"},
    {"the same again", {{"{a: 1, b: 2}", "{a: 1}", true}, {"{a: 3, b: 4}", "{a: 3}", false}}, "{a: 1, b: 2}", "{a: 1}"},
    {"the CRD was upgraded", {{"{a: 1, b: 2}", "{}", true}, {"{a: 1}", "{a: 1}", true}}, "{a: 1, b: 2}", "{a: 1}"},
    {"an answer of another shape", {{"{a: [{b: 1}], c: {d: 1}}", "{a: [], c: 1}", false}}, "{a: [{b: 1}]}", "{a: [{b: 1}]}"},
    /* clang-format on */
};

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_CLEANUP(sw_pruned_fields_done) struct sw_pruned_fields pruned = {0};

    for (size_t i = 0; row->writes[i].sent; i++) {
        SW_AUTO_JSON struct json_object *sent = json_of(row->writes[i].sent);
        SW_AUTO_JSON struct json_object *stored = json_of(row->writes[i].stored);

        assert_int_equal(sw_pruned_fields_learn(&pruned, sent, stored), row->writes[i].is_news);
    }

    SW_AUTO_JSON struct json_object *status = json_of(row->status);
    SW_AUTO_JSON struct json_object *storable = sw_pruned_status(&pruned, status);
    SW_AUTO_JSON struct json_object *expected = json_of(row->storable);
    assert_string_equal(sw_json_dump(storable), sw_json_dump(expected));
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
