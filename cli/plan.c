#include "shared/report/plan.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/overview.h"
#include "shared/os/file.h"
#include "shared/report/page/page.h"
#include "shared/report/price_note.h"
#include "shared/report/runbook/fleet_runbook.h"
#include "shared/report/runbook/formats.h"
#include "shared/report/runbook/runbook.h"

enum {
    MAX_HEADROOM = 90
};

/* Another plan is never overwritten: it has the steps that undo it, and may have been edited. */
static bool check_file(const char *path, const char *content, struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf existing = {0};

    if (access(path, F_OK) != 0 ||
        (sw_buf_read_file(&existing, path, strlen(content) + 1, &(struct sw_error){0}) &&
         sw_streq(sw_buf_text(&existing), content)))
        return true;
    return sw_fail(err, "cannot write %s: it belongs to another plan; choose a new folder", path);
}

/* This makes the folders in the part of the path from `start` on. */
static bool write_file(const char *path, size_t start, const char *content, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};

    if (access(path, F_OK) == 0)
        return true;
    for (const char *slash = strchr(path + start, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *folder = sw_arena_slice(&arena, path, (size_t)(slash - path));

        if (mkdir(folder, S_IRWXU | S_IRWXG | S_IRWXO) != 0 && errno != EEXIST)
            return sw_fail(err, "cannot create %s: %s", folder, strerror(errno));
    }

    FILE *file = fopen(path, "wxe");
    bool written = file && fputs(content, file) != EOF;
    if (file && fclose(file) != 0)
        written = false;
    return written || sw_fail(err, "cannot write %s: %s", path, strerror(errno));
}

/* `text` is the runbook itself, for the file `name`. */
static bool write_files(const char *folder, const struct sw_runbook *runbook, const char *name,
                        const char *text, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_LIST(struct sw_runbook_file) files = {0};

    *SW_PUSH(&arena, files) = (struct sw_runbook_file){name, text};
    SW_EACH (file, runbook->files)
        *SW_PUSH(&arena, files) = *file;
    SW_EACH (file, files) {
        file->name = sw_arena_printf(&arena, "%s/%s", folder, file->name);
        if (!check_file(file->name, file->content, err))
            return false;
    }
    SW_EACH (file, files)
        if (!write_file(file->name, strlen(folder), file->content, err))
            return false;
    return true;
}

/* `wanted` is for the fleet's plan. */
static bool plan_node(const struct sw_options *options, const struct sw_analysis *analysis,
                      const struct sw_plan_options *wanted, struct sw_output *out,
                      struct sw_error *err)
{
    const char *name = options->argument, *folder = sw_flag(options, "out");
    const struct sw_node_advice *node = sw_find_node_advice(&analysis->advice, name);
    if (!node && sw_cluster_node(analysis->cluster, name))
        return sw_fail(err, "node \"%s\" has no GPUs", name);
    if (!node)
        return sw_fail(err, "there is no node \"%s\"", name);
    if (node->recommendation.mode == SW_SLICING_NO_ADVICE)
        return sw_fail(err, "cannot plan for node \"%s\". %s", name,
                       node->recommendation.reason.text);

    SW_AUTO_UNREF const struct sw_fleet_plan *fleet = sw_plan_fleet(&analysis->advice, wanted);
    const struct sw_node_plan plan = sw_plan_node(&analysis->advice, node, fleet, &out->arena);
    const struct sw_runbook runbook = sw_runbook_of(&plan, analysis->cluster, &out->arena);
    sw_runbook_write(&runbook, out);
    sw_output_price_note(out, options->format, &analysis->costs.price_sources);
    return !folder || write_files(folder, &runbook, "runbook.txt", sw_buf_text(&out->text), err);
}

static bool check_pool(const struct sw_fleet_plan *plan, struct sw_arena *arena,
                       struct sw_error *err)
{
    const char *name = plan->options.pool;
    sw_texts names = {0};

    SW_EACH (pool, plan->pools)
        if (!pool->copied_from)
            *SW_PUSH(arena, names) = pool->name;
    if (!name || sw_texts_contain(&names, name))
        return true;

    const char *listed = sw_cell_text(SW_LIST_CELL(names), arena);
    *SW_PUSH(arena, names) = NULL;

    const char *meant = sw_closest(name, names.items);
    if (meant)
        return sw_fail(err, "--pool: there is no pool \"%s\"; did you mean \"%s\"?", name, meant);
    return sw_fail(err, "--pool: there is no pool \"%s\"; the pools with GPU nodes are: %s", name,
                   listed);
}

static bool plan_fleet(const struct sw_options *options, const struct sw_analysis *analysis,
                       const struct sw_plan_options *wanted, struct sw_output *out,
                       struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_fleet_plan *plan = sw_plan_fleet(&analysis->advice, wanted);
    const char *folder = sw_flag(options, "out");
    bool encodes = options->format == SW_FORMAT_JSON || options->format == SW_FORMAT_YAML;
    if (!check_pool(plan, &out->arena, err))
        return false;

    const struct sw_waves waves = sw_waves_of(plan, analysis->now, &out->arena);
    const struct sw_plan_summary summary = sw_plan_summary_of(plan, &waves, &out->arena);
    const struct sw_runbook runbook =
        encodes || folder ? sw_fleet_runbook_of(plan, &waves, &out->arena) : (struct sw_runbook){0};
    if (encodes) {
        sw_plan_encode(plan, &summary, sw_output_json(out));
        sw_runbook_encode(&runbook, sw_output_json(out));
    } else if (options->format == SW_FORMAT_HTML) {
        sw_page_write_plan(analysis, plan, sw_cluster_flags(options, &out->arena), &out->text);
    } else {
        sw_plan_write_text(plan, &summary, folder, out);
    }
    sw_output_price_note(out, options->format, &analysis->costs.price_sources);
    if (!folder)
        return true;

    SW_AUTO_BUF struct sw_buf markdown = {0};
    sw_texts introduction = {0};
    SW_EACH (line, summary.result)
        *SW_PUSH(&out->arena, introduction) = *line;
    SW_EACH (line, summary.caveats)
        *SW_PUSH(&out->arena, introduction) = *line;
    const char *prices = sw_price_sources_sentence(&analysis->costs.price_sources, &out->arena);
    if (prices)
        *SW_PUSH(&out->arena, introduction) = prices;
    sw_runbook_write_markdown(&runbook, "Runbook for the GPU fleet plan", &introduction, &markdown);
    return write_files(folder, &runbook, "runbook.md", markdown.data, err);
}

/* The headroom is NaN if no flag gives it. */
static bool read_flags(const struct sw_options *options, struct sw_plan_options *wanted,
                       struct sw_error *err)
{
    const char *stage = sw_flag(options, "stage"), *headroom = sw_flag(options, "headroom");

    *wanted = (struct sw_plan_options){SW_PLAN_RIGHTSIZE, NAN, .pool = sw_flag(options, "pool")};
    for (enum sw_plan_stage each = 0; stage && each < SW_PLAN_STAGE_COUNT; each++)
        if (sw_streq(stage, sw_plan_stage_names[each]))
            wanted->stage = each;
    if (headroom && (!sw_parse_double(headroom, &wanted->headroom) ||
                     !(wanted->headroom >= 0 && wanted->headroom <= MAX_HEADROOM)))
        return sw_fail(err, "--headroom takes a number from 0 to %d, not \"%.40s\"", MAX_HEADROOM,
                       headroom);
    if (options->argument && wanted->pool)
        return sw_fail(err, "--pool is for the fleet's plan, so it cannot be used with a node");
    if (options->argument && options->format == SW_FORMAT_HTML)
        return sw_fail(err, "-o html is for the fleet's plan, so it cannot be used with a node");
    return true;
}

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    struct sw_plan_options wanted;

    if (!read_flags(options, &wanted, err) ||
        !sw_report_inputs_open(&inputs, options, SW_READ_TO_PLAN, err) ||
        !sw_source_check_pods(&inputs.source, err) || !sw_report_inputs_analyze(&inputs, err))
        return false;
    if (isnan(wanted.headroom))
        wanted.headroom = inputs.analysis->cluster->settings->engine.headroom;

    /* It chooses the nodes that `serve` is emptying already. */
    const struct sw_map removable = sw_nodes_marked_removable(&inputs.analysis->usage, &out->arena);
    wanted.removed_before = &removable;
    if (options->argument)
        return plan_node(options, inputs.analysis, &wanted, out, err);
    return plan_fleet(options, inputs.analysis, &wanted, out, err);
}

const struct sw_command sw_command_plan = {
    .name = "plan",
    .argument = "[NODE]",
    .summary =
        "Find the cheapest set of nodes that runs the workloads, and the steps to get there.",
    .description =
        "With no NODE it plans the whole fleet: which nodes can go, which are resliced, and which\n"
        "workloads change. With a NODE it prints the steps that apply that node's slicing advice.\n"
        "sliceward runs none of the commands itself.\n",
    .flags = SW_FLAGS(
        {"stage", "consolidate|rightsize|idle",
         "How far to go. Each stage includes those before it. The default is rightsize."},
        {"pool", "NAME", "Change only this pool."},
        {"headroom", "PERCENT",
         "How much of each pool's GPUs stays free. The default is engine.headroom, or 10."},
        {"out", "DIR", "Also write the runbook and its files here, overwriting nothing."},
        {"prometheus-url", "URL",
         "The Prometheus that has the DCGM metrics. The default is the one found in the cluster."},
        {"window", "DURATION",
         "How much history to plan from. The default is engine.window, or 7d."},
        {"at", "TIME", "The date or RFC 3339 time when the window ends. The default is now."},
        {"config", "FILE",
         "sliceward's config file, for prices, rules and Prometheus's credentials."},
        {"output", "table|json|yaml|html",
         "The output format. The default is table. html is one page, for the fleet."}),
    .examples =
        "  sliceward plan --prometheus-url http://localhost:9090 --out plan/\n"
        "  sliceward plan --stage consolidate --pool a100 --headroom 20\n"
        "  sliceward plan gpu-node-1 --prometheus-url http://localhost:9090 --out gpu-node-1/\n",
    .run = run,
};
