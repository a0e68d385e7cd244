#include "shared/report/workload_rows.h"

static double bytes_of(double mib)
{
    return mib >= 0 ? round(mib * (double)SW_MIB) : NAN;
}

struct sw_workload_row sw_workload_row_of(const struct sw_workload_advice *workload)
{
    const struct sw_workload_profile *profile = workload->profile;
    const struct sw_workload_cost *cost = workload->cost;
    const struct sw_own_use *own = &profile->own;
    bool is_measured = profile->status != SW_STATUS_NO_DATA,
         has_own = own->method != SW_OWN_UNKNOWN;
    struct sw_workload_row row = {
        .namespace = profile->namespace,
        .kind = profile->workload.kind,
        .name = profile->workload.name,
        .status = sw_status_names[profile->status],
        .intensity = is_measured ? sw_intensity_names[profile->intensity] : NULL,
        .model = profile->model,
        .mig_profile = profile->mig_profile,
        .pods = (double)profile->placed.count,
        .gpus_per_pod = (double)profile->units_per_pod,
        .gpus = (double)profile->units,
        .samples = (double)profile->utilization.samples,
        .utilization_avg = profile->utilization.mean,
        .utilization_p95 = profile->utilization.p95,
        .upper_bound = profile->upper_bound,
        .memory_p95_bytes = bytes_of(profile->memory_mib.p95),
        .memory_peak_bytes = bytes_of(profile->memory_mib.peak),
        .memory_total_bytes = bytes_of(profile->memory_total_mib),
        .monthly_cost = cost->monthly,
        .per_pod_monthly_cost = cost->monthly / (double)SW_MAX(profile->placed.count, 1),
        .unused_monthly_cost = cost->unused_monthly,
        .gpu_hours = cost->gpu_hours,
        .idle_gpu_hours = cost->idle_gpu_hours,
        .window_cost = cost->window,
        .unused_window_cost = cost->unused_window,
        .own_method = has_own ? sw_own_method_names[own->method] : NULL,
        .own_utilization_avg = sw_own_utilization(own, own->load.mean),
        .own_utilization_p95 = sw_own_utilization(own, own->load.p95),
        .own_memory_peak_bytes = has_own ? bytes_of(own->memory_mib.peak) : NAN,
        .note = workload->note.text,
    };

    if (workload->suggestions.count > 0) {
        row.suggestion_kind = sw_suggestion_names[workload->suggestions.items[0].kind];
        row.suggestion = workload->suggestions.items[0].message.text;
        row.suggestion_target = workload->suggestions.items[0].target;
    }
    return row;
}

static double number_of(const struct sw_json *object, const char *key)
{
    const struct sw_json at = sw_json_get(object, key);

    return at.value ? sw_json_as_number(&at, -HUGE_VAL, HUGE_VAL) : NAN;
}

static const char *text_of(const struct sw_json *object, const char *key)
{
    const char *text = sw_json_text(object, key);

    return sw_is_set(text) ? text : NULL;
}

struct sw_workload_row sw_workload_row_decode(const char *namespace, const struct sw_json *status)
{
    const struct sw_json workload = sw_json_get(status, "workload");
    const struct sw_json gpu = sw_json_get(status, "gpu"), own = sw_json_get(&gpu, "own");
    struct sw_workload_row row = {
        .namespace = namespace,
        .kind = sw_json_text(&workload, "kind"),
        .name = sw_json_text(&workload, "name"),
        .status = sw_json_text(&gpu, "status"),
        .intensity = text_of(&gpu, "intensity"),
        .model = sw_json_text(&gpu, "model"),
        .mig_profile = sw_json_text(&gpu, "migProfile"),
        .pods = number_of(&gpu, "pods"),
        .gpus_per_pod = number_of(&gpu, "gpusPerPod"),
        .gpus = number_of(&gpu, "gpus"),
        .samples = number_of(&gpu, "samples"),
        .utilization_avg = number_of(&gpu, "utilizationAvg"),
        .utilization_p95 = number_of(&gpu, "utilizationP95"),
        .upper_bound = sw_json_bool(&gpu, "upperBound"),
        .memory_p95_bytes = number_of(&gpu, "memoryUsedP95Bytes"),
        .memory_peak_bytes = number_of(&gpu, "memoryUsedPeakBytes"),
        .memory_total_bytes = number_of(&gpu, "memoryTotalBytes"),
        .monthly_cost = number_of(&gpu, "monthlyCostUSD"),
        .per_pod_monthly_cost = number_of(&gpu, "perPodMonthlyCostUSD"),
        .unused_monthly_cost = number_of(&gpu, "unusedMonthlyCostUSD"),
        .gpu_hours = number_of(&gpu, "gpuHours"),
        .idle_gpu_hours = number_of(&gpu, "idleGPUHours"),
        .window_cost = number_of(&gpu, "windowCostUSD"),
        .unused_window_cost = number_of(&gpu, "unusedWindowCostUSD"),
        .own_method = text_of(&own, "method"),
        .own_utilization_avg = number_of(&own, "utilizationAvg"),
        .own_utilization_p95 = number_of(&own, "utilizationP95"),
        .own_memory_peak_bytes = number_of(&own, "memoryUsedPeakBytes"),
    };

    if (sw_json_bool(&gpu, "partialHistory"))
        row.note = "The figures are provisional: " SW_PARTIAL_NOTICE ".";
    SW_JSON_ITEMS (suggestion, SW_JSON_AT(&gpu, "suggestions")) {
        if (suggestion.index > 0)
            break;
        row.suggestion_kind = sw_json_text(&suggestion, "kind");
        row.suggestion = sw_json_text(&suggestion, "message");
        row.suggestion_target = sw_json_text(&suggestion, "target");
    }
    return row;
}

/* The JSON has a WorkloadProfile's nested status, so these keys name only the CSV's columns. */
static void add_columns(struct sw_table *table, const sw_workload_rows *rows)
{
#define COLUMN(key, title, cell) SW_COLUMN(table, *rows, key, title, cell)
    COLUMN("namespace", "NAMESPACE", SW_TEXT_CELL(row->namespace));
    COLUMN("kind", "KIND", SW_TEXT_CELL(row->kind));
    COLUMN("name", "NAME", SW_TEXT_CELL(row->name));
    COLUMN("status", "STATUS", SW_TEXT_CELL(row->status));
    COLUMN("intensity", NULL, SW_TEXT_CELL(row->intensity));
    COLUMN("model", NULL, SW_TEXT_CELL(row->model));
    COLUMN("migProfile", NULL, SW_TEXT_CELL(row->mig_profile));
    COLUMN("pods", NULL, SW_NUMBER_CELL(row->pods));
    COLUMN("gpusPerPod", NULL, SW_NUMBER_CELL(row->gpus_per_pod));
    COLUMN("gpus", "GPUS", SW_NUMBER_CELL(row->gpus));
    COLUMN("samples", NULL, SW_NUMBER_CELL(row->samples));
    COLUMN("utilizationAvg", "AVG-USE%", SW_NUMBER_CELL(row->utilization_avg));
    COLUMN("utilizationP95", "P95-USE%", SW_NUMBER_CELL(row->utilization_p95));
    COLUMN("upperBound", "UPPER-BOUND", SW_CELL_IF(row->intensity, SW_BOOL_CELL(row->upper_bound)));
    COLUMN(NULL, "OWN-USE%", SW_NUMBER_CELL(row->own_utilization_avg));
    COLUMN("memoryUsedP95Bytes", NULL, SW_NUMBER_CELL(row->memory_p95_bytes));
    COLUMN("memoryUsedPeakBytes", NULL, SW_NUMBER_CELL(row->memory_peak_bytes));
    COLUMN("memoryTotalBytes", NULL, SW_NUMBER_CELL(row->memory_total_bytes));
    COLUMN("priced", NULL, SW_BOOL_CELL(!isnan(row->monthly_cost)));
    COLUMN("monthlyCostUSD", "COST/MONTH", SW_USD_CELL(row->monthly_cost));
    COLUMN("perPodMonthlyCostUSD", NULL, SW_USD_CELL(row->per_pod_monthly_cost));
    COLUMN("unusedMonthlyCostUSD", "UNUSED/MONTH", SW_USD_CELL(row->unused_monthly_cost));
    COLUMN("suggestion", NULL, SW_TEXT_CELL(row->suggestion));
    COLUMN("gpuHours", NULL, SW_NUMBER_CELL(row->gpu_hours));
    COLUMN("idleGPUHours", "IDLE-HOURS", SW_NUMBER_CELL(row->idle_gpu_hours));
    COLUMN("windowCostUSD", "SPENT", SW_USD_CELL(row->window_cost));
    COLUMN("unusedWindowCostUSD", "WASTED", SW_USD_CELL(row->unused_window_cost));
    COLUMN("ownUtilizationAvg", NULL, SW_NUMBER_CELL(row->own_utilization_avg));
    COLUMN("ownUtilizationP95", NULL, SW_NUMBER_CELL(row->own_utilization_p95));
    COLUMN("ownMemoryUsedPeakBytes", NULL, SW_NUMBER_CELL(row->own_memory_peak_bytes));
    COLUMN("ownMethod", NULL, SW_TEXT_CELL(row->own_method));
    COLUMN(NULL, "SUGGESTION", SW_TEXT_CELL(row->suggestion_kind));
    COLUMN(NULL, "TARGET", SW_TEXT_CELL(row->suggestion_target));
#undef COLUMN
}

static void write_notes(const sw_workload_rows *rows, struct sw_output *out)
{
    size_t written = 0;

    SW_EACH (row, *rows) {
        if (!row->note)
            continue;
        if (written++ == 0)
            sw_output_gap(out);
        sw_output_line(out, "%s/%s: %s", row->namespace, row->name, row->note);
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

void sw_workload_rows_write(const sw_workload_rows *rows, struct sw_table *table,
                            struct sw_output *out)
{
    struct sw_workload_totals totals = {.unused_monthly_cost = NAN};

    SW_EACH (row, *rows)
        sw_workload_totals_add(&totals, row->monthly_cost, row->unused_monthly_cost, row->pods > 0);
    add_columns(table, rows);
    sw_table_write_text(table, &out->text);

    write_notes(rows, out);
    if (rows->count == 0)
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
}
