#include "shared/report/workloads.h"

#include "shared/codec/status.h"

bool sw_workload_filter_add_status(struct sw_workload_filter *filter, const char *name,
                                   struct sw_error *err)
{
    for (enum sw_status status = SW_STATUS_NO_DATA; status <= SW_STATUS_OK; status++) {
        if (sw_streq(name, sw_status_names[status])) {
            filter->statuses |= 1U << status;
            return true;
        }
    }
    return sw_fail(err, "\"%.40s\" is not a status; expected idle, under-used, ok or no-data",
                   name);
}

/* An unknown value sorts after every known one. */
static double or_last(double value)
{
    return isnan(value) ? -1 : value;
}

int sw_compare_waste(struct sw_waste_rank a, struct sw_waste_rank b)
{
    double difference = or_last(b.unused_cost) - or_last(a.unused_cost);

    if (difference == 0)
        difference = or_last(b.idle_gpu_hours) - or_last(a.idle_gpu_hours);
    return (difference > 0) - (difference < 0);
}

static int compare_by_waste(const void *left, const void *right)
{
    const struct sw_workload_advice *const *first = left, *const *second = right;
    const struct sw_workload_cost *a = (*first)->cost, *b = (*second)->cost;
    int order = sw_compare_waste((struct sw_waste_rank){a->unused_window, a->idle_gpu_hours},
                                 (struct sw_waste_rank){b->unused_window, b->idle_gpu_hours});

    return order != 0 ? order : strcmp((*first)->profile->key, (*second)->profile->key);
}

sw_workload_list sw_choose_workloads(const struct sw_analysis *analysis,
                                     const struct sw_workload_filter *filter,
                                     struct sw_arena *arena)
{
    sw_workload_list chosen = {0};

    SW_EACH (workload, analysis->advice.workloads) {
        const struct sw_workload_profile *profile = workload->profile;
        bool has_status = filter->statuses == 0 || (filter->statuses & (1U << profile->status));

        if (has_status && (!filter->namespace || sw_streq(profile->namespace, filter->namespace)))
            *SW_PUSH(arena, chosen) = workload;
    }
    SW_SORT(chosen, compare_by_waste);
    return chosen;
}

void sw_workload_totals_add(struct sw_workload_totals *totals, double monthly_cost,
                            double unused_monthly_cost, bool is_running)
{
    if (isnan(monthly_cost)) {
        totals->unpriced += is_running ? 1 : 0;
        return;
    }
    totals->priced++;
    totals->monthly_cost += monthly_cost;
    if (!isnan(unused_monthly_cost))
        totals->unused_monthly_cost = fmax(totals->unused_monthly_cost, 0) + unused_monthly_cost;
}

struct sw_workload_totals sw_workload_totals_of(const sw_workload_list *workloads)
{
    struct sw_workload_totals totals = {.unused_monthly_cost = NAN};

    SW_EACH (workload, *workloads)
        sw_workload_totals_add(&totals, (*workload)->cost->monthly,
                               (*workload)->cost->unused_monthly,
                               (*workload)->profile->placed.count > 0);
    return totals;
}

struct json_object *sw_workload_encode(const struct sw_workload_advice *workload)
{
    struct json_object *item = sw_json_new_object();

    sw_json_set_text(item, "namespace", workload->profile->namespace);
    sw_json_set_text(item, "kind", workload->profile->workload.kind);
    sw_json_set_text(item, "name", workload->profile->workload.name);
    sw_gpu_status_fill(sw_json_set_object(item, "gpu"), workload);
    if (workload->note.text)
        sw_json_set_text(item, "note", workload->note.text);
    return item;
}
