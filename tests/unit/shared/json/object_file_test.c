/* Reading a file one object at a time. */
#include "tests/support/fixtures.h"

#define A "{\"kind\":\"A\"}"
#define EMPTY_LIST "{\"items\":[],\"kind\":\"List\"}"

/* Each visit is written as LINE:LIST-KIND:VALUE. */
static const struct row {
    const char *name, *text, *visits;
} rows[] = {
    {"documents, less the empty ones", "kind: A\n---\n---\n7\n", "1::" A " 4::7"},
    {"items before kind, as kubectl prints them", "items:\n- kind: A\n-\n- kind: A\nkind: List\n",
     "2:List:" A " 4:List:" A " 1::" EMPTY_LIST},
    {"the same in JSON, with CRLF",
     "{\"items\": [\r\n" A ",\r\nnull,\r\n" A "], \"kind\": \"List\"}",
     "2:List:" A " 4:List:" A " 1::" EMPTY_LIST},
    {"a list of one kind", "items: [{}]\nkind: PodList",
     "1:PodList:{} 1::{\"items\":[],\"kind\":\"PodList\"}"},
    {"Lists in a list, as from jq -s", "[{items: [[{kind: A}]], kind: List}, {kind: A}]",
     "1:List:" A " 1::" EMPTY_LIST " 1::" A},
    {"a List in a List", "{items: [{items: [1], kind: AList}, 2], kind: List}",
     "1:AList:1 1:List:{\"items\":[],\"kind\":\"AList\"} 1:List:2 1::" EMPTY_LIST},
    {"items of another kind stay in their object", "{items: [{items: [1], kind: List}], kind: A}",
     "1::{\"items\":[{\"items\":[1],\"kind\":\"List\"}],\"kind\":\"A\"}"},
    {"and the next List is still found", "[{items: [1]}, {items: [2], kind: List}]",
     "1::{\"items\":[1]} 1:List:2 1::" EMPTY_LIST},
    {"a merged kind overrides", "{items: [1], kind: List, <<: {kind: A}}",
     "1::{\"items\":[1],\"kind\":\"A\"}"},
    {"a kind that is merged in", "{items: [1], <<: {kind: List}}", "1:List:1 1::" EMPTY_LIST},
    {"aliases reach across items", "items:\n- {kind: &k A}\n- &o {kind: *k}\n- *o\nkind: List",
     "2:List:" A " 3:List:" A " 4:List:" A " 1::" EMPTY_LIST},
    {"items with an anchor are kept", "{items: &i [1], kind: List}",
     "1::{\"items\":[1],\"kind\":\"List\"}"},
};

static bool note(struct json_object *value, unsigned line, const struct sw_file_list *list,
                 void *visits)
{
    sw_buf_separate(visits, " ");
    sw_buf_printf(visits, "%u:%s:%s", line, list ? list->kind : "", sw_json_dump(value));
    return true;
}

static void test_visits(void **state)
{
    const struct row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_BUF struct sw_buf visits = {0};
    SW_AUTO_OBJECT_FILE struct sw_object_file file =
        file_of(row->text, strlen(row->text), SW_FILE_SNAPSHOT, &err);

    assert_string_equal(err.message, "");
    sw_object_file_visit(&file, note, &visits);
    assert_string_equal(sw_buf_text(&visits), row->visits);
}

#define TEN(text) text text text text text text text text text text
#define ZEROS "[" TEN(TEN("0,")) "0]"

/* The text is `start`, then `unit` so many times, then `end`. */
static const struct limit_row {
    const char *name, *start, *unit;
    size_t times;
    const char *end, *error;
    unsigned line;
} limits[] = {
    {"an error in a member that opening does not build", "a: 1\nb: {<<: c}", "", 0, "",
     .error = "\"<<\" takes a mapping or a list of mappings", .line = 2},
    {"an object at its limit", "{}\n{\"a\": [", "{},", 399997, "{}]}", .error = ""},
    {"and past it", "{}\n{\"a\": [\n", "{},", 399998, "{}]}",
     .error = "this object holds more than 400000 values", .line = 2},
    {"a List's items count one by one", "{\"items\": [", "{\"a\": " ZEROS "},", 4000,
     "{}], \"kind\": \"List\"}", .error = ""},
    {"those of another kind count together", "{\"items\": [\n", "{\"a\": " ZEROS "},", 4000,
     "{}], \"kind\": \"A\"}", .error = "this object holds more than 400000 values", .line = 1},
    {"a long List that is cut off", "items:\n", "- {a: " ZEROS "}\n", 4000, "",
     .error = SW_CUT_OFF_LIST ": this object holds more than 400000 values", .line = 1},
    {"objects", "[", "1,", 99999, "\n1]", .error = "the file holds more than 100000 objects",
     .line = 2},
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

    SW_AUTO_OBJECT_FILE struct sw_object_file file =
        file_of(text.data, text.length, SW_FILE_MANIFEST, &err);
    assert_string_equal(err.message, row->error);
    assert_int_equal(err.line, row->line);
    assert_int_equal(file.objects == 0, sw_failed(&err));
}

/* Five documents, each with an anchor of 100,000 values. */
static void anchors_count_until_their_name_is_used_again(void **state)
{
    for (size_t names = 1; names <= 5; names += 4) {
        SW_AUTO_BUF struct sw_buf text = {0};
        struct sw_error err = {0};

        sw_buf_add(&text, "a: &z " ZEROS "\n");
        for (size_t i = 0; i < 5; i++)
            sw_buf_printf(&text, "--- &name%zu [%s]\n", i % names, TEN(TEN(TEN("*z,"))));

        SW_AUTO_OBJECT_FILE struct sw_object_file file =
            file_of(text.data, text.length, SW_FILE_MANIFEST, &err);
        assert_string_equal(err.message, names == 1 ? "" : "anchors hold more than 400000 values");
    }
}

int main(void)
{
    ADD_ROWS(rows, test_visits);
    ADD_ROWS(limits, test_limit);
    ADD_TEST(anchors_count_until_their_name_is_used_again);
    return run_added();
}
