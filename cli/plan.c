#include "shared/report/runbook/runbook.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/report_inputs.h"
#include "shared/os/file.h"

static bool write_file(const char *folder, const char *name, const char *content,
                       struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf path = {0};
    SW_AUTO_BUF struct sw_buf existing = {0};

    /* Never overwrite another plan: it has the steps that undo it, and may have been edited. */
    sw_buf_printf(&path, "%s/%s", folder, name);
    if (sw_buf_read_file(&existing, path.data, SW_MIB, &(struct sw_error){0}) &&
        sw_streq(sw_buf_text(&existing), content))
        return true;

    FILE *file = fopen(path.data, "wxe");
    bool written = file && fputs(content, file) != EOF;
    if (file && fclose(file) != 0)
        written = false;
    if (!written)
        return sw_fail(err, "cannot write %s: %s", path.data,
                       errno == EEXIST ? "it belongs to another plan; choose a new folder"
                                       : strerror(errno));
    return true;
}

static bool write_files(const char *folder, const struct sw_runbook *runbook, const char *text,
                        struct sw_error *err)
{
    if (mkdir(folder, S_IRWXU | S_IRWXG | S_IRWXO) != 0 && errno != EEXIST)
        return sw_fail(err, "cannot create %s: %s", folder, strerror(errno));
    if (!write_file(folder, "runbook.txt", text, err))
        return false;
    SW_EACH (file, runbook->files)
        if (!write_file(folder, file->name, file->content, err))
            return false;
    return true;
}

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    const char *name = options->argument, *folder = sw_flag(options, "out");

    if (!sw_report_inputs_open(&inputs, options, SW_READ_CLUSTER, err) ||
        !sw_report_inputs_analyze(&inputs, err))
        return false;

    const struct sw_analysis *analysis = inputs.analysis;
    const struct sw_node_advice *node = sw_find_node_advice(&analysis->advice, name);
    if (!node && sw_cluster_node(analysis->cluster, name))
        return sw_fail(err, "node \"%s\" has no GPUs", name);
    if (!node)
        return sw_fail(err, "there is no node \"%s\"", name);
    if (node->recommendation.mode == SW_SLICING_NO_ADVICE)
        return sw_fail(err, "cannot plan for node \"%s\". %s", name,
                       node->recommendation.reason.text);

    const struct sw_node_plan plan = sw_plan_node(&analysis->advice, node, &out->arena);
    const struct sw_runbook runbook = sw_runbook_of(&plan, analysis->cluster, &out->arena);
    sw_runbook_write(&runbook, out);
    return !folder || write_files(folder, &runbook, sw_buf_text(&out->text), err);
}

const struct sw_command sw_command_plan = {
    .name = "plan",
    .argument = "NODE",
    .summary = "Print the steps that apply a node's slicing advice, and the steps that undo it.",
    .description =
        "The runbook lists the affected workloads, the commands to run and the GPU Operator's\n"
        "config files. sliceward runs none of the commands itself.\n",
    .flags = SW_FLAGS(
        {"out", "DIR", "Also write the runbook and its files here, overwriting nothing."},
        {"prometheus-url", "URL",
         "The Prometheus that has the DCGM metrics. There is no plan without it."},
        {"window", "DURATION",
         "How much history to plan from. The default is engine.window, or 7d."},
        {"at", "TIME", "The date or RFC 3339 time when the window ends. The default is now."},
        {"config", "FILE",
         "sliceward's config file, for rules, thresholds and Prometheus's credentials."},
        SW_FLAG_OUTPUT),
    .examples =
        "  sliceward plan gpu-node-1 --prometheus-url http://localhost:9090 --out gpu-node-1/\n",
    .run = run,
};
