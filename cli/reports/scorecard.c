#include "cli/report_inputs.h"
#include "shared/engine/cost/accounts.h"
#include "shared/engine/planner/queue.h"
#include "shared/telemetry/scorecard_queries.h"

struct figure {
    const char *group, *id, *name, *unit;
    double value;
};
typedef SW_LIST(struct figure) figure_list;

/* The cluster keeps no history of its queue, so those figures are known only if `ends_now`. */
static bool read_figures(const struct sw_report_inputs *inputs, const struct sw_join *join,
                         bool ends_now, figure_list *figures, struct sw_arena *arena,
                         struct sw_error *err)
{
    const struct sw_settings *settings = join->cluster->settings;
    struct sw_scorecard_queries queries = {NAN, NAN, NULL};

    if (inputs->prometheus_title && !sw_scorecard_queries_read(&inputs->prometheus, settings,
                                                               join->history, &queries, arena, err))
        return false;

    const struct sw_accounts a = sw_accounts_of(join, NULL, arena);
    const struct sw_queue queue =
        ends_now ? sw_queue_of(join->cluster, join->now) : (struct sw_queue){0, NAN, NAN, NAN, NAN};
    const struct figure built_in[] = {
        {"utilisation", "utilizationMedian", "Median GPU use", "%", a.utilization_median},
        {"utilisation", "utilizationP95", "p95 GPU use", "%", a.utilization_p95},
        {"utilisation", "idleTime", "Idle time", "%", a.idle_percent},
        {"utilisation", "coverage", "Time with telemetry", "%", a.coverage_percent},
        {"queueing", "pendingPods", "Pending GPU pods", "pods",
         ends_now ? (double)queue.pending : NAN},
        {"queueing", "meanWait", "Mean wait of pending pods", "minutes",
         queue.mean_wait_seconds / 60},
        {"queueing", "longestWait", "Longest wait of pending pods", "minutes",
         queue.longest_wait_seconds / 60},
        {"fragmentation", "freeGPUs", "Free GPUs", "GPUs", queue.free_gpus},
        {"fragmentation", "strandedGPUs", "Free GPUs that no pending pod can use", "GPUs",
         queue.stranded_gpus},
        {"cost", "allocatedHours", "Allocated time", "GPU-hours", a.allocated_hours},
        {"cost", "activeHours", "Active time", "GPU-hours", a.active_hours},
        {"cost", "costPerActiveHour", "Cost per active GPU-hour", "USD", a.cost_per_active_hour},
        {"cost", "finishedJobs", "Finished Jobs", "Jobs", (double)a.finished_jobs},
        {"cost", "costPerFinishedJob", "Cost per finished Job", "USD", a.cost_per_finished_job},
        {"reliability", "restarts", "Restarts of GPU pods", "restarts", queries.restarts},
        {"reliability", "memoryFullTime", "Time with GPU memory nearly full", "%",
         a.memory_full_percent},
        {"reliability", "hardwareXidCards", "GPUs with a hardware Xid error", "GPUs",
         queries.hardware_xid_gpus},
    };
    for (size_t i = 0; i < SW_COUNT(built_in); i++)
        *SW_PUSH(arena, *figures) = built_in[i];
    for (size_t i = 0; i < settings->scorecard.count; i++) {
        const struct sw_scorecard_row *extra = &settings->scorecard.items[i];
        double value = queries.extras ? queries.extras[i] : NAN;

        *SW_PUSH(arena, *figures) =
            (struct figure){"application", extra->name, extra->name, extra->unit, value};
    }
    return true;
}

static bool report(const struct sw_report_inputs *inputs, struct sw_table *table,
                   struct sw_output *out, struct sw_error *err)
{
    bool has_baseline = sw_flag(inputs->options, "baseline") != NULL;
    bool ends_now = !sw_flag(inputs->options, "at");
    figure_list figures = {0}, baseline = {0};

    if (has_baseline) {
        SW_AUTO_UNREF const struct sw_join *join = sw_report_inputs_join(inputs, "baseline", err);

        if (!join || !read_figures(inputs, join, false, &baseline, &out->arena, err))
            return false;
    }
    if (!read_figures(inputs, inputs->join, ends_now, &figures, &out->arena, err))
        return false;

#define COLUMN(key, title, header, cell) \
    SW_COLUMN_WITH_HEADER(table, figures, key, title, header, cell)
    COLUMN("group", "GROUP", "GROUP", SW_TEXT_CELL(row->group));
    COLUMN("id", NULL, NULL, SW_TEXT_CELL(row->id));
    COLUMN("name", "FIGURE", "FIGURE", SW_TEXT_CELL(row->name));
    COLUMN("unit", "UNIT", "UNIT", SW_TEXT_CELL(row->unit));
    COLUMN("value", "VALUE", "VALUE", SW_NUMBER_CELL(row->value));
    COLUMN("baseline", has_baseline ? "BASELINE" : NULL, "BASELINE",
           SW_CELL_IF(has_baseline, SW_NUMBER_CELL(baseline.items[row - figures.items].value)));
    sw_output_table(out, "items", table);
    sw_json_set_bool(out->json, "hasBaseline", has_baseline);
    sw_output_gap(out);
    sw_output_line(out, "A dash means that the figure is not known.");
    return true;
}

const struct sw_command sw_report_scorecard = {
    .name = "scorecard",
    .summary = "Show the cluster's GPU utilisation, queueing, fragmentation, cost and reliability.",
    .description =
        "Use it to see whether a change helped. The config's \"scorecard\" adds your own\n"
        "queries. Queueing and fragmentation are known only for the present, not for --at or\n"
        "--baseline.\n",
    .flags = SW_FLAGS(
        {"baseline", "TIME", "Also show the window that ends at this time, for comparison."}),
    .examples = "  sliceward report scorecard --prometheus-url http://localhost:9090 --baseline "
                "2027-01-01\n",
    .report = report,
};
