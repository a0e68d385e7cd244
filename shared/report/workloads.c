#include "shared/report/workloads.h"

#include "shared/codec/status.h"
#include "shared/report/columns.h"

bool sw_workload_filter_add_status(struct sw_workload_filter *filter, const char *name,
                                   struct sw_error *err)
{
    for (enum sw_status status = SW_STATUS_NO_DATA; status <= SW_STATUS_OK; status++) {
        if (sw_streq(name, sw_status_name(status))) {
            filter->statuses |= 1U << status;
            return true;
        }
    }
    return sw_fail(err, "\"%.40s\" is no status; expected idle, under-used, ok or no-data", name);
}

static double or_last(double value)
{
    return isnan(value) ? -1 : value;
}

static int compare_by_waste(const void *left, const void *right)
{
    const struct sw_workload_advice *const *first = left, *const *second = right;
    const struct sw_workload_profile *a = (*first)->profile, *b = (*second)->profile;
    double difference = or_last((*second)->cost->unused_monthly) - or_last((*first)->cost->unused_monthly);

    if (difference == 0)
        difference = or_last(b->physical_gpus * (100 - b->utilization.mean)) -
                     or_last(a->physical_gpus * (100 - a->utilization.mean));
    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(a->key, b->key);
}

sw_workload_list sw_choose_workloads(const struct sw_analysis *analysis,
                                     const struct sw_workload_filter *filter,
                                     struct sw_arena *arena)
{
    sw_workload_list chosen = {0};

    SW_EACH (workload, analysis->advice.workloads)
        if ((!filter->namespace || sw_streq(workload->profile->namespace, filter->namespace)) &&
            (filter->statuses == 0 || filter->statuses & 1U << workload->profile->status))
            *SW_PUSH(arena, chosen) = workload;
    SW_SORT(chosen, compare_by_waste);
    return chosen;
}

struct json_object *sw_report_workloads(const sw_workload_list *workloads)
{
    struct json_object *result = sw_json_new_object(), *items = sw_json_set_array(result, "items");

    SW_EACH (workload, *workloads) {
        const struct sw_workload_profile *profile = (*workload)->profile;
        SW_AUTO_JSON struct json_object *status = sw_profile_status_encode(*workload);
        struct json_object *item = sw_json_append(items, sw_json_new_object());

        sw_json_set_text(item, "namespace", profile->namespace);
        sw_json_set_text(item, "kind", profile->workload.kind);
        sw_json_set_text(item, "name", profile->workload.name);
        sw_json_set(item, "gpu", json_object_get(json_object_object_get(status, "gpu")));
    }
    return result;
}

static void lay_out_workloads(const struct sw_json *result, struct sw_buf *out)
{
    static const struct sw_column columns[] = {
        {"NAMESPACE", "/namespace"},
        {"KIND", "/kind"},
        {"NAME", "/name"},
        {"STATUS", "/gpu/status"},
        {"GPUS", "/gpu/gpus"},
        {"AVG%", "/gpu/utilizationAvg"},
        {"P95%", "/gpu/utilizationP95"},
        {"UPPER-BOUND", "/gpu/upperBound"},
        {"USD/MONTH", "/gpu/monthlyCostUSD"},
        {"UNUSED", "/gpu/unusedMonthlyCostUSD"},
        {"SUGGESTION", "/gpu/suggestions/0/kind"},
        {"TARGET", "/gpu/suggestions/0/target"},
    };
    const struct sw_json items = sw_json_get(result, "items");
    double cost = 0, unused = 0;
    size_t priced = 0, unpriced = 0;

    SW_JSON_ITEMS (item, &items) {
        const struct sw_json gpu = sw_json_get(&item, "gpu"), pods = sw_json_get(&gpu, "pods");

        cost += json_object_get_double(sw_json_get(&gpu, "monthlyCostUSD").value);
        unused += json_object_get_double(sw_json_get(&gpu, "unusedMonthlyCostUSD").value);
        priced += sw_json_bool(&gpu, "priced");
        unpriced += !sw_json_bool(&gpu, "priced") && json_object_get_int(pods.value) > 0;
    }
    if (json_object_array_length(items.value) == 0) {
        sw_output_line(out, "No GPU workloads were found.");
        return;
    }
    sw_columns_add_text(out, &items, columns, SW_COUNT(columns));
    if (priced > 0)
        sw_buf_printf(
            out,
            "\nThe %zu with a price cost USD %.0f a month, of which %.0f is measured as unused.\n",
            priced, cost, unused);
    if (unpriced > 0)
        sw_buf_printf(out,
                      "%s%zu running with no price: add their instance types under \"prices\" in "
                      "the config.\n",
                      priced > 0 ? "" : "\n", unpriced);
}

static void workloads_as_csv(const struct sw_json *result, struct sw_buf *out)
{
    static const struct sw_column columns[] = {
        {"namespace", "/namespace"},
        {"kind", "/kind"},
        {"name", "/name"},
        {"status", "/gpu/status"},
        {"intensity", "/gpu/intensity"},
        {"model", "/gpu/model"},
        {"migProfile", "/gpu/migProfile"},
        {"pods", "/gpu/pods"},
        {"gpusPerPod", "/gpu/gpusPerPod"},
        {"gpus", "/gpu/gpus"},
        {"samples", "/gpu/samples"},
        {"utilizationAvg", "/gpu/utilizationAvg"},
        {"utilizationP95", "/gpu/utilizationP95"},
        {"upperBound", "/gpu/upperBound"},
        {"memoryUsedP95Bytes", "/gpu/memoryUsedP95Bytes"},
        {"memoryUsedPeakBytes", "/gpu/memoryUsedPeakBytes"},
        {"memoryTotalBytes", "/gpu/memoryTotalBytes"},
        {"priced", "/gpu/priced"},
        {"monthlyCostUSD", "/gpu/monthlyCostUSD"},
        {"perPodMonthlyCostUSD", "/gpu/perPodMonthlyCostUSD"},
        {"unusedMonthlyCostUSD", "/gpu/unusedMonthlyCostUSD"},
        {"suggestion", "/gpu/suggestions/0/message"},
    };
    const struct sw_json items = sw_json_get(result, "items");

    sw_columns_add_csv(out, &items, columns, SW_COUNT(columns));
}

const struct sw_layouts sw_workloads_layouts = {lay_out_workloads, workloads_as_csv};
