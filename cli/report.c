#include "cli/advise.h"
#include "cli/print.h"
#include "shared/report/accounts.h"
#include "shared/report/page.h"

static bool is(const struct sw_options *options, const char *report)
{
    return sw_equal(options->argument, report);
}

static bool check_flags(const struct sw_options *options, struct sw_workload_filter *filter,
                        struct sw_error *err)
{
    if (!sw_is_one_of(options->argument, SW_TEXTS("workloads", "nodes", "scorecard", "chargeback")))
        return sw_fail(err, "there is no report \"%s\"; expected %s", options->argument,
                       options->command->argument);
    if (options->statuses.count > 0 && !is(options, "workloads"))
        return sw_fail(err, "--status is for the report of workloads");
    if (options->namespace && !is(options, "workloads") &&
        !(is(options, "chargeback") && !options->by_label))
        return sw_fail(err,
                       "--namespace is for the report of workloads, and chargeback by namespace");
    if (options->baseline && !is(options, "scorecard"))
        return sw_fail(err, "--baseline is for the scorecard");
    if (options->by_label && !is(options, "chargeback"))
        return sw_fail(err, "--by-label is for chargeback");

    filter->namespace = options->namespace;
    SW_EACH (status, options->statuses)
        if (!sw_workload_filter_add_status(filter, *status, err))
            return sw_error_prefix(err, "--status");
    return true;
}

static bool read_period(const struct sw_study *study, struct sw_period *period,
                        struct sw_arena *arena, struct sw_error *err)
{
    period->figures = (struct sw_figures){NAN, NAN, NULL};
    return period->advice &&
           (!study->prometheus.client ||
            sw_figures_read(&study->prometheus, study->cluster->settings, period->advice->history,
                            &period->figures, arena, err));
}

static struct json_object *scorecard(const struct sw_options *options, const struct sw_study *study,
                                     const struct sw_advice *advice, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_advice *earlier =
        options->baseline ? sw_study_advise(study, options->baseline, err) : NULL;
    struct sw_period period = {.advice = advice, .is_now = !options->at},
                     baseline = {.advice = earlier};

    if ((options->baseline && !read_period(study, &baseline, &arena, err)) ||
        !read_period(study, &period, &arena, err))
        return NULL;
    return sw_report_scorecard(&period, options->baseline ? &baseline : NULL);
}

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_STUDY struct sw_study study = {0};
    struct sw_workload_filter filter = {0};

    if (!check_flags(options, &filter, err) || !sw_study_open(&study, options, SW_READ_FLEET, err))
        return SW_EXIT_FAILED;

    SW_AUTO_UNREF const struct sw_advice *advice = sw_study_advise(&study, options->at, err);
    if (!advice)
        return SW_EXIT_FAILED;

    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_JSON struct json_object *result = NULL;
    const sw_profiles workloads = sw_choose_workloads(advice, &filter, &arena);
    const struct sw_layouts *layouts = &sw_workloads_layouts;
    const char *beside_the_page = NULL;

    if (is(options, "workloads")) {
        result = sw_report_workloads(&workloads);
    } else if (is(options, "nodes")) {
        result = sw_report_nodes(advice);
        layouts = &sw_nodes_layouts;
    } else {
        beside_the_page = options->argument;
        result = is(options, "scorecard")
                     ? scorecard(options, &study, advice, err)
                     : sw_report_chargeback(advice, options->by_label, options->namespace);
        layouts = is(options, "scorecard") ? &sw_scorecard_layouts : &sw_chargeback_layouts;
    }
    if (!result)
        return SW_EXIT_FAILED;
    if (options->format != SW_FORMAT_HTML)
        return sw_print_result(options, result, layouts, false, err);

    SW_AUTO_BUF struct sw_buf page = {0};
    sw_page_write(&page, advice, &workloads, beside_the_page, result);
    return sw_print(&page, err) ? SW_EXIT_OK : SW_EXIT_FAILED;
}

const struct sw_command sw_command_report = {
    .name = "report",
    .argument = "workloads|nodes|scorecard|chargeback",
    .summary = "Show which GPUs are wasted, what that costs, and how to slice each node.",
    .flags = SW_TEXTS("namespace", "status", "window", "at", "baseline", "by-label", "output"),
    .examples =
        "  sliceward report workloads --prometheus-url http://localhost:9090 --status idle\n"
        "  sliceward report nodes --prometheus-url http://localhost:9090 -o html > gpus.html\n"
        "  sliceward report chargeback --prometheus-url http://localhost:9090 --by-label team -o "
        "csv\n",
    .run = run,
};
