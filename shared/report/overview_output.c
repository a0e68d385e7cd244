#include "shared/report/overview_output.h"

#define NO_PODS \
    "The snapshot has no pods, so the idle part, the fleet plan and broken rules are unknown."

static const char *dollars(double amount, struct sw_output *out)
{
    return sw_cell_text(SW_USD_CELL(amount), &out->arena);
}

static const char *counted(double count, const char *noun, struct sw_output *out)
{
    double rounded = round(count * 10) / 10;

    return sw_arena_printf(&out->arena, "%g %s%s", rounded, noun, rounded == 1 ? "" : "s");
}

/* Such as " (38%)". */
static const char *share_of_bill(const struct sw_overview *overview, double amount,
                                 struct sw_output *out)
{
    return sw_arena_printf(&out->arena, " (%.0f%%)", 100 * amount / overview->bill);
}

static void write_command(const char *command, struct sw_output *out)
{
    sw_output_line(out, "     $ %s", command);
}

static void write_bill(const struct sw_overview *overview, struct sw_output *out)
{
    const char *nodes = counted((double)overview->nodes, "node", out);
    const char *gpus = counted((double)overview->gpus, "GPU", out);

    if (isnan(overview->bill))
        sw_output_line(out, "The bill for %s on %s is unknown, because no node has a price.", gpus,
                       nodes);
    else if (overview->unpriced_nodes > 0)
        sw_output_line(
            out, "The bill for %s on %s is at least %s a month. It leaves out %s with no price.",
            gpus, nodes, dollars(overview->bill, out),
            counted((double)overview->unpriced_nodes, "node", out));
    else
        sw_output_line(out, "The bill for %s on %s is %s a month.", gpus, nodes,
                       dollars(overview->bill, out));
    write_command(overview->commands.bill, out);
}

static void write_idle(const struct sw_overview *overview, struct sw_output *out)
{
    SW_AUTO_BUF struct sw_buf line = {0};

    if (!isnan(overview->idle_cost))
        sw_buf_printf(&line, "%s of it%s pays for idle GPU time.",
                      dollars(overview->idle_cost, out),
                      share_of_bill(overview, overview->idle_cost, out));
    else if (!isnan(overview->idle_gpus))
        sw_buf_printf(&line, "The idle time adds up to %s.",
                      counted(overview->idle_gpus, "GPU", out));
    else
        sw_buf_add(&line, "The idle part is unknown without DCGM's metrics.");

    if (!isnan(overview->idle_gpus) && overview->unmeasured_nodes > 0)
        sw_buf_printf(&line, " That leaves out %s with no metrics.",
                      counted((double)overview->unmeasured_nodes, "node", out));
    else if (overview->unallocated_cost > 0)
        sw_buf_printf(&line, " GPUs that no pod holds now cost %s a month.",
                      dollars(overview->unallocated_cost, out));
    else if (overview->unallocated_gpus > 0)
        sw_buf_printf(&line, " Pods leave %s free now.",
                      counted(overview->unallocated_gpus, "GPU", out));
    sw_output_line(out, "%s", line.data);
    write_command(overview->commands.idle, out);
}

static void write_saving(const struct sw_overview *overview, struct sw_output *out)
{
    const struct sw_fleet_plan *plan = overview->plan;
    const char *freed = counted((double)(plan->gpus - plan->planned_gpus), "GPU", out);
    const char *caveat =
        plan->knows_peaks ? "" : " With no history, it makes room only for today's pods.";

    if (overview->monthly_savings > 0)
        sw_output_line(out, "The fleet plan saves %s a month%s, and frees %s.%s",
                       dollars(overview->monthly_savings, out),
                       share_of_bill(overview, overview->monthly_savings, out), freed, caveat);
    else if (plan->planned_gpus < plan->gpus)
        sw_output_line(out, "The fleet plan frees %s.%s", freed, caveat);
    else
        sw_output_line(out, "The fleet plan saves nothing, because it keeps every node.");
    write_command(overview->commands.plan, out);
}

static void write_actions(const struct sw_overview *overview, struct sw_output *out)
{
    const char *more = "";

    if (overview->actions.count > 0)
        sw_buf_add(&out->text, "\nThings to do:\n");
    SW_EACH (action, overview->actions) {
        const char *gain = "";

        if (!isnan(action->monthly_savings))
            gain = sw_arena_printf(&out->arena, " That saves %s%s a month.",
                                   dollars(action->monthly_savings, out), more);
        else if (action->gpus_freed > 0)
            gain = sw_arena_printf(&out->arena, " That frees %s%s.",
                                   counted((double)action->gpus_freed, "GPU", out), more);
        sw_output_line(out, "  %td. %s%s", action - overview->actions.items + 1, action->text,
                       gain);
        write_command(action->command, out);
        more = " more";
    }
}

static void write_rules(const struct sw_overview *overview, struct sw_output *out)
{
    sw_output_gap(out);
    if (overview->broken_rules.count == 0) {
        sw_output_line(out, "No running pod breaks a rule.");
        return;
    }
    sw_output_line(out, "Broken rules:");
    SW_EACH (broken, overview->broken_rules)
        sw_output_line(
            out, "  %s, by %s of %s%s", broken->rule, counted((double)broken->pods, "pod", out),
            broken->example,
            broken->workloads == 1
                ? ""
                : sw_arena_printf(&out->arena, " and %s",
                                  counted((double)broken->workloads - 1, "other workload", out)));
    write_command(overview->commands.rules, out);
}

struct sw_table sw_overview_figures(const struct sw_overview *overview, struct sw_arena *arena)
{
    struct sw_table table = {.arena = arena};
    const SW_LIST(const struct sw_overview) rows = {overview, 1};

#define COLUMN(key, cell) SW_COLUMN(&table, rows, key, NULL, cell)
    COLUMN("billUSD", SW_USD_CELL(row->bill));
    COLUMN("idleUSD", SW_USD_CELL(row->idle_cost));
    COLUMN("unallocatedUSD", SW_USD_CELL(row->unallocated_cost));
    COLUMN("plannedBillUSD", SW_USD_CELL(row->lacks_pods ? NAN : row->plan->planned_bill));
    COLUMN("monthlySavingsUSD", SW_USD_CELL(row->monthly_savings));
    COLUMN("gpus", SW_NUMBER_CELL(row->gpus));
    COLUMN("idleGPUs", SW_NUMBER_CELL(row->idle_gpus));
    COLUMN("unallocatedGPUs", SW_NUMBER_CELL(row->unallocated_gpus));
    COLUMN("plannedGPUs", SW_NUMBER_CELL(row->lacks_pods ? NAN : (double)row->plan->planned_gpus));
    COLUMN("nodes", SW_NUMBER_CELL(row->nodes));
    COLUMN("unpricedNodes", SW_NUMBER_CELL(row->unpriced_nodes));
    COLUMN("unmeasuredNodes", SW_NUMBER_CELL(row->unmeasured_nodes));
    COLUMN("knowsPeaks", SW_BOOL_CELL(row->plan->knows_peaks));
#undef COLUMN
    return table;
}

static void encode(const struct sw_overview *overview, struct json_object *object)
{
    static const char *const kinds[] = {
        [SW_DO_CONSOLIDATE] = "consolidate",     [SW_DO_RIGHTSIZE] = "rightsize",
        [SW_DO_SCALE_TO_ZERO] = "scale-to-zero", [SW_DO_FIX_TELEMETRY] = "fix-telemetry",
        [SW_DO_ADD_PRICES] = "add-prices",       [SW_DO_UNPIN_NODES] = "unpin-nodes",
    };
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_table figures = sw_overview_figures(overview, &arena);
    struct sw_table actions = {.arena = &arena}, rules = {.arena = &arena};

    SW_EACH (column, figures.columns)
        sw_cell_encode(column->cells.items[0], object, column->key);
    if (overview->lacks_pods) {
        sw_json_set_text(object, "limits", NO_PODS);
        return;
    }

    SW_COLUMN(&actions, overview->actions, "kind", NULL, SW_TEXT_CELL(kinds[row->kind]));
    SW_COLUMN(&actions, overview->actions, "message", NULL, SW_TEXT_CELL(row->text));
    SW_COLUMN(&actions, overview->actions, "monthlySavingsUSD", NULL,
              SW_USD_CELL(row->monthly_savings));
    SW_COLUMN(&actions, overview->actions, "gpusFreed", NULL, SW_NUMBER_CELL(row->gpus_freed));
    SW_COLUMN(&actions, overview->actions, "command", NULL, SW_TEXT_CELL(row->command));
    sw_table_encode(&actions, sw_json_set_array(object, "actions"));

    SW_COLUMN(&rules, overview->broken_rules, "rule", NULL, SW_TEXT_CELL(row->rule));
    SW_COLUMN(&rules, overview->broken_rules, "workloads", NULL, SW_NUMBER_CELL(row->workloads));
    SW_COLUMN(&rules, overview->broken_rules, "pods", NULL, SW_NUMBER_CELL(row->pods));
    SW_COLUMN(&rules, overview->broken_rules, "example", NULL, SW_TEXT_CELL(row->example));
    sw_table_encode(&rules, sw_json_set_array(object, "brokenRules"));

    struct json_object *commands = sw_json_set_object(object, "commands");
    sw_json_set_text(commands, "bill", overview->commands.bill);
    sw_json_set_text(commands, "idle", overview->commands.idle);
    sw_json_set_text(commands, "plan", overview->commands.plan);
    sw_json_set_text(commands, "rules", overview->commands.rules);
}

void sw_overview_write(const struct sw_overview *overview, struct sw_output *out)
{
    encode(overview, sw_output_json(out));
    if (overview->nodes == 0) {
        sw_output_line(out, "The cluster has no GPU nodes.");
        return;
    }
    write_bill(overview, out);
    if (overview->lacks_pods) {
        sw_output_line(out, NO_PODS);
        return;
    }
    write_idle(overview, out);
    write_saving(overview, out);
    write_actions(overview, out);
    write_rules(overview, out);
}
