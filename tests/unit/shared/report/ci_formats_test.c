#include "shared/report/ci_formats.h"
#include "tests/support/fixtures.h"

/* clang-format off */
static const struct row {
    const char *name, *file, *text;
    unsigned line;
    enum sw_ci_level level;
    const char *github;  /* the whole output */
    const char *junit;   /* part of it */
    const char *uri, *sarif_level, *sarif_text;
} rows[] = {
    {.name = "a denial", .file = "./deploy/a.yaml", .line = 7, .level = SW_CI_FAILURE, .text = "no",
     .github = "::error file=deploy/a.yaml,line=7,title=sliceward r::Pod a/b: no\n",
     .junit = "file=\"deploy/a.yaml\" line=\"7\">\n      <failure message=\"no\" type=\"r\">deploy/a.yaml:7: no\n</failure>",
     .uri = "deploy/a.yaml", .sarif_level = "error", .sarif_text = "Pod a/b: no"},
    {.name = "a warning passes", .file = "/tmp/a.yaml", .line = 1, .level = SW_CI_WARNING, .text = "hm",
     .github = "::warning file=/tmp/a.yaml,line=1,title=sliceward r::Pod a/b: hm\n",
     .junit = "failures=\"0\" errors=\"0\" skipped=\"0\"", .uri = "file:///tmp/a.yaml", .sarif_level = "warning"},
    {.name = "a note with no file", .line = 3, .level = SW_CI_NOTE, .text = "hm",
     .github = "::notice title=sliceward r::Pod a/b: hm\n",
     .junit = "classname=\"sliceward check\">\n      <system-out>hm\n</system-out>", .sarif_level = "note"},
    {.name = "what was not judged is skipped", .level = SW_CI_SKIPPED, .text = "hm",
     .github = "::warning title=sliceward r::Pod a/b: hm\n", .junit = "<skipped message=\"hm\">", .sarif_level = "warning"},
    {.name = "a file with no line", .file = "a", .level = SW_CI_ERROR, .text = "gone",
     .github = "::error file=a,title=sliceward r::Pod a/b: gone\n", .junit = "file=\"a\">\n      <error message=\"gone\"",
     .uri = "a", .sarif_level = "error"},
    {.name = "a hostile file name", .file = "c:a,line=1::%0A #\n\xC3\xA9\"", .line = 2, .level = SW_CI_FAILURE, .text = "no",
     .github = "::error file=c%3Aa%2Cline=1%3A%3A%250A #%0A\xC3\xA9\",line=2,title=sliceward r::Pod a/b: no\n",
     .junit = "file=\"c:a,line=1::%0A #\\x0a\xC3\xA9&#34;\"", .uri = "c%3Aa%2Cline%3D1%3A%3A%250A%20%23%0A%C3%A9%22", .sarif_level = "error"},
    {.name = "a message cannot add a command", .level = SW_CI_FAILURE, .text = "5%\r\n::stop-commands::x\x1b\xff",
     .github = "::error title=sliceward r::Pod a/b: 5%25%0D%0A::stop-commands::x\\x1b\\xff\n",
     .junit = "5%\\x0d\\x0a::stop-commands::x\\x1b\\xff", .sarif_level = "error"},
    {.name = "nor markup", .level = SW_CI_FAILURE, .text = "<a>&{0}[x](y)\xEF\xBF\xBE",
     .github = "::error title=sliceward r::Pod a/b: <a>&{0}[x](y)\xEF\xBF\xBE\n", .junit = "&#60;a&#62;&#38;{0}[x](y)\xEF\xBF\xBD\"",
     .sarif_level = "error", .sarif_text = "Pod a/b: <a>&{{0}}\\[x\\](y)\xEF\xBF\xBE"},
};
/* clang-format on */

#define RESULT "/runs/0/results/0"

static void test_row(void **state)
{
    const struct row *row = *state;
    struct sw_ci_message message = {row->level, "r", row->text};
    struct sw_ci_subject subject = {
        .name = "Pod a/b", .file = row->file, .line = row->line, .messages = {&message, 1}};
    const struct sw_ci_report report = {"check", {&subject, 1}};
    SW_AUTO_BUF struct sw_buf github = {0};
    SW_AUTO_BUF struct sw_buf junit = {0};
    SW_AUTO_JSON struct json_object *sarif = sw_ci_encode_sarif(&report);

    sw_ci_write_github(&report, &github);
    sw_ci_write_junit(&report, &junit);
    assert_string_equal(github.data, row->github);
    assert_contains(junit.data, row->junit);
    assert_string_equal(text_at(sarif, RESULT "/level"), row->sarif_level);
    if (row->uri)
        assert_string_equal(
            text_at(sarif, RESULT "/locations/0/physicalLocation/artifactLocation/uri"), row->uri);
    else
        assert_lacks(sw_json_dump(sarif), "physicalLocation");
    if (row->line == 0)
        assert_lacks(sw_json_dump(sarif), "startLine"); /* the schema's least is 1 */
    if (row->sarif_text)
        assert_string_equal(text_at(sarif, RESULT "/message/text"), row->sarif_text);
}

static void a_subject_is_one_test_case_and_a_rule_is_listed_once(void **state)
{
    struct sw_ci_message messages[] = {
        {SW_CI_WARNING, "a", "x"}, {SW_CI_FAILURE, "b", "y"}, {SW_CI_FAILURE, "a", "z"}};
    struct sw_ci_subject subjects[] = {{.name = "bad", .messages = {messages, 3}},
                                       {.name = "good"}};
    const struct sw_ci_report report = {"check", {subjects, 2}};
    SW_AUTO_BUF struct sw_buf junit = {0};
    SW_AUTO_JSON struct json_object *sarif = sw_ci_encode_sarif(&report);

    sw_ci_write_junit(&report, &junit);
    assert_contains(junit.data, "tests=\"2\" failures=\"1\"");
    assert_contains(junit.data, "<failure message=\"y\" type=\"b\">x\ny\nz\n</failure>");
    assert_contains(junit.data, "<testcase name=\"good\" classname=\"sliceward check\"/>");
    assert_string_equal(text_at(sarif, "/runs/0/tool/driver/rules"),
                        "[{\"id\":\"a\"},{\"id\":\"b\"}]");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_subject_is_one_test_case_and_a_rule_is_listed_once);
    return run_added();
}
