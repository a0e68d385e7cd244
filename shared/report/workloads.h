/* workloads.h: the report of workloads. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/output.h"

struct sw_workload_filter {
    const char *namespace; /* NULL for all */
    unsigned statuses;     /* a bit for each enum sw_status; 0 for all */
};

/* Adds the status of this name to the filter. */
SW_MUST_USE bool sw_workload_filter_add_status(struct sw_workload_filter *filter, const char *name,
                                               struct sw_error *err);

typedef SW_LIST(const struct sw_workload_advice *) sw_workload_list;

/* Most wasted money first; then, among those with no price, most wasted GPUs. */
sw_workload_list sw_choose_workloads(const struct sw_analysis *analysis,
                                     const struct sw_workload_filter *filter,
                                     struct sw_arena *arena);

struct json_object *sw_report_workloads(const sw_workload_list *workloads);

extern const struct sw_layouts sw_workloads_layouts;
