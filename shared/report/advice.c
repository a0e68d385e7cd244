#include "shared/report/advice.h"

#include <inttypes.h>

#include "shared/codec/status.h"
#include "shared/report/columns.h"

bool sw_workload_filter_add_status(struct sw_workload_filter *filter, const char *name,
                                   struct sw_error *err)
{
    for (enum sw_status status = SW_STATUS_NO_DATA; status <= SW_STATUS_OK; status++) {
        if (sw_equal(name, sw_status_name(status))) {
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
    const struct sw_profile *a = *(const struct sw_profile *const *)left,
                            *b = *(const struct sw_profile *const *)right;
    double difference = or_last(b->unused_monthly_cost) - or_last(a->unused_monthly_cost);

    if (difference == 0)
        difference = or_last(b->cards * (100 - b->utilization.mean)) -
                     or_last(a->cards * (100 - a->utilization.mean));
    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(a->key, b->key);
}

sw_profiles sw_choose_workloads(const struct sw_advice *advice,
                                const struct sw_workload_filter *filter, struct sw_arena *arena)
{
    sw_profiles chosen = {0};

    SW_EACH (profile, advice->profiles)
        if ((!filter->namespace || sw_equal((*profile)->namespace, filter->namespace)) &&
            (filter->statuses == 0 || filter->statuses & 1U << (*profile)->status))
            *SW_PUSH(arena, chosen) = *profile;
    SW_SORT(chosen, compare_by_waste);
    return chosen;
}

struct json_object *sw_report_workloads(const sw_profiles *workloads)
{
    struct json_object *result = sw_json_new_object(), *items = sw_json_set_array(result, "items");

    SW_EACH (profile, *workloads) {
        SW_AUTO_JSON struct json_object *status = sw_profile_status_encode(*profile);
        struct json_object *item = sw_json_append(items, sw_json_new_object());

        sw_json_set_text(item, "namespace", (*profile)->namespace);
        sw_json_set_text(item, "kind", (*profile)->workload.kind);
        sw_json_set_text(item, "name", (*profile)->workload.name);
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
#define GPU(field) \
    { \
#field, "/gpu/" #field \
    }
    static const struct sw_column columns[] = {
        {"namespace", "/namespace"},
        {"kind", "/kind"},
        {"name", "/name"},
        GPU(status),
        GPU(intensity),
        GPU(model),
        GPU(migProfile),
        GPU(pods),
        GPU(gpusPerPod),
        GPU(gpus),
        GPU(samples),
        GPU(utilizationAvg),
        GPU(utilizationP95),
        GPU(upperBound),
        GPU(memoryUsedP95Bytes),
        GPU(memoryUsedPeakBytes),
        GPU(memoryTotalBytes),
        GPU(priced),
        GPU(monthlyCostUSD),
        GPU(perPodMonthlyCostUSD),
        GPU(unusedMonthlyCostUSD),
        {"suggestion", "/gpu/suggestions/0/message"},
    };
    const struct sw_json items = sw_json_get(result, "items");

    sw_columns_add_csv(out, &items, columns, SW_COUNT(columns));
}

const struct sw_layouts sw_workloads_layouts = {lay_out_workloads, workloads_as_csv};

struct pool {
    const char *name;
    int64_t nodes, gpus, cards_freed;
    double savings; /* NaN if a node that frees cards has no price */
    struct json_object *advice;
};

static const char *short_advice(const struct sw_recommendation *recommendation,
                                struct sw_arena *arena)
{
    if (recommendation->mode == SW_SLICING_NO_ADVICE)
        return "no advice";
    if (recommendation->mode == SW_SLICING_NONE)
        return "none";
    return sw_arena_printf(arena, "%s x%" PRId64,
                           recommendation->profile ? recommendation->profile->name : "time-slicing",
                           recommendation->slices_per_gpu);
}

static void add_to_pool(struct pool *pool, const struct sw_node_advice *node,
                        struct sw_arena *arena)
{

    pool->nodes++;
    pool->gpus += node->host->hardware.cards;
    pool->cards_freed += node->recommendation.cards_freed;
    pool->savings += node->recommendation.monthly_savings;
    sw_json_count(pool->advice, short_advice(&node->recommendation, arena));
}

static void encode_pools(struct json_object *out, const struct sw_advice *advice)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct pool) pools = {0};

    SW_EACH (node, advice->nodes) {
        const char *name = sw_host_pool_name((*node)->host);
        struct pool *pool = NULL;

        SW_EACH (existing, pools)
            if (sw_equal(existing->name, name))
                pool = existing;
        if (!pool) {
            pool = SW_PUSH(&scratch, pools);
            *pool = (struct pool){.name = name, .advice = sw_json_new_object()};
        }
        add_to_pool(pool, *node, &scratch);
    }
    SW_EACH (pool, pools) {
        struct json_object *item = sw_json_append(out, sw_json_new_object());

        sw_json_set_text(item, "name", pool->name);
        sw_json_set_int(item, "nodes", pool->nodes);
        sw_json_set_int(item, "gpus", pool->gpus);
        sw_json_set(item, "nodesByAdvice", pool->advice);
        sw_json_set_int(item, "cardsFreed", pool->cards_freed);
        sw_json_set_number(item, "monthlySavingsUSD", pool->savings);
    }
}

struct json_object *sw_report_nodes(const struct sw_advice *advice)
{
    struct json_object *result = sw_json_new_object(), *items = sw_json_set_array(result, "items");

    SW_EACH (node, advice->nodes) {
        struct json_object *item = sw_json_append(items, sw_json_new_object());
        SW_AUTO_JSON struct json_object *status = sw_node_status_encode(advice, *node);
        const struct sw_json fields = sw_json_root(status, &(struct sw_error){0});

        sw_json_set_text(item, "name", (*node)->host->meta.name);
        sw_json_set_text(item, "pool", sw_host_pool_name((*node)->host));
        SW_JSON_MEMBERS (field, &fields)
            sw_json_set(item, field.key, json_object_get(field.value));
    }
    encode_pools(sw_json_set_array(result, "pools"), advice);
    return result;
}

#define ADVICE "/gpuSlicingRecommendation/"

static void lay_out_nodes(const struct sw_json *result, struct sw_buf *out)
{
    static const struct sw_column node_columns[] = {
        {"NODE", "/name"},
        {"MODEL", "/hardware/model"},
        {"GPUS", "/hardware/count"},
        {"SHARING", "/hardware/sharing"},
        {"ADVICE", ADVICE "mode"},
        {"SLICE", ADVICE "sliceType"},
        {"PER-GPU", ADVICE "slicesPerGPU"},
        {"FREES", ADVICE "cardsFreed"},
        {"USD/MONTH", ADVICE "monthlySavingsUSD"},
        {"CONFIDENCE", ADVICE "confidence"},
        {"STATE", "/conditions/1/reason"},
    };
    static const struct sw_column pool_columns[] = {
        {"POOL", "/name"},
        {"NODES", "/nodes"},
        {"GPUS", "/gpus"},
        {"FREES", "/cardsFreed"},
        {"USD/MONTH", "/monthlySavingsUSD"},
        {"NODES BY ADVICE", "/nodesByAdvice"},
    };
    const struct sw_json items = sw_json_get(result, "items"), pools = sw_json_get(result, "pools");

    if (json_object_array_length(items.value) == 0) {
        sw_output_line(out, "No GPU nodes were found.");
        return;
    }
    sw_columns_add_text(out, &items, node_columns, SW_COUNT(node_columns));
    sw_buf_add(out, "\n");
    sw_columns_add_text(out, &pools, pool_columns, SW_COUNT(pool_columns));
    sw_buf_add(out, "\nFor the reasons and the steps: sliceward plan NODE\n");
}

static void nodes_as_csv(const struct sw_json *result, struct sw_buf *out)
{
#define ADVISED(field) \
    { \
#field, ADVICE #field \
    }
    static const struct sw_column columns[] = {
        {"name", "/name"},
        {"pool", "/pool"},
        {"model", "/hardware/model"},
        {"count", "/hardware/count"},
        {"sharing", "/hardware/sharing"},
        ADVISED(mode),
        ADVISED(sliceType),
        ADVISED(slicesPerGPU),
        ADVISED(totalSlices),
        ADVISED(estimatedUtilizationGain),
        ADVISED(cardsFreed),
        ADVISED(monthlySavingsUSD),
        ADVISED(confidence),
        ADVISED(reason),
    };
    const struct sw_json items = sw_json_get(result, "items");

    sw_columns_add_csv(out, &items, columns, SW_COUNT(columns));
}

const struct sw_layouts sw_nodes_layouts = {lay_out_nodes, nodes_as_csv};
