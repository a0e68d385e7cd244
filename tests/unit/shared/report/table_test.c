#include <math.h>

#include "shared/report/table.h"
#include "tests/support/fixtures.h"

/* clang-format off */
static const struct row {
    const char *name;
    struct sw_cell cell;
    const char *text, *csv, *json;
} cells[] = {
    {.name = "text", .cell = {SW_CELL_TEXT, .text = "a"}, .text = "a", .csv = "a", .json = "{\"k\":\"a\"}"},
    {.name = "empty text", .cell = {SW_CELL_TEXT, .text = ""}, .text = "-", .csv = "", .json = "{\"k\":\"\"}"},
    {.name = "NULL text", .cell = {SW_CELL_TEXT}, .text = "-", .csv = "", .json = "{}"},
    {.name = "a small number", .cell = {SW_CELL_NUMBER, .number = -1.236}, .text = "-1.24", .csv = "-1.24", .json = "{\"k\":-1.24}"},
    {.name = "a large number", .cell = {SW_CELL_NUMBER, .number = 12.345}, .text = "12", .csv = "12.35", .json = "{\"k\":12.35}"},
    {.name = "NaN", .cell = {SW_CELL_NUMBER, .number = NAN}, .text = "-", .csv = "", .json = "{}"},
    {.name = "no money", .cell = {SW_CELL_USD}, .text = "$0", .csv = "0", .json = "{\"k\":0}"},
    {.name = "cents", .cell = {SW_CELL_USD, .number = 6.8}, .text = "$6.80", .csv = "6.8", .json = "{\"k\":6.8}"},
    {.name = "hundreds", .cell = {SW_CELL_USD, .number = 999.4}, .text = "$999", .csv = "999.4", .json = "{\"k\":999.4}"},
    {.name = "millions", .cell = {SW_CELL_USD, .number = -1343265}, .text = "-$1,343,265", .csv = "-1343265", .json = "{\"k\":-1343265}"},
    {.name = "false", .cell = {SW_CELL_BOOL}, .text = "false", .csv = "false", .json = "{\"k\":false}"},
    {.name = "a long list", .cell = {SW_CELL_LIST, .list = {(const char *[]){"a", "b", "c", "d", "e"}, 5}},
     .text = "a,b,c +2", .csv = "\"a,b,c,d,e\"", .json = "{\"k\":[\"a\",\"b\",\"c\",\"d\",\"e\"]}"},
    {.name = "an empty list", .cell = {SW_CELL_LIST}, .text = "-", .csv = "", .json = "{\"k\":[]}"},
    {.name = "a map", .cell = {SW_CELL_MAP, .map = {(struct sw_named_number[]){{"a", 1}, {"b", -20}}, 2}},
     .text = "a: 1, b: -20", .csv = "\"a: 1, b: -20\"", .json = "{\"k\":{\"a\":1,\"b\":-20}}"},
};
/* clang-format on */

static void assert_formats(const struct sw_table *table, const char *text, const char *csv,
                           const char *json)
{
    SW_AUTO_BUF struct sw_buf written_text = {0};
    SW_AUTO_BUF struct sw_buf written_csv = {0};
    SW_AUTO_JSON struct json_object *items = sw_json_new_array();

    sw_table_write_text(table, &written_text);
    sw_table_write_csv(table, &written_csv);
    sw_table_encode(table, items);
    assert_string_equal(sw_buf_text(&written_text), text);
    assert_string_equal(written_csv.data, csv);
    assert_string_equal(sw_json_dump(items), json);
}

static void test_cell(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_table table = {.arena = &arena};

    sw_table_add_column(&table, "k", "TITLE", "header");
    sw_table_add_cell(&table, row->cell);
    assert_formats(&table, sw_arena_printf(&arena, "TITLE\n%s\n", row->text),
                   sw_arena_printf(&arena, "header\r\n%s\r\n", row->csv),
                   sw_arena_printf(&arena, "[%s]", row->json));
}

static struct sw_table table_of(sw_texts names, struct sw_arena *arena)
{
    struct sw_table table = {.arena = arena};

    SW_COLUMN(&table, names, "name", "NAME", SW_TEXT_CELL(*row));
    SW_COLUMN_WITH_HEADER(&table, names, "size.bytes", NULL, NULL, SW_NUMBER_CELL(strlen(*row)));
    SW_COLUMN(&table, names, NULL, "FIRST", SW_BOOL_CELL(row == names.items));
    return table;
}

static void each_format_has_the_columns_that_are_named_for_it(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_table table = table_of((sw_texts){(const char *[]){"modèle", "a"}, 2}, &arena);

    assert_formats(
        &table, "NAME     FIRST\nmodèle   true\na        false\n", "name\r\nmodèle\r\na\r\n",
        "[{\"name\":\"modèle\",\"size\":{\"bytes\":7}},{\"name\":\"a\",\"size\":{\"bytes\":1}}]");
}

static void csv_has_its_header_even_with_no_rows(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_table table = table_of((sw_texts){0}, &arena);

    assert_formats(&table, "", "name\r\n", "[]");
}

int main(void)
{
    ADD_ROWS(cells, test_cell);
    ADD_TEST(each_format_has_the_columns_that_are_named_for_it);
    ADD_TEST(csv_has_its_header_even_with_no_rows);
    return run_added();
}
