#include "cli/report_inputs.h"
#include "shared/report/workload_rows.h"

static bool report(const struct sw_report_inputs *inputs, struct sw_table *table,
                   struct sw_output *out, struct sw_error *err)
{
    struct json_object *items = sw_json_set_array(sw_output_json(out), "items");
    sw_workload_rows rows = {0};

    (void)err;
    SW_EACH (workload, inputs->workloads) {
        sw_json_append(items, sw_workload_encode(*workload));
        *SW_PUSH(&out->arena, rows) = sw_workload_row_of(*workload);
    }
    sw_workload_rows_write(&rows, table, out);
    return true;
}

const struct sw_command sw_report_workloads = {
    .name = "workloads",
    .summary = "Show how much of its GPUs each workload uses, and what the unused part costs.",
    .description =
        "The workloads that wasted the most money during the window come first, and those with no\n"
        "price follow by their idle GPU-hours. COST/MONTH is for what a workload holds now, and\n"
        "SPENT for what it held during the window. UPPER-BOUND is true for a workload on a shared\n"
        "GPU, whose measured use includes the other pods there. OWN-USE% is the mean use of one "
        "of\n"
        "its pods alone, where the data can tell that.\n"
        "\n"
        "If you may read only one namespace, give it with -n. The report then comes from the\n"
        "WorkloadProfiles that sliceward has published there.\n",
    .flags = SW_FLAGS({"namespace", "NAME", "Show only the workloads in this namespace."},
                      {"status", "idle|under-used|ok|no-data",
                       "Show only the workloads with this status. May be repeated."}),
    .examples =
        "  sliceward report workloads --prometheus-url http://localhost:9090 --status idle\n"
        "  sliceward report workloads --prometheus-url http://localhost:9090 -n research -o csv\n",
    .report = report,
    .is_on_every_page = true,
};
