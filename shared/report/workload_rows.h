/* workload_rows.h: the table of `report workloads`. A row comes from the engine's results, or from
 * the WorkloadProfile in which `serve` has published those. */
#pragma once

#include "shared/json/reader.h"
#include "shared/report/output.h"
#include "shared/report/workloads.h"

/* What is unknown is NULL or NaN. The figures are those of a WorkloadProfile's `status.gpu`. */
struct sw_workload_row {
    const char *namespace, *kind, *name, *status, *intensity, *model, *mig_profile;
    double pods, gpus_per_pod, gpus, samples;
    double utilization_avg, utilization_p95;
    bool upper_bound; /* known if `intensity` is */
    double memory_p95_bytes, memory_peak_bytes, memory_total_bytes;
    double monthly_cost, per_pod_monthly_cost, unused_monthly_cost;
    double gpu_hours, idle_gpu_hours, window_cost, unused_window_cost;
    const char *own_method;
    double own_utilization_avg, own_utilization_p95, own_memory_peak_bytes;
    const char *suggestion_kind, *suggestion, *suggestion_target; /* of its first suggestion */
    const char *note;
};
typedef SW_LIST(struct sw_workload_row) sw_workload_rows;

/* Both borrow their texts. */
struct sw_workload_row sw_workload_row_of(const struct sw_workload_advice *workload);
struct sw_workload_row sw_workload_row_decode(const char *namespace, const struct sw_json *status);

/* Fills the table, and adds it to the text with the rows' notes and their total cost. */
void sw_workload_rows_write(const sw_workload_rows *rows, struct sw_table *table,
                            struct sw_output *out);
