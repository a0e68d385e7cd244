/* A name stays text wherever we write it. seeds_test.c holds whole reports to the same. */
#include <stdio.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/http/metrics.h"
#include "shared/json/yaml.h"
#include "shared/kube/exec.h"
#include "shared/os/file.h"
#include "shared/os/log.h"
#include "shared/report/columns.h"
#include "shared/report/output.h"
#include "shared/report/runbook/runbook.h"
#include "shared/telemetry/promql.h"
#include "tests/support/scene.h"

/* clang-format off */
static const struct row {
    const char *name, *text;
    const char *pattern, *csv, *label, *line; /* in PromQL, in a cell, in a metric, in a log */
} rows[] = {
    {"quotes", "a\"} or 'b", "a\\x22\\\\} or 'b", "\"a\"\"} or 'b\"", "a\\\"} or 'b", "a\"} or 'b"},
    {"a backslash at the end", "a\\", "a\\\\\\x5c", "a\\", "a\\\\", "a\\"},
    {"a line break", "a\n=b", "a\\x0a=b", "a\\x0a=b", "a\\n=b", "a\\x0a=b"},
    {"a formula", "=1+1", "=1\\\\+1", "'=1+1", "=1+1", "=1+1"},
    {"one after spaces", " @A1", " @A1", "' @A1", " @A1", " @A1"},
    {"one after a tab", "\t-1", "\\x09-1", "\\x09-1", "\t-1", "\\x09-1"},
    {"a pattern", ".*|a", "\\\\.\\\\*\\\\|a", ".*|a", ".*|a", ".*|a"},
    {"a command", "$(echo a)`echo b`", "\\\\$\\\\(echo a\\\\)`echo b`", "$(echo a)`echo b`", "$(echo a)`echo b`", "$(echo a)`echo b`"},
    {"terminal controls", "\x1b[\xc2\x9b\x7f", "\\x1b\\\\[\xc2\x9b\x7f", "\\x1b[\\xc2\\x9b\\x7f", "\x1b[\xc2\x9b\x7f", "\\x1b[\\xc2\\x9b\\x7f"},
    {"a format", "%n%s", "%n%s", "%n%s", "%n%s", "%n%s"},
};
/* clang-format on */

static void test_promql(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};

    assert_string_equal(
        sw_promql_one_of(&arena, "pod", &(sw_texts){(const char *[]){row->text}, 1}),
        sw_arena_printf(&arena, "pod=~\"%s\"", row->pattern));
}

static void test_output(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_JSON struct json_object *items = sw_json_new_array();
    SW_AUTO_BUF struct sw_buf csv = {0};
    struct sw_error err = {0};
    const struct sw_json root = sw_json_root(items, &err);

    sw_json_set_text(sw_json_append(items, sw_json_new_object()), "name", row->text);
    sw_columns_add_csv(&csv, &root, &(struct sw_column){.title = "name", .pointer = "/name"}, 1);
    assert_string_equal(csv.data, sw_arena_printf(&arena, "name\r\n%s\r\n", row->csv));

    for (enum sw_format format = SW_FORMAT_JSON; format <= SW_FORMAT_YAML; format++) {
        SW_AUTO_BUF struct sw_buf out = {0};

        sw_output_format(items, format, NULL, &out);
        SW_AUTO_JSON struct json_object *again = sw_yaml_parse_one(out.data, out.length, &err);
        assert_null(strpbrk(out.data, "\x1b\x9b\x7f"));
        assert_string_equal(text_at(again, "/0/name"), row->text);
    }
}

static const struct sw_metric metric = {
    .name = "m", .type = SW_GAUGE, .help = "", .labels = SW_TEXTS("a")};

static void test_metric(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_reply reply = {0};

    sw_metric_set(&metric, SW_TEXTS(row->text), 7);
    sw_metrics_handle(NULL, &(struct sw_request){0}, &reply);
    assert_contains(reply.body.data, sw_arena_printf(&arena, "\nm{a=\"%s\"} 7\n", row->label));
    sw_buf_done(&reply.body);
}

static struct sw_buf logged(enum sw_log_format format, const char *text)
{
    const char *path = write_file("log", "");
    FILE *file = sw_must(fopen(path, "w"));
    int original = dup(STDERR_FILENO);
    struct sw_buf line = {0};

    dup2(fileno(file), STDERR_FILENO);
    sw_log_set_format(format);
    sw_log(SW_LOG_INFO, "%s", text);
    dup2(original, STDERR_FILENO);
    close(original);
    fclose(file);
    assert_true(sw_buf_read_file(&line, path, SW_MIB, &(struct sw_error){0}));
    assert_ptr_equal(strpbrk(line.data, "\n\x1b\x9b\x7f"), line.data + line.length - 1);
    return line;
}

static void test_log(void **state)
{
    const struct row *row = *state;
    SW_AUTO_BUF struct sw_buf text = logged(SW_LOG_TEXT, row->text);
    SW_AUTO_BUF struct sw_buf json = logged(SW_LOG_JSON, row->text);
    SW_AUTO_JSON struct json_object *entry =
        sw_json_parse(json.data, json.length, 10, &(struct sw_error){0});

    assert_contains(text.data, row->line);
    assert_true(sw_is_one_of(text_at(entry, "/message"), SW_TEXTS(row->text, row->line)));
}

/* A real shell runs the command that puts the node's label back, with a kubectl that
 * only prints. */
static void test_plan(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf label = {0};
    SW_AUTO_BUF struct sw_buf printed = {0};
    struct sw_error err = {0};

    sw_buf_add(&label, "\"");
    for (const char *at = row->text; *at; at++) /* the second byte of U+009B is its code */
        if (*at != '\xc2')
            sw_buf_printf(&label, "\\x%02x", (unsigned char)*at);

    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        sw_arena_printf(
            &arena, NODE("node", A100_LABELS ", nvidia.com/mig.config: %s\"", "nvidia.com/gpu: 8"),
            label.data),
        .uses = {{"a", 0, 10, 3000}}});
    SW_AUTO_JSON struct json_object *plan = sw_plan(analysis, "node", &err);
    const struct sw_json root = sw_json_root(plan, &err), steps = sw_json_get(&root, "items");
    const char *last = "";
    SW_JSON_ITEMS (step, &steps) {
        const struct sw_json commands = sw_json_get(&step, "commands");

        SW_JSON_ITEMS (command, &commands)
            if (sw_startswith(sw_json_as_text(&command), "kubectl label "))
                last = sw_json_as_text(&command);
    }

    const char *args[] = {
        "-c", sw_arena_printf(&arena, "kubectl() { printf '<%%s>' \"$@\"; }; %s", last)};
    assert_true(sw_exec_run(
        &(struct sw_exec_plugin){
            .command = "sh", .args = {args, 2}, .info = "", .install_hint = ""},
        &printed, &err));
    assert_string_equal(
        printed.data,
        sw_arena_printf(&arena, "<label><node><node><--overwrite><nvidia.com/mig.config=%s>",
                        row->text));
}

int main(void)
{
    ADD_ROWS(rows, test_promql);
    ADD_ROWS(rows, test_output);
    ADD_ROWS(rows, test_metric);
    ADD_ROWS(rows, test_log);
    ADD_ROWS(rows, test_plan);
    return run_added();
}
