#include "cli/report_inputs.h"
#include "shared/engine/cost/accounts.h"

typedef SW_LIST(struct sw_account) account_list;

/* Rounding each cost by itself would leave their sum some cents off the bill. So each row gets the
 * change in the rounded running total. */
static void round_costs(const account_list *rows)
{
    double total = 0;

    SW_EACH (row, *rows) {
        double cents_before = round(total * 100);
        bool is_priced = row->cost > 0 || row->unpriced_hours == 0;

        total += row->cost;
        row->cost = is_priced ? (round(total * 100) - cents_before) / 100 : NAN;
    }
}

static void write_sources(const struct sw_accounts *accounts, struct sw_output *out)
{
    static const char *const keys[SW_PERIOD_SOURCE_COUNT] = {"sliceward", "kubeStateMetrics",
                                                             "presentNodes", "series"};
    struct json_object *sources = sw_json_set_object(out->json, "gpuHoursBySource");
    double unrecorded =
        accounts->hours_by_source[SW_FROM_NODE] + accounts->hours_by_source[SW_FROM_SERIES];

    for (size_t i = 0; i < SW_COUNT(keys); i++)
        sw_json_set_number(sources, keys[i], accounts->hours_by_source[i]);
    if (accounts->bill > 0)
        sw_json_set_number(out->json, "estimatedBillUSD", accounts->estimated_bill);
    if (accounts->estimated_bill > 0)
        sw_output_line(
            out, "Of that, %s is estimated, at the prices of other times or of similar nodes.",
            sw_cell_text(SW_USD_CELL(accounts->estimated_bill), &out->arena));
    if (unrecorded >= 1)
        sw_output_line(out,
                       "Prometheus has no record of the nodes for %.0f GPU-hours, so those may "
                       "change when a node does.",
                       unrecorded);
}

static bool report(const struct sw_report_inputs *inputs, struct sw_table *table,
                   struct sw_output *out, struct sw_error *err)
{
    const char *namespace = sw_flag(inputs->options, "namespace");
    const char *label = sw_flag(inputs->options, "by-label");
    account_list rows = {0};

    if (namespace && label)
        return sw_fail(err, "--namespace cannot be used with --by-label");

    const struct sw_accounts accounts = sw_accounts_of(inputs->join, label, &out->arena);
    SW_EACH (account, accounts.owners)
        if (!namespace || sw_streq((*account)->name, namespace))
            *SW_PUSH(&out->arena, rows) = **account;
    if (!namespace)
        *SW_PUSH(&out->arena, rows) = accounts.unallocated;
    round_costs(&rows);

#define COLUMN(key, title, header, cell) \
    SW_COLUMN_WITH_HEADER(table, rows, key, title, header, cell)
    COLUMN("name", "OWNER", "OWNER", SW_TEXT_CELL(row->name));
    COLUMN("gpuHours", "GPU-HOURS", "GPU-HOURS",
           SW_NUMBER_CELL(row->whole_hours + row->mig_hours + row->replica_hours));
    COLUMN("wholeGPUHours", "WHOLE-HOURS", "WHOLE", SW_NUMBER_CELL(row->whole_hours));
    COLUMN("migGPUHours", "MIG-HOURS", "MIG", SW_NUMBER_CELL(row->mig_hours));
    COLUMN("replicaGPUHours", "REPLICA-HOURS", "REPLICAS", SW_NUMBER_CELL(row->replica_hours));
    COLUMN("unpricedGPUHours", "UNPRICED-HOURS", "UNPRICED", SW_NUMBER_CELL(row->unpriced_hours));
    COLUMN("costUSD", "COST", "USD", SW_USD_CELL(row->cost));
    COLUMN("idleGPUHours", "IDLE-HOURS", "IDLE", SW_NUMBER_CELL(row->idle_hours));
    COLUMN("estimatedGPUHours", "ESTIMATED-HOURS", "ESTIMATED",
           SW_NUMBER_CELL(row->estimated_hours));
    sw_output_table(out, "items", table);

    sw_output_gap(out);
    if (accounts.bill > 0) {
        sw_json_set_number(out->json, "billUSD", accounts.bill);
        sw_output_line(out, "The priced nodes cost %s during this window.",
                       sw_cell_text(SW_USD_CELL(accounts.bill), &out->arena));
    } else {
        sw_output_line(
            out,
            "No node has a price. Add the nodes' instance types under \"prices\" in the config.");
    }
    write_sources(&accounts, out);
    return true;
}

const struct sw_command sw_report_chargeback = {
    .name = "chargeback",
    .summary = "Show the GPU-hours that each namespace or team held, and what they cost.",
    .description = "A MIG slice or a GPU replica counts as its share of a physical GPU. The row\n"
                   "\"unallocated\" is what nobody held, so the rows add up to the nodes' bill.\n",
    .flags = SW_FLAGS(
        {"by-label", "KEY", "Group by this label of the pods, or else of their namespace."},
        {"namespace", "NAME", "Show only this namespace's row. Cannot be used with --by-label."}),
    .examples = "  sliceward report chargeback --prometheus-url http://localhost:9090 --by-label "
                "team -o csv\n",
    .report = report,
};
