#include "cli/print.h"
#include "cli/report_inputs.h"
#include "shared/report/accounts.h"
#include "shared/report/nodes.h"
#include "shared/report/page.h"

enum report {
    WORKLOADS,
    NODES,
    SCORECARD,
    CHARGEBACK,
    NO_REPORT,
};

static const struct {
    const char *name;
    const struct sw_layouts *layouts;
} reports[] = {
    [WORKLOADS] = {"workloads", &sw_workloads_layouts},
    [NODES] = {"nodes", &sw_nodes_layouts},
    [SCORECARD] = {"scorecard", &sw_scorecard_layouts},
    [CHARGEBACK] = {"chargeback", &sw_chargeback_layouts},
};

static enum report report_named(const char *name)
{
    enum report report = 0;

    while (report < NO_REPORT && !sw_streq(name, reports[report].name))
        report++;
    return report;
}

static bool check_flags(const struct sw_options *options, enum report report,
                        struct sw_workload_filter *filter, struct sw_error *err)
{
    if (options->statuses.count > 0 && report != WORKLOADS)
        return sw_fail(err, "--status is for the report of workloads");
    if (options->namespace && report != WORKLOADS && !(report == CHARGEBACK && !options->by_label))
        return sw_fail(err,
                       "--namespace is for the report of workloads, and chargeback by namespace");
    if (options->baseline && report != SCORECARD)
        return sw_fail(err, "--baseline is for the scorecard");
    if (options->by_label && report != CHARGEBACK)
        return sw_fail(err, "--by-label is for chargeback");

    filter->namespace = options->namespace;
    SW_EACH (status, options->statuses)
        if (!sw_workload_filter_add_status(filter, *status, err))
            return sw_error_prefix(err, "--status");
    return true;
}

static bool read_period(const struct sw_report_inputs *inputs, struct sw_period *period,
                        struct sw_arena *arena, struct sw_error *err)
{
    period->queries = (struct sw_scorecard_queries){NAN, NAN, NULL};
    return period->join &&
           (!inputs->prometheus.client ||
            sw_scorecard_queries_read(&inputs->prometheus, inputs->cluster->settings,
                                      period->join->history, &period->queries, arena, err));
}

static struct json_object *scorecard(const struct sw_options *options,
                                     const struct sw_report_inputs *inputs,
                                     const struct sw_join *join, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_join *earlier =
        options->baseline ? sw_report_inputs_join(inputs, options->baseline, err) : NULL;
    struct sw_period period = {.join = join, .is_now = !options->at}, baseline = {.join = earlier};

    if ((options->baseline && !read_period(inputs, &baseline, &arena, err)) ||
        !read_period(inputs, &period, &arena, err))
        return NULL;
    return sw_report_scorecard(&period, options->baseline ? &baseline : NULL);
}

/* One that has been deleted still has its history. */
static bool check_namespace(const struct sw_analysis *analysis, const char *namespace,
                            struct sw_error *err)
{
    SW_EACH (profile, analysis->usage.workloads)
        if (namespace && sw_streq(profile->namespace, namespace))
            return true;
    return sw_source_check_namespace(analysis->cluster, namespace, err);
}

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    struct sw_workload_filter filter = {0};
    enum report report = report_named(options->argument);

    if (report == NO_REPORT) {
        sw_fail(err, "there is no report \"%s\"; expected %s", options->argument,
                options->command->argument);
        return SW_EXIT_FAILED;
    }
    if (!check_flags(options, report, &filter, err) ||
        !sw_report_inputs_open(&inputs, options, SW_READ_CLUSTER, err))
        return SW_EXIT_FAILED;

    SW_AUTO_UNREF const struct sw_join *join = sw_report_inputs_join(&inputs, options->at, err);
    SW_AUTO_UNREF const struct sw_analysis *analysis = join ? sw_analyze_join(join) : NULL;
    if (!analysis || !check_namespace(analysis, options->namespace, err))
        return SW_EXIT_FAILED;

    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_JSON struct json_object *result = NULL;
    const sw_workload_list workloads = sw_choose_workloads(analysis, &filter, &arena);

    if (report == WORKLOADS)
        result = sw_report_workloads(&workloads);
    else if (report == NODES)
        result = sw_report_nodes(analysis);
    else if (report == SCORECARD)
        result = scorecard(options, &inputs, join, err);
    else
        result = sw_report_chargeback(join, options->by_label, options->namespace);
    if (!result)
        return SW_EXIT_FAILED;
    if (options->format != SW_FORMAT_HTML)
        return sw_print_result(options, result, reports[report].layouts, false, err);

    SW_AUTO_BUF struct sw_buf page = {0};
    bool is_on_every_page = report == WORKLOADS || report == NODES;
    sw_page_write(&page, analysis, &workloads, is_on_every_page ? NULL : options->argument, result);
    return sw_print(&page, err) ? SW_EXIT_OK : SW_EXIT_FAILED;
}

const struct sw_command sw_command_report = {
    .name = "report",
    .argument = "workloads|nodes|scorecard|chargeback",
    .is_report = true,
    .summary = "Show which GPUs are wasted, what that costs, and how to slice each node.",
    .flags = SW_TEXTS("namespace", "status", "window", "at", "baseline", "by-label", "output"),
    .examples =
        "  sliceward report workloads --prometheus-url http://localhost:9090 --status idle\n"
        "  sliceward report nodes --prometheus-url http://localhost:9090 -o html > gpus.html\n"
        "  sliceward report chargeback --prometheus-url http://localhost:9090 --by-label team -o "
        "csv\n",
    .run = run,
};
