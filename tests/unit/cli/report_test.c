/* The reports in cli/reports/, on one small cluster. */
#include <ctype.h>

#include "cli/report_inputs.h"
#include "tests/support/scene.h"

/* clang-format off */
#define IN_POOL(name, labels) NODE(name, A100_LABELS ", karpenter.sh/nodepool: p" labels, "nvidia.com/gpu: 8")
#define ON(node, name) POD_WITH("dev", name, "", GPUS(1) ", nodeName: " node)

/* Only "node" has a price and telemetry. "hami" cannot be sliced, and "bare" has no labels. */
static const struct scene scene = {
    .objects = IN_POOL("node", ", node.kubernetes.io/instance-type: p4") IN_POOL("other", "") HAMI("hami") NODE("bare", "", "nvidia.com/gpu: 1")
               ON("node", "a") ON("node", "b") ON("node", "c") ON("other", "unmeasured"),
    .config = "prices: {instanceTypes: {p4: {onDemand: 8}}}",
    .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 10, 3000}},
    .total_mib = 81920,
    .lists_pods = true,
};

static const struct scene partly_priced = {
    .objects = IN_POOL("node", ", node.kubernetes.io/instance-type: p4") IN_POOL("other", ""),
    .config = "prices: {instanceTypes: {p4: {onDemand: 8}}}",
    .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 10, 3000}},
};

static const struct scene no_telemetry = {
    .objects = IN_POOL("node", ", node.kubernetes.io/instance-type: p4") POD_WITH("dev", "a", "", GPUS(8) ", nodeName: node"),
    .config = "prices: {instanceTypes: {p4: {onDemand: 8}}}",
    .lists_pods = true,
};
static const struct scene no_prices = {A100("node"), .uses = {{"a", 0, 99, 3000}}, .total_mib = 81920};

/* One pod holds a quarter of a GPU for 48 hours, and keeps that GPU 75 % busy. */
static const struct scene one_replica = {L4("node"), .uses = {{"a", 0, 75, 3000}}};

static const struct row {
    const char *name, *report;
    const char *text, *csv_header; /* each is checked if it is set */
    const char *pointer, *json;
    const struct scene *scene; /* `scene` if NULL */
} rows[] = {
    {.name = "free replicas of a busy GPU are not idle", .report = "nodes", .scene = &one_replica, .pointer = "/items/0/idleGPUHours", .json = "12"},
    {.name = "nor are they in their model's hours", .report = "nodes", .scene = &one_replica, .pointer = "/idleByModel/0/idleGPUHours", .json = "12"},
    {.name = "nor in the unallocated row", .report = "chargeback", .scene = &one_replica, .pointer = "/items/1/idleGPUHours", .json = "12"},
    {.name = "own use is in the table", .report = "workloads", .text = "UPPER-BOUND   OWN-USE%"},
    {.name = "with no price, a pool's saving is unknown", .report = "nodes", .scene = &no_prices, .pointer = "/pools/0/monthlySavingsUSD", .json = ""},
    {.name = "with no telemetry, so is a pool's saving", .report = "nodes", .scene = &no_telemetry, .pointer = "/pools/0/monthlySavingsUSD", .json = ""},
    {.name = "and a node's idle time", .report = "nodes", .scene = &no_telemetry, .pointer = "/items/0/idleGPUHours", .json = ""},
    {.name = "and a model's", .report = "nodes", .scene = &no_telemetry, .pointer = "/idleByModel/0/heldIdleGPUHours", .json = ""},
    {.name = "and an owner's", .report = "chargeback", .scene = &no_telemetry, .pointer = "/items/0/idleGPUHours", .json = ""},
    {.name = "and the unused cost", .report = "workloads", .scene = &no_telemetry, .text = "costs $5,840 a month. With no telemetry, the unused part is unknown."},
    {.name = "the workloads' cost", .report = "workloads",
     .text = "\n\n3 priced workloads cost $2,190 a month, of which $1,971 pays for unused GPU time.\n1 running workload has no price."},
    {.name = "a node with no price that frees no GPU hides no saving", .report = "nodes", .scene = &partly_priced, .pointer = "/pools/0/monthlySavingsUSD", .json = "1460"},
    {.name = "tables show GPUs freed, not money", .report = "nodes", .scene = &partly_priced, .text = "POOL   NODES   GPUS   GPUS-FREED   NODES-BY-ADVICE\np      2       16     2  "},
    {.name = "the bill", .report = "chargeback", .text = "The priced nodes cost $384 during this window.", .pointer = "/billUSD", .json = "384"},
    {.name = "the header of workloads", .report = "workloads",
     .csv_header = "namespace,kind,name,status,intensity,model,migProfile,pods,gpusPerPod,gpus,samples,utilizationAvg,utilizationP95,upperBound,"
                   "memoryUsedP95Bytes,memoryUsedPeakBytes,memoryTotalBytes,priced,monthlyCostUSD,perPodMonthlyCostUSD,unusedMonthlyCostUSD,suggestion,"
                   "gpuHours,idleGPUHours,windowCostUSD,unusedWindowCostUSD,ownUtilizationAvg,ownUtilizationP95,ownMemoryUsedPeakBytes,ownMethod"},
    {.name = "the header of nodes", .report = "nodes",
     .csv_header = "name,pool,model,count,sharing,mode,sliceType,slicesPerGPU,totalSlices,estimatedUtilizationGain,cardsFreed,monthlySavingsUSD,confidence,reason,idleGPUHours,planAction,planReason,planMonthlySavingsUSD"},
    {.name = "the header of the scorecard", .report = "scorecard", .csv_header = "GROUP,FIGURE,UNIT,VALUE,BASELINE"},
    {.name = "the header of chargeback", .report = "chargeback", .csv_header = "OWNER,GPU-HOURS,WHOLE,MIG,REPLICAS,UNPRICED,USD,IDLE,ESTIMATED"},
};
/* clang-format on */

/* The table borrows from `inputs`. */
static struct sw_table run_report(const char *name, const struct scene *cluster,
                                  struct sw_report_inputs *inputs, struct sw_output *out)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(cluster);
    struct sw_options *options = SW_NEW(&out->arena, struct sw_options, 1);
    struct sw_table table = {.arena = &out->arena};
    struct sw_error err = {0};

    assert_true(sw_options_parse(3, (char *[]){"sliceward", "report", (char *)name}, options,
                                 &out->arena, &err));
    inputs->options = options;
    inputs->analysis = sw_ref(analysis);
    inputs->join = sw_join_new(analysis->cluster, analysis->history, analysis->now);
    inputs->workloads = sw_choose_workloads(analysis, &(struct sw_workload_filter){0}, &out->arena);
    assert_true(options->command->report(inputs, &table, out, &err));
    return table;
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_BUF struct sw_buf csv = {0};
    const struct sw_table table =
        run_report(row->report, row->scene ? row->scene : &scene, &inputs, &out);

    sw_table_write_csv(&table, &csv);
    sw_buf_truncate(&csv, strcspn(csv.data, "\r"));
    if (row->csv_header)
        assert_string_equal(csv.data, row->csv_header);
    if (row->text)
        assert_contains(out.text.data, row->text);
    if (row->pointer)
        assert_string_equal(text_at(out.json, row->pointer), row->json);
}

/* Returns the value of `key` in the item, or in one of the objects that are nested in it. */
static const char *nested_value(struct json_object *item, const char *key, struct sw_arena *arena)
{
    static const char *const parents[] = {"", "/gpu", "/hardware", "/gpuSlicingRecommendation"};

    if (sw_streq(key, "suggestion"))
        return text_at(item, "/gpu/suggestions/0/message");
    if (sw_startswith(key, "own"))
        return text_at(item, sw_arena_printf(arena, "/gpu/own/%c%s", tolower(key[3]), key + 4));
    for (size_t i = 0; i < SW_COUNT(parents); i++) {
        const char *value = text_at(item, sw_arena_printf(arena, "%s/%s", parents[i], key));

        if (sw_is_set(value))
            return value;
    }
    return "";
}

/* These two reports have an encoder for their JSON, and columns for their table and CSV. */
static void the_columns_agree_with_the_nested_json(void **state)
{
    for (const char *const *name = SW_TEXTS("workloads", "nodes"); *name; name++) {
        SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
        SW_AUTO_OUTPUT struct sw_output out = {0};
        SW_AUTO_JSON struct json_object *flat = sw_json_new_array();
        const struct sw_table table = run_report(*name, &scene, &inputs, &out);
        struct json_object *nested = json_object_object_get(out.json, "items");

        sw_table_encode(&table, flat);
        assert_int_equal(table.row_count, 4);
        for (size_t i = 0; i < table.row_count; i++)
            SW_EACH (column, table.columns)
                if (column->key)
                    assert_string_equal(
                        text_at(flat, sw_arena_printf(&out.arena, "/%zu/%s", i, column->key)),
                        nested_value(json_object_array_get_idx(nested, i), column->key,
                                     &out.arena));
    }
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(the_columns_agree_with_the_nested_json);
    return run_added();
}
