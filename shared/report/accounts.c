#include "shared/report/accounts.h"

#include "shared/engine/cost/accounts.h"
#include "shared/engine/planner/queue.h"
#include "shared/report/columns.h"

struct row {
    const char *group, *id, *name, *unit;
    double value;
};
typedef SW_LIST(struct row) row_list;

static row_list rows_of(const struct sw_period *period, struct sw_arena *arena)
{
    const struct sw_join *join = period->join;
    const struct sw_settings *settings = join->cluster->settings;
    SW_CLEANUP(sw_accounts_done) struct sw_accounts a = sw_accounts_of(join, NULL);
    const struct sw_queue queue = sw_queue_of(join->cluster, join->now);
    double if_now = period->is_now ? 1 : NAN;
    row_list list = {0};

    const struct row rows[] = {
        {"utilisation", "utilizationMedian", "Median", "%", a.utilization_median},
        {"utilisation", "utilizationP95", "p95", "%", a.utilization_p95},
        {"utilisation", "idleTime", "Idle time", "%", a.idle_percent},
        {"utilisation", "coverage", "Time with telemetry", "%", a.coverage_percent},
        {"queueing", "pendingPods", "Pending GPU pods", "pods", if_now * (double)queue.pending},
        {"queueing", "meanWait", "Their mean wait", "minutes",
         if_now * queue.mean_wait_seconds / 60},
        {"queueing", "longestWait", "Their longest wait", "minutes",
         if_now * queue.longest_wait_seconds / 60},
        {"fragmentation", "freeGPUs", "Free capacity", "GPUs", if_now * queue.free_gpus},
        {"fragmentation", "strandedGPUs", "Of which no pending pod can use", "GPUs",
         if_now * queue.stranded_gpus},
        {"cost", "allocatedHours", "Allocated", "GPU-hours", a.allocated_hours},
        {"cost", "activeHours", "Active", "GPU-hours", a.active_hours},
        {"cost", "costPerActiveHour", "Per productive GPU-hour", "USD", a.cost_per_active_hour},
        {"cost", "finishedJobs", "Finished Jobs", "Jobs", (double)a.finished_jobs},
        {"cost", "costPerFinishedJob", "Per finished Job", "USD", a.cost_per_finished_job},
        {"reliability", "restarts", "Restarts of GPU pods", "restarts", period->queries.restarts},
        {"reliability", "memoryFullTime", "Time with GPU memory nearly full", "%",
         a.memory_full_percent},
        {"reliability", "hardwareXidCards", "Cards showing a hardware Xid", "GPUs",
         period->queries.hardware_xid_gpus},
    };
    for (size_t i = 0; i < SW_COUNT(rows); i++)
        *SW_PUSH(arena, list) = rows[i];
    for (size_t i = 0; i < settings->scorecard.count; i++) {
        const struct sw_scorecard_row *extra = &settings->scorecard.items[i];

        *SW_PUSH(arena, list) =
            (struct row){"application", extra->name, extra->name, extra->unit,
                         period->queries.extras ? period->queries.extras[i] : NAN};
    }
    return list;
}

struct json_object *sw_report_scorecard(const struct sw_period *period,
                                        const struct sw_period *baseline)
{
    struct json_object *result = sw_json_new_object(), *items = sw_json_set_array(result, "items");
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const row_list rows = rows_of(period, &scratch),
                   before = baseline ? rows_of(baseline, &scratch) : (row_list){0};

    for (size_t i = 0; i < rows.count; i++) {
        struct json_object *item = sw_json_append(items, sw_json_new_object());
        const struct row *row = &rows.items[i];

        sw_json_set_text(item, "group", row->group);
        sw_json_set_text(item, "id", row->id);
        sw_json_set_text(item, "name", row->name);
        sw_json_set_text(item, "unit", row->unit);
        sw_json_set_number(item, "value", row->value);
        sw_json_set_number(item, "baseline", i < before.count ? before.items[i].value : NAN);
    }
    sw_json_set_bool(result, "hasBaseline", baseline != NULL);
    return result;
}

static const struct sw_column scorecard_columns[] = {{"GROUP", "/group"},
                                                     {"FIGURE", "/name"},
                                                     {"UNIT", "/unit"},
                                                     {"VALUE", "/value"},
                                                     {"BASELINE", "/baseline"}};

static void lay_out_scorecard(const struct sw_json *result, struct sw_buf *out)
{
    const struct sw_json items = sw_json_get(result, "items");

    sw_columns_add_text(out, &items, scorecard_columns,
                        SW_COUNT(scorecard_columns) -
                            (sw_json_bool(result, "hasBaseline") ? 0 : 1));
    sw_buf_add(out, "\nA dash is a figure that is not known.\n");
}

static void scorecard_as_csv(const struct sw_json *result, struct sw_buf *out)
{
    const struct sw_json items = sw_json_get(result, "items");

    sw_columns_add_csv(out, &items, scorecard_columns, SW_COUNT(scorecard_columns));
}

const struct sw_layouts sw_scorecard_layouts = {lay_out_scorecard, scorecard_as_csv};

/* Rounding each row would leave the sum cents off, so each takes the change in the
 * running total. */
static void add_account(struct json_object *items, const struct sw_account *account,
                        double *running_cost)
{
    struct json_object *item = sw_json_append(items, sw_json_new_object());
    double hours = account->whole_hours + account->mig_hours + account->replica_hours,
           before = round(*running_cost * 100);

    *running_cost += account->cost;
    sw_json_set_text(item, "name", account->name);
    sw_json_set_number(item, "gpuHours", hours);
    sw_json_set_number(item, "wholeGPUHours", account->whole_hours);
    sw_json_set_number(item, "migGPUHours", account->mig_hours);
    sw_json_set_number(item, "replicaGPUHours", account->replica_hours);
    sw_json_set_number(item, "unpricedGPUHours", account->unpriced_hours);
    if (account->cost > 0 || account->unpriced_hours == 0)
        sw_json_set_number(item, "costUSD", (round(*running_cost * 100) - before) / 100);
}

struct json_object *sw_report_chargeback(const struct sw_join *join, const char *label,
                                         const char *namespace)
{
    struct json_object *result = sw_json_new_object(), *items = sw_json_set_array(result, "items");
    SW_CLEANUP(sw_accounts_done) struct sw_accounts accounts = sw_accounts_of(join, label);
    double running_cost = 0;

    SW_EACH (account, accounts.owners)
        if (!namespace || sw_streq((*account)->name, namespace))
            add_account(items, *account, &running_cost);
    if (!namespace)
        add_account(items, &accounts.unallocated, &running_cost);
    sw_json_set_number(result, "billUSD", accounts.bill > 0 ? accounts.bill : NAN);
    return result;
}

static const struct sw_column chargeback_columns[] = {
    {"OWNER", "/name"},      {"GPU-HOURS", "/gpuHours"},       {"WHOLE", "/wholeGPUHours"},
    {"MIG", "/migGPUHours"}, {"REPLICAS", "/replicaGPUHours"}, {"UNPRICED", "/unpricedGPUHours"},
    {"USD", "/costUSD"},
};

static void lay_out_chargeback(const struct sw_json *result, struct sw_buf *out)
{
    const struct sw_json items = sw_json_get(result, "items"),
                         bill = sw_json_get(result, "billUSD");

    sw_columns_add_text(out, &items, chargeback_columns, SW_COUNT(chargeback_columns));
    if (bill.value)
        sw_buf_printf(out, "\nThe nodes with a price cost USD %.2f in this window.\n",
                      json_object_get_double(bill.value));
    else
        sw_buf_add(
            out,
            "\nNo node has a price: add their instance types under \"prices\" in the config.\n");
}

static void chargeback_as_csv(const struct sw_json *result, struct sw_buf *out)
{
    const struct sw_json items = sw_json_get(result, "items");

    sw_columns_add_csv(out, &items, chargeback_columns, SW_COUNT(chargeback_columns));
}

const struct sw_layouts sw_chargeback_layouts = {lay_out_chargeback, chargeback_as_csv};
