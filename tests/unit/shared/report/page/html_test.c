#include "shared/report/page/html.h"

#include <math.h>

#include "tests/support/fixtures.h"

static const struct row {
    const char *name;
    double number;
    const char *text;
} rows[] = {
    {"unknown", NAN, "–"},
    {"zero", 0, "0"},
    {"a rounding error", -1e-14, "0"},
    {"a share of a GPU", 0.142857, "0.14"},
    {"just under ten", 9.99, "10"},
    {"just under a thousand", 999.6, "1,000"},
    {"zeros inside", 1002003, "1,002,003"},
};

static void test_number(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};

    assert_string_equal(sw_html_number(&(struct sw_html){.arena = &arena}, row->number), row->text);
}

static void only_the_arguments_are_escaped(void **state)
{
    SW_AUTO_BUF struct sw_buf out = {0};

    sw_html_add(&(struct sw_html){&out}, "<b title=\"%s\">%zu%% %s</b>", "\" on='", (size_t)7,
                "<i>&%s");
    assert_string_equal(out.data, "<b title=\"&#34; on=&#39;\">7% &#60;i&#62;&#38;%s</b>");
}

int main(void)
{
    ADD_ROWS(rows, test_number);
    ADD_TEST(only_the_arguments_are_escaped);
    return run_added();
}
