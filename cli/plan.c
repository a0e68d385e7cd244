#include "shared/report/runbook/runbook.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/print.h"
#include "cli/report_inputs.h"
#include "shared/os/file.h"

static bool write_file(const char *folder, const char *name, const char *content,
                       struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf path = {0};
    SW_AUTO_BUF struct sw_buf existing = {0};

    /* An earlier plan holds the way back to an earlier state, and may have been edited. */
    sw_buf_printf(&path, "%s/%s", folder, name);
    if (sw_buf_read_file(&existing, path.data, SW_MIB, &(struct sw_error){0}) &&
        sw_streq(sw_buf_text(&existing), content))
        return true;

    FILE *file = fopen(path.data, "wxe");
    bool written = file && fputs(content, file) != EOF;
    if (file && fclose(file) != 0)
        written = false;
    return written || sw_fail(err, "cannot write %s: %s", path.data,
                              errno == EEXIST ? "it holds another plan; choose a new folder"
                                              : strerror(errno));
}

static bool write_files(const char *folder, struct json_object *plan, struct sw_error *err)
{
    const struct sw_json root = sw_json_root(plan, err), files = sw_json_get(&root, "files");
    SW_AUTO_BUF struct sw_buf runbook = {0};

    if (mkdir(folder, S_IRWXU | S_IRWXG | S_IRWXO) != 0 && errno != EEXIST)
        return sw_fail(err, "cannot make %s: %s", folder, strerror(errno));
    sw_output_format(plan, SW_FORMAT_TABLE, &sw_plan_layouts, &runbook);
    if (!write_file(folder, "runbook.txt", runbook.data, err))
        return false;
    SW_JSON_ITEMS (file, &files)
        if (!write_file(folder, sw_json_text(&file, "name"), sw_json_text(&file, "content"), err))
            return false;
    return true;
}

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        sw_report_inputs_open(&inputs, options, SW_READ_CLUSTER, err)
            ? sw_report_inputs_advise(&inputs, options->at, err)
            : NULL;
    SW_AUTO_JSON struct json_object *plan =
        analysis ? sw_plan(analysis, options->argument, err) : NULL;

    if (!plan || (options->out && !write_files(options->out, plan, err)))
        return SW_EXIT_FAILED;
    return sw_print_result(options, plan, &sw_plan_layouts, false, err);
}

const struct sw_command sw_command_plan = {
    .name = "plan",
    .argument = "NODE",
    .summary = "Print the steps that apply a node's advice, and undo it. It changes nothing.",
    .flags = SW_TEXTS("out", "window", "at", "output"),
    .examples =
        "  sliceward plan gpu-node-1 --prometheus-url http://localhost:9090 --out gpu-node-1/\n",
    .run = run,
};
