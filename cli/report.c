#include "cli/advise.h"
#include "cli/print.h"
#include "shared/report/advice.h"

static bool read_filter(const struct sw_options *options, struct sw_workload_filter *filter,
                        struct sw_error *err)
{
    if (!sw_is_one_of(options->argument, SW_TEXTS("workloads", "nodes")))
        return sw_fail(err, "there is no report \"%s\"; expected workloads or nodes",
                       options->argument);
    if (sw_equal(options->argument, "nodes") && (options->namespace || options->statuses.count > 0))
        return sw_fail(err, "--namespace and --status choose workloads, not nodes");

    filter->namespace = options->namespace;
    SW_EACH (status, options->statuses)
        if (!sw_workload_filter_add_status(filter, *status, err))
            return sw_error_prefix(err, "--status");
    return true;
}

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    struct sw_workload_filter filter = {0};
    SW_AUTO_UNREF const struct sw_advice *advice =
        read_filter(options, &filter, err) ? sw_advise_once(options, err) : NULL;
    if (!advice)
        return SW_EXIT_FAILED;

    bool of_nodes = sw_equal(options->argument, "nodes");
    SW_AUTO_JSON struct json_object *result =
        of_nodes ? sw_report_nodes(advice) : sw_report_workloads(advice, &filter);
    return sw_print_result(options, result, of_nodes ? &sw_nodes_layouts : &sw_workloads_layouts,
                           false, err);
}

const struct sw_command sw_command_report = {
    .name = "report",
    .argument = "workloads|nodes",
    .summary = "Show which GPUs are wasted, what that costs, and how to slice each node.",
    .flags = SW_TEXTS("namespace", "status", "window", "at", "output"),
    .examples =
        "  sliceward report workloads --prometheus-url http://localhost:9090 --status idle\n"
        "  sliceward report nodes --prometheus-url http://localhost:9090 --window 3d -o csv\n",
    .run = run,
};
