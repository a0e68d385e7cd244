#include "cli/overview.h"
#include "cli/tenant_report.h"
#include "shared/report/discovery_note.h"
#include "shared/report/doctor/doctor.h"
#include "shared/report/overview_output.h"
#include "shared/report/page/page.h"
#include "shared/report/price_note.h"
#include "shared/report/waste.h"

/* Each report is a file in reports/. CONTRIBUTING.md shows how to add one. */
extern const struct sw_command sw_report_workloads, sw_report_nodes, sw_report_scorecard,
    sw_report_chargeback;
static const struct sw_command *const reports[] = {
    &sw_report_workloads, &sw_report_nodes, &sw_report_scorecard, &sw_report_chargeback, NULL};

static bool choose_workloads(struct sw_report_inputs *inputs, struct sw_arena *arena,
                             struct sw_error *err)
{
    struct sw_workload_filter filter = {.namespace = sw_flag(inputs->options, "namespace")};
    const sw_texts statuses = sw_flag_values(inputs->options, "status");
    const sw_workload_list in_namespace = sw_choose_workloads(inputs->analysis, &filter, arena);

    /* A namespace that has been deleted may still have workloads in the history. */
    if (in_namespace.count == 0 &&
        !sw_source_check_namespace(&inputs->source, filter.namespace, err))
        return false;
    SW_EACH (status, statuses)
        if (!sw_workload_filter_add_status(&filter, *status, err))
            return false;
    inputs->workloads =
        statuses.count > 0 ? sw_choose_workloads(inputs->analysis, &filter, arena) : in_namespace;
    return true;
}

/* Says why figures are unknown, in doctor's words. A CSV file or a page has no place for that, so
 * there it goes to standard error. */
static void add_telemetry_problems(const struct sw_report_inputs *inputs, struct sw_output *out)
{
    enum sw_format format = inputs->options->format;
    if (inputs->analysis->history->series.count == 0)
        return;

    const struct sw_diagnosis diagnosis =
        sw_doctor(inputs->analysis, SW_CHECK_METRICS_ONLY, (sw_texts){0}, NULL, &out->arena);
    SW_AUTO_JSON struct json_object *encoded = sw_diagnosis_encode(&diagnosis);
    if (diagnosis.problems.items[0].severity == SW_SEVERITY_OK)
        return;

    sw_json_set(sw_output_json(out), "telemetryProblems",
                json_object_get(json_object_object_get(encoded, "items")));
    if (format == SW_FORMAT_TABLE)
        sw_output_gap(out);
    SW_EACH (problem, diagnosis.problems) {
        const char *line = sw_problem_summary(problem, &out->arena);

        if (format == SW_FORMAT_TABLE)
            sw_output_line(out, "%s", line);
        else if (format == SW_FORMAT_CSV || format == SW_FORMAT_HTML)
            sw_print_problem(line);
    }
}

/* Returns words that follow "the workloads", or NULL if no flag narrows them. */
static const char *selection_text(const struct sw_options *options, struct sw_arena *arena)
{
    const char *namespace = sw_flag(options, "namespace");
    const sw_texts statuses = sw_flag_values(options, "status");
    SW_AUTO_BUF struct sw_buf text = {0};

    if (namespace)
        sw_buf_printf(&text, "in namespace %s%s", namespace, statuses.count > 0 ? " " : "");
    SW_EACH (status, statuses)
        sw_buf_printf(&text, "%s %s", status == statuses.items ? "with the status" : " or",
                      *status);
    return text.length > 0 ? sw_arena_text(arena, text.data) : NULL;
}

/* Every page shows the fleet plan. */
static bool check_page(const struct sw_report_inputs *inputs, struct sw_error *err)
{
    return inputs->options->format != SW_FORMAT_HTML || sw_source_check_pods(&inputs->source, err);
}

/* `table` is the report's own, or NULL. */
static void write_page(const struct sw_report_inputs *inputs, const struct sw_table *table,
                       struct sw_output *out)
{
    SW_AUTO_OVERVIEW struct sw_overview overview = sw_overview_of_inputs(inputs, &out->arena);
    const struct sw_page page = {
        .analysis = inputs->analysis,
        .overview = &overview,
        .workloads = inputs->workloads,
        .selection = selection_text(inputs->options, &out->arena),
        .team_label = sw_flag(inputs->options, "by-label"),
        .table = table,
        .table_title = inputs->options->command->name,
    };

    sw_buf_set(&out->text, "");
    sw_page_write(&page, &out->text);
}

static void add_prometheus(const struct sw_report_inputs *inputs, struct sw_output *out)
{
    struct json_object *object = sw_json_set_object(sw_output_json(out), "prometheus");
    const sw_texts notes = sw_report_inputs_notes(inputs, &out->arena);

    if (inputs->prometheus_title)
        sw_json_set_text(object, "source", inputs->prometheus_title);
    if (inputs->discovery)
        sw_discovery_encode(inputs->discovery, object);
    if (inputs->prometheus_title)
        sw_output_line(out, "Usage is from %s.", inputs->prometheus_title);
    SW_EACH (note, notes)
        sw_output_line(out, "%s", *note);
}

static bool run_overview(const struct sw_options *options, struct sw_output *out,
                         struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {.names_prometheus =
                                                                options->format == SW_FORMAT_TABLE};

    if (!sw_report_inputs_open(&inputs, options, SW_READ_TO_PLAN, err)) {
        if (inputs.source.is_forbidden)
            sw_error_prefix(err, "you may not read the whole cluster; for one namespace, run "
                                 "`sliceward report workloads -n NAME`");
        return false;
    }
    if (!check_page(&inputs, err) || !sw_report_inputs_analyze(&inputs, err))
        return false;

    if (options->format == SW_FORMAT_HTML) {
        inputs.workloads =
            sw_choose_workloads(inputs.analysis, &(struct sw_workload_filter){0}, &out->arena);
        add_telemetry_problems(&inputs, out);
        write_page(&inputs, NULL, out);
        return true;
    }

    SW_AUTO_OVERVIEW struct sw_overview overview = sw_overview_of_inputs(&inputs, &out->arena);
    sw_overview_write(&overview, out);
    sw_output_gap(out);
    sw_output_price_note(out, options->format, &inputs.analysis->costs.price_sources);
    add_prometheus(&inputs, out);
    add_telemetry_problems(&inputs, out);
    if (options->format == SW_FORMAT_CSV) {
        const struct sw_table figures = sw_overview_figures(&overview, &out->arena);

        sw_buf_set(&out->text, "");
        sw_table_write_csv(&figures, &out->text);
    }
    return true;
}

static bool run_report(const struct sw_options *options, struct sw_output *out,
                       struct sw_error *err)
{
    const struct sw_command *report = options->command;
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    struct sw_table table = {.arena = &out->arena};
    enum sw_reading reading = report == &sw_report_nodes ? SW_READ_TO_CONSOLIDATE : SW_READ_CLUSTER;

    if (options->format == SW_FORMAT_HTML)
        reading = SW_READ_TO_PLAN;
    if (!sw_report_inputs_open(&inputs, options, reading, err))
        return inputs.source.is_forbidden && report == &sw_report_workloads &&
               sw_tenant_report(&inputs.source, options, out, err);
    if (!check_page(&inputs, err) || !sw_report_inputs_analyze(&inputs, err) ||
        !choose_workloads(&inputs, &out->arena, err) || !report->report(&inputs, &table, out, err))
        return false;

    sw_output_price_note(out, options->format, &inputs.analysis->costs.price_sources);

    bool is_narrowed = sw_flag(options, "namespace") || sw_flag(options, "status");
    const struct sw_table waste =
        sw_waste_table(inputs.analysis, is_narrowed ? &inputs.workloads : NULL, &out->arena);
    sw_table_encode(&waste, sw_json_set_array(sw_output_json(out), "idleByModel"));
    if (waste.row_count > 0 && sw_has_unpriced_hours(inputs.analysis)) {
        sw_output_gap(out);
        sw_table_write_text(&waste, &out->text);
    }

    add_telemetry_problems(&inputs, out);
    if (options->format == SW_FORMAT_CSV) {
        sw_buf_set(&out->text, "");
        sw_table_write_csv(&table, &out->text);
    } else if (options->format == SW_FORMAT_HTML) {
        write_page(&inputs, report->is_on_every_page ? NULL : &table, out);
    }
    return true;
}

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    return options->command->report ? run_report(options, out, err)
                                    : run_overview(options, out, err);
}

const struct sw_command sw_command_report = {
    .name = "report",
    .argument = "[REPORT]",
    .summary = "Show the GPU bill, how much of it is idle, and what to do about it.",
    .description =
        "With no REPORT it prints one screen: the monthly bill, its idle part, what the fleet\n"
        "plan saves, the best things to do, and any broken rules. It needs only a kubeconfig.\n"
        "Run `sliceward report REPORT --help` for what a report shows, and for its own flags.\n",
    .subcommands = reports,
    .subcommands_title = "Reports",
    .flags = SW_FLAGS(
        {"prometheus-url", "URL",
         "The Prometheus that has the DCGM metrics. The default is the one found in the cluster."},
        {"window", "DURATION",
         "How much history to report on. The default is engine.window, or 7d."},
        {"at", "TIME", "The date or RFC 3339 time when the window ends. The default is now."},
        {"config", "FILE",
         "sliceward's config file, for prices, thresholds and Prometheus's credentials."},
        {"output", "table|json|yaml|csv|html",
         "The output format. The default is table. html is one self-contained page."}),
    .examples =
        "  sliceward report\n"
        "  sliceward report workloads --prometheus-url http://localhost:9090\n"
        "  sliceward report nodes --prometheus-url http://localhost:9090 -o html > gpus.html\n",
    .run = run,
};
