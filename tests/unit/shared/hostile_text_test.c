/* A name stays text wherever we write it. seeds_test.c checks the same of whole reports. */
#include <stdio.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/http/metrics.h"
#include "shared/kube/credentials.h"
#include "shared/os/file.h"
#include "shared/os/log.h"
#include "shared/report/output.h"
#include "shared/report/page/page.h"
#include "shared/report/plan.h"
#include "shared/report/runbook/fleet_runbook.h"
#include "shared/report/runbook/formats.h"
#include "shared/report/runbook/runbook.h"
#include "shared/telemetry/prometheus.h"
#include "tests/support/scene.h"

/* clang-format off */
static const struct row {
    const char *name, *text;
    const char *pattern, *csv, *label, *line; /* in PromQL, in a cell, in a metric, in a log */
} rows[] = {
    {.name = "quotes", .text = "a\"} or 'b",
     .pattern = "a\\x22\\\\} or 'b", .csv = "\"a\"\"} or 'b\"", .label = "a\\\"} or 'b", .line = "a\"} or 'b"},
    {.name = "a backslash at the end", .text = "a\\",
     .pattern = "a\\\\\\x5c", .csv = "a\\", .label = "a\\\\", .line = "a\\"},
    {.name = "a line break", .text = "a\n=b",
     .pattern = "a\\x0a=b", .csv = "a\\x0a=b", .label = "a\\n=b", .line = "a\\x0a=b"},
    {.name = "a formula", .text = "=1+1",
     .pattern = "=1\\\\+1", .csv = "'=1+1", .label = "=1+1", .line = "=1+1"},
    {.name = "a formula after spaces", .text = " @A1",
     .pattern = " @A1", .csv = "' @A1", .label = " @A1", .line = " @A1"},
    {.name = "a formula after a tab", .text = "\t-1",
     .pattern = "\\x09-1", .csv = "\\x09-1", .label = "\t-1", .line = "\\x09-1"},
    {.name = "a pattern", .text = ".*|a",
     .pattern = "\\\\.\\\\*\\\\|a", .csv = ".*|a", .label = ".*|a", .line = ".*|a"},
    {.name = "a command", .text = "$(echo a)`echo b`",
     .pattern = "\\\\\\x24\\\\(echo a\\\\)`echo b`", .csv = "$(echo a)`echo b`", .label = "$(echo a)`echo b`", .line = "$(echo a)`echo b`"},
    {.name = "terminal controls", .text = "\x1b[\xc2\x9b\x7f",
     .pattern = "\\x1b\\\\[\xc2\x9b\x7f", .csv = "\\x1b[\\xc2\\x9b\\x7f", .label = "\x1b[\xc2\x9b\x7f", .line = "\\x1b[\\xc2\\x9b\\x7f"},
    {.name = "a format", .text = "%n%s",
     .pattern = "%n%s", .csv = "%n%s", .label = "%n%s", .line = "%n%s"},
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
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_BUF struct sw_buf csv = {0};
    struct sw_table table = {.arena = &out.arena};

    sw_table_add_column(&table, "name", "NAME", "name");
    sw_table_add_cell(&table, SW_TEXT_CELL(row->text));
    sw_table_write_csv(&table, &csv);
    assert_string_equal(csv.data, sw_arena_printf(&out.arena, "name\r\n%s\r\n", row->csv));
    sw_output_table(&out, "items", &table);
    assert_null(strpbrk(out.text.data, "\x1b\x9b\x7f"));

    for (enum sw_format format = SW_FORMAT_JSON; format <= SW_FORMAT_YAML; format++) {
        SW_AUTO_BUF struct sw_buf printed = {0};

        sw_output_format(&out, format, &printed);
        SW_AUTO_JSON struct json_object *again = json_of(printed.data);
        assert_null(strpbrk(printed.data, "\x1b\x9b\x7f"));
        assert_string_equal(text_at(again, "/items/0/name"), row->text);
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
        .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}}});
    const struct sw_node_plan plan = sw_plan_node(
        &analysis->advice, sw_find_node_advice(&analysis->advice, "node"), NULL, &arena);
    const struct sw_runbook runbook = sw_runbook_of(&plan, analysis->cluster, &arena);
    const char *last = "";
    SW_EACH (step, runbook.steps)
        SW_EACH (command, step->commands)
            if (strstr(*command, "kubectl label "))
                last = *command;

    const char *args[] = {
        "-c", sw_arena_printf(&arena, "kubectl() { printf '<%%s>' \"$@\"; }; %s", last)};
    assert_true(sw_exec_run(
        &(struct sw_exec_plugin){
            .command = "bash", .args = {args, 2}, .info = "", .install_hint = ""},
        &printed, &err));
    assert_string_equal(printed.data,
                        sw_arena_printf(&arena,
                                        "<label><node><node><--overwrite><nvidia.com/mig.config=%s>"
                                        "<nvidia.com/mig.config.state->",
                                        row->text));
}

/* Three full nodes, whose pods fit one. Each name of a pool, node, workload and
 * container ends with the text. */
static const struct sw_analysis *hostile_fleet(const char *text, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf escaped = {0};
    SW_AUTO_BUF struct sw_buf objects = {0};
    struct scene scene = {.lists_pods = true};

    sw_buf_add_json_text(&escaped, text);
    const char *end = sw_arena_text(arena, escaped.data + 1); /* with its closing quote */
    for (int i = 0; i < 3; i++) {
        sw_buf_printf(
            &objects,
            "{\"kind\": \"Node\", \"metadata\": {\"name\": \"n%d%s, \"labels\": {"
            "\"karpenter.sh/nodepool\": \"<p%s, \"nvidia.com/gpu.product\": \"NVIDIA-L4\", "
            "\"nvidia.com/gpu.count\": \"1\", \"node.kubernetes.io/instance-type\": \"t%s}}, "
            "\"status\": {\"allocatable\": {\"nvidia.com/gpu\": 1}}}\n"
            "{\"kind\": \"Pod\", \"metadata\": {\"namespace\": \"dev\", \"name\": \"w%d-0\", "
            "\"ownerReferences\": [{\"kind\": \"StatefulSet\", \"name\": \"w%d%s}]}, "
            "\"spec\": {\"nodeName\": \"n%d%s, \"containers\": [{\"name\": \"c%s, "
            "\"resources\": {\"limits\": {\"nvidia.com/gpu\": 1}}}]}}\n",
            i, end, end, end, i, i, end, i, end, end);
        scene.uses[i] = (struct use){sw_arena_printf(arena, "w%d-0", i), 0, 6, 3000,
                                     .node = sw_arena_printf(arena, "n%d%s", i, text)};
    }
    scene.objects = objects.data;
    return scene_advice(&scene);
}

/* A real shell runs every command of a fleet's runbook. It finds no program, and only prints. */
static void test_fleet_plan(void **state)
{
    const struct row *row = *state;
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_BUF struct sw_buf script = {0};
    SW_AUTO_BUF struct sw_buf printed = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = hostile_fleet(row->text, &out.arena);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){SW_PLAN_RIGHTSIZE});
    const struct sw_waves waves = sw_waves_of(plan, NOW, &out.arena);
    const struct sw_plan_summary summary = sw_plan_summary_of(plan, &waves, &out.arena);
    const struct sw_runbook runbook = sw_fleet_runbook_of(plan, &waves, &out.arena);
    size_t patches = 0;

    sw_buf_add(&script, "set -e; PATH=/nonexistent; source() { :; }; xargs() { :; }\n"
                        "command_not_found_handle() { printf '<%s>' \"$@\"; }\n");
    SW_EACH (step, runbook.steps) {
        SW_EACH (command, step->commands)
            sw_buf_printf(&script, "%s\n", *command);
        SW_EACH (command, step->undo)
            sw_buf_printf(&script, "%s\n", *command);
    }

    const char *args[] = {"-c", script.data};
    assert_true(sw_exec_run(
        &(struct sw_exec_plugin){
            .command = "bash", .args = {args, 2}, .info = "", .install_hint = ""},
        &printed, &(struct sw_error){0}));
    assert_contains(printed.data, sw_arena_printf(&out.arena, "<cordon><n0%s>", row->text));
    assert_contains(
        printed.data,
        sw_arena_printf(&out.arena, "<patch><-n><dev><statefulsets.apps/w0%s>", row->text));
    assert_contains(printed.data,
                    sw_arena_printf(&out.arena, "<karpenter.sh/nodepool=<p%s>", row->text));

    SW_EACH (file, runbook.files) {
        assert_true(sw_has_only(file->name, SW_LETTERS_AND_DIGITS "._/-"));
        assert_lacks(file->name, "..");
        if (!sw_startswith(file->name, "workloads/"))
            continue;

        SW_AUTO_JSON struct json_object *patch = json_of(file->content);
        assert_string_equal(text_at(patch, "/spec/template/spec/containers/0/name") + 1, row->text);
        patches++;
    }
    assert_int_equal(patches, 3);

    sw_plan_write_text(plan, &summary, NULL, &out);
    sw_runbook_write_markdown(&runbook, "", &summary.result, &out.text);
    assert_null(strpbrk(out.text.data, "\x1b\x7f\t\x9b"));
    assert_lacks(out.text.data, "\n=b");
    assert_contains(out.text.data, "Add 1 node to pool \\<p");
    sw_buf_set(&printed, "");
    sw_page_write_plan(analysis, plan, NULL, &printed);
    assert_contains(printed.data, "<h3>&#60;p");
    assert_lacks(printed.data, "<h3><p");
}

int main(void)
{
    ADD_ROWS(rows, test_promql);
    ADD_ROWS(rows, test_output);
    ADD_ROWS(rows, test_metric);
    ADD_ROWS(rows, test_log);
    ADD_ROWS(rows, test_plan);
    ADD_ROWS(rows, test_fleet_plan);
    return run_added();
}
