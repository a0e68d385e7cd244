#include "cli/report_inputs.h"

static struct sw_cell bytes_cell(double mib)
{
    return SW_CELL_IF(mib >= 0, SW_NUMBER_CELL(round(mib * (double)SW_MIB)));
}

/* The JSON has a WorkloadProfile's nested status, so these keys name only the columns of the CSV.
 */
static void add_columns(struct sw_table *table, const sw_workload_list *workloads)
{
    SW_LIST(struct sw_workload_advice) rows = {0};

    SW_EACH (workload, *workloads)
        *SW_PUSH(table->arena, rows) = **workload;

#define COLUMN(key, title, cell) SW_COLUMN(table, rows, key, title, cell)
#define IF_MEASURED(cell) SW_CELL_IF(row->profile->status != SW_STATUS_NO_DATA, cell)
#define OWN (row->profile->own)
#define OWN_CELL(figure) SW_NUMBER_CELL(sw_own_utilization(&OWN, OWN.load.figure))
#define IF_OWN(cell) SW_CELL_IF(OWN.method != SW_OWN_UNKNOWN, cell)
#define IF_SUGGESTED(text) SW_CELL_IF(row->suggestions.count > 0, SW_TEXT_CELL(text))
    COLUMN("namespace", "NAMESPACE", SW_TEXT_CELL(row->profile->namespace));
    COLUMN("kind", "KIND", SW_TEXT_CELL(row->profile->workload.kind));
    COLUMN("name", "NAME", SW_TEXT_CELL(row->profile->workload.name));
    COLUMN("status", "STATUS", SW_TEXT_CELL(sw_status_names[row->profile->status]));
    COLUMN("intensity", NULL,
           IF_MEASURED(SW_TEXT_CELL(sw_intensity_names[row->profile->intensity])));
    COLUMN("model", NULL, SW_TEXT_CELL(row->profile->model));
    COLUMN("migProfile", NULL, SW_TEXT_CELL(row->profile->mig_profile));
    COLUMN("pods", NULL, SW_NUMBER_CELL(row->profile->placed.count));
    COLUMN("gpusPerPod", NULL, SW_NUMBER_CELL(row->profile->units_per_pod));
    COLUMN("gpus", "GPUS", SW_NUMBER_CELL(row->profile->units));
    COLUMN("samples", NULL, SW_NUMBER_CELL(row->profile->utilization.samples));
    COLUMN("utilizationAvg", "AVG-USE%", SW_NUMBER_CELL(row->profile->utilization.mean));
    COLUMN("utilizationP95", "P95-USE%", SW_NUMBER_CELL(row->profile->utilization.p95));
    COLUMN("upperBound", "UPPER-BOUND", IF_MEASURED(SW_BOOL_CELL(row->profile->upper_bound)));
    COLUMN(NULL, "OWN-USE%", OWN_CELL(mean));
    COLUMN("memoryUsedP95Bytes", NULL, bytes_cell(row->profile->memory_mib.p95));
    COLUMN("memoryUsedPeakBytes", NULL, bytes_cell(row->profile->memory_mib.peak));
    COLUMN("memoryTotalBytes", NULL, bytes_cell(row->profile->memory_total_mib));
    COLUMN("priced", NULL, SW_BOOL_CELL(!isnan(row->cost->monthly)));
    COLUMN("monthlyCostUSD", "COST/MONTH", SW_USD_CELL(row->cost->monthly));
    COLUMN("perPodMonthlyCostUSD", NULL,
           SW_USD_CELL(row->cost->monthly / (double)SW_MAX(row->profile->placed.count, 1)));
    COLUMN("unusedMonthlyCostUSD", "UNUSED/MONTH", SW_USD_CELL(row->cost->unused_monthly));
    COLUMN("suggestion", NULL, IF_SUGGESTED(row->suggestions.items[0].message.text));
    COLUMN("gpuHours", NULL, SW_NUMBER_CELL(row->cost->gpu_hours));
    COLUMN("idleGPUHours", "IDLE-HOURS", SW_NUMBER_CELL(row->cost->idle_gpu_hours));
    COLUMN("windowCostUSD", "SPENT", SW_USD_CELL(row->cost->window));
    COLUMN("unusedWindowCostUSD", "WASTED", SW_USD_CELL(row->cost->unused_window));
    COLUMN("ownUtilizationAvg", NULL, OWN_CELL(mean));
    COLUMN("ownUtilizationP95", NULL, OWN_CELL(p95));
    COLUMN("ownMemoryUsedPeakBytes", NULL, IF_OWN(bytes_cell(OWN.memory_mib.peak)));
    COLUMN("ownMethod", NULL, IF_OWN(SW_TEXT_CELL(sw_own_method_names[OWN.method])));
    COLUMN(NULL, "SUGGESTION", IF_SUGGESTED(sw_suggestion_names[row->suggestions.items[0].kind]));
    COLUMN(NULL, "TARGET", IF_SUGGESTED(row->suggestions.items[0].target));
}

static void write_notes(const sw_workload_list *workloads, struct sw_output *out)
{
    size_t written = 0;

    SW_EACH (entry, *workloads) {
        const struct sw_workload_advice *workload = *entry;

        if (!workload->note.text)
            continue;
        if (written++ == 0)
            sw_output_gap(out);
        sw_output_line(out, "%s/%s: %s", workload->profile->namespace,
                       workload->profile->workload.name, workload->note.text);
    }
}

static void write_cost(const struct sw_workload_totals *totals, struct sw_output *out)
{
    const char *subject = totals->priced == 1 ? "workload costs" : "workloads cost";
    const char *cost = sw_cell_text(SW_USD_CELL(totals->monthly_cost), &out->arena);

    if (isnan(totals->unused_monthly_cost))
        sw_output_line(out,
                       "%zu priced %s %s a month. With no telemetry, the unused part is unknown.",
                       totals->priced, subject, cost);
    else
        sw_output_line(out, "%zu priced %s %s a month, of which %s pays for unused GPU time.",
                       totals->priced, subject, cost,
                       sw_cell_text(SW_USD_CELL(totals->unused_monthly_cost), &out->arena));
}

static bool report(const struct sw_report_inputs *inputs, struct sw_table *table,
                   struct sw_output *out, struct sw_error *err)
{
    const struct sw_workload_totals totals = sw_workload_totals_of(&inputs->workloads);
    struct json_object *items = sw_json_set_array(sw_output_json(out), "items");

    (void)err;
    SW_EACH (workload, inputs->workloads)
        sw_json_append(items, sw_workload_encode(*workload));
    add_columns(table, &inputs->workloads);
    sw_table_write_text(table, &out->text);

    write_notes(&inputs->workloads, out);
    if (inputs->workloads.count == 0)
        sw_output_line(out, "No GPU workloads were found.");
    if (totals.priced + totals.unpriced > 0)
        sw_output_gap(out);
    if (totals.priced > 0)
        write_cost(&totals, out);
    if (totals.unpriced > 0)
        sw_output_line(out,
                       "%zu running %s no price. Add the nodes' instance types under \"prices\" in "
                       "the config.",
                       totals.unpriced, totals.unpriced == 1 ? "workload has" : "workloads have");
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
        "its pods alone, where the data can tell that.\n",
    .flags = SW_FLAGS({"namespace", "NAME", "Show only the workloads in this namespace."},
                      {"status", "idle|under-used|ok|no-data",
                       "Show only the workloads with this status. May be repeated."}),
    .examples =
        "  sliceward report workloads --prometheus-url http://localhost:9090 --status idle\n"
        "  sliceward report workloads --prometheus-url http://localhost:9090 -n research -o csv\n",
    .report = report,
    .is_on_every_page = true,
};
