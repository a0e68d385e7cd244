#include "shared/report/nodes.h"

#include "cli/report_inputs.h"
#include "shared/codec/status.h"

/* The JSON has a NodeTwin's nested status, so these keys name only the columns of the CSV. */
static void add_columns(struct sw_table *table, const struct sw_analysis *analysis)
{
#define COLUMN(key, title, cell) SW_COLUMN(table, analysis->advice.nodes, key, title, cell)
#define HARDWARE (row->info->hardware)
#define ADVICE (row->recommendation)
#define ADVICE_COLUMN(key, title, cell) \
    COLUMN(key, title, SW_CELL_IF(ADVICE.mode != SW_SLICING_NO_ADVICE, cell))
    COLUMN("name", "NODE", SW_TEXT_CELL(row->info->meta.name));
    COLUMN("pool", NULL, SW_TEXT_CELL(sw_node_pool_name(row->info)));
    COLUMN("model", "MODEL", SW_TEXT_CELL(HARDWARE.product));
    COLUMN("count", "GPUS", SW_CELL_IF(HARDWARE.gpus > 0, SW_NUMBER_CELL(HARDWARE.gpus)));
    COLUMN("sharing", "SHARING", SW_TEXT_CELL(sw_status_sharing(row->info, analysis->now)));
    ADVICE_COLUMN("mode", NULL, SW_TEXT_CELL(sw_slicing_names[ADVICE.mode]));
    ADVICE_COLUMN(NULL, "SUITS",
                  SW_TEXT_CELL(ADVICE.uses_mps ? "mps" : sw_slicing_names[ADVICE.mode]));
    ADVICE_COLUMN("sliceType", "SLICE",
                  SW_TEXT_CELL(ADVICE.mig_profile ? ADVICE.mig_profile->name : ""));
    ADVICE_COLUMN("slicesPerGPU", "SLICES/GPU", SW_NUMBER_CELL(ADVICE.slices_per_gpu));
    ADVICE_COLUMN("totalSlices", NULL, SW_NUMBER_CELL(ADVICE.total_slices));
    ADVICE_COLUMN("estimatedUtilizationGain", NULL, SW_NUMBER_CELL(ADVICE.gain));
    ADVICE_COLUMN("cardsFreed", "GPUS-FREED", SW_NUMBER_CELL(ADVICE.gpus_freed));
    ADVICE_COLUMN("monthlySavingsUSD", NULL, SW_USD_CELL(ADVICE.monthly_savings));
    COLUMN("confidence", "CONFIDENCE",
           SW_CELL_IF(!row->unsliceable, SW_NUMBER_CELL(ADVICE.confidence)));
    COLUMN("reason", NULL, SW_CELL_IF(!row->unsliceable, SW_TEXT_CELL(ADVICE.reason.text)));
    COLUMN("idleGPUHours", "IDLE-HOURS",
           SW_NUMBER_CELL(analysis->costs.idle_gpu_hours[row->profile->index]));
    COLUMN(NULL, "STATE", SW_TEXT_CELL(sw_status_advice_reason(row)));
}

static void add_plan_columns(struct sw_table *table, const struct sw_analysis *analysis)
{
#define PLAN sw_find_node_decision(analysis->consolidation, row->info->meta.name)
#define PLAN_COLUMN(key, title, cell) COLUMN(key, title, SW_CELL_IF(PLAN, cell))
    PLAN_COLUMN("planAction", "PLAN", SW_TEXT_CELL(sw_node_action_names[PLAN->action]));
    PLAN_COLUMN("planReason", NULL, SW_TEXT_CELL(PLAN->reason));
    PLAN_COLUMN("planMonthlySavingsUSD", NULL, SW_USD_CELL(PLAN->monthly_savings));
}

static bool report(const struct sw_report_inputs *inputs, struct sw_table *table,
                   struct sw_output *out, struct sw_error *err)
{
    const struct sw_table pools = sw_pools_table(inputs->analysis, &out->arena);

    (void)err;
    out->json = sw_nodes_encode(inputs->analysis);
    add_columns(table, inputs->analysis);
    if (inputs->options->format != SW_FORMAT_HTML) /* the page draws the fleet's plan instead */
        add_plan_columns(table, inputs->analysis);
    sw_table_write_text(table, &out->text);
    sw_output_gap(out);
    sw_table_write_text(&pools, &out->text);
    sw_output_gap(out);
    if (table->row_count == 0)
        sw_output_line(out, "No GPU nodes were found.");
    else
        sw_output_line(out, "Run `sliceward plan NODE` for the reasons and the steps, and "
                            "`sliceward plan` for the nodes that can go.");
    return true;
}

const struct sw_command sw_report_nodes = {
    .name = "nodes",
    .summary = "Show how each GPU node should be sliced, and how many GPUs that would free.",
    .description =
        "The advice suits the workloads that ran on the node during the window. A second table\n"
        "sums the nodes by pool.\n",
    .examples = "  sliceward report nodes --prometheus-url http://localhost:9090 --window 3d\n",
    .report = report,
};
