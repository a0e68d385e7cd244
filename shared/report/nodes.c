#include "shared/report/nodes.h"

#include <inttypes.h>

#include "shared/codec/status.h"
#include "shared/report/columns.h"

struct pool {
    const char *name;
    int64_t nodes, gpus, gpus_freed;
    double savings; /* NaN if a node that frees cards has no price */
    struct json_object *by_advice;
};

static const char *short_advice(const struct sw_recommendation *recommendation,
                                struct sw_arena *arena)
{
    if (recommendation->mode == SW_SLICING_NO_ADVICE)
        return "no advice";
    if (recommendation->mode == SW_SLICING_NONE)
        return "none";
    return sw_arena_printf(arena, "%s x%" PRId64,
                           recommendation->mig_profile ? recommendation->mig_profile->name
                                                       : "time-slicing",
                           recommendation->slices_per_gpu);
}

static void add_to_pool(struct pool *pool, const struct sw_node_advice *node,
                        struct sw_arena *arena)
{
    pool->nodes++;
    pool->gpus += node->info->hardware.gpus;
    pool->gpus_freed += node->recommendation.gpus_freed;
    if (node->recommendation.gpus_freed > 0)
        pool->savings += node->recommendation.monthly_savings;
    sw_json_count(pool->by_advice, short_advice(&node->recommendation, arena));
}

static void encode_pools(struct json_object *out, const struct sw_analysis *analysis)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct pool) pools = {0};

    SW_EACH (node, analysis->advice.nodes) {
        const char *name = sw_node_pool_name(node->info);
        struct pool *pool = NULL;

        SW_EACH (existing, pools)
            if (sw_streq(existing->name, name))
                pool = existing;
        if (!pool) {
            pool = SW_PUSH(&scratch, pools);
            *pool = (struct pool){.name = name, .by_advice = sw_json_new_object()};
        }
        add_to_pool(pool, node, &scratch);
    }
    SW_EACH (pool, pools) {
        struct json_object *item = sw_json_append(out, sw_json_new_object());

        sw_json_set_text(item, "name", pool->name);
        sw_json_set_int(item, "nodes", pool->nodes);
        sw_json_set_int(item, "gpus", pool->gpus);
        sw_json_set(item, "nodesByAdvice", pool->by_advice);
        sw_json_set_int(item, "cardsFreed", pool->gpus_freed);
        sw_json_set_number(item, "monthlySavingsUSD", pool->savings);
    }
}

struct json_object *sw_report_nodes(const struct sw_analysis *analysis)
{
    struct json_object *result = sw_json_new_object(), *items = sw_json_set_array(result, "items");

    SW_EACH (node, analysis->advice.nodes) {
        struct json_object *item = sw_json_append(items, sw_json_new_object());
        SW_AUTO_JSON struct json_object *status = sw_node_status_encode(analysis, node);
        const struct sw_json fields = sw_json_root(status, &(struct sw_error){0});

        sw_json_set_text(item, "name", node->info->meta.name);
        sw_json_set_text(item, "pool", sw_node_pool_name(node->info));
        SW_JSON_MEMBERS (field, &fields)
            sw_json_set(item, field.key, json_object_get(field.value));
    }
    encode_pools(sw_json_set_array(result, "pools"), analysis);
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
    static const struct sw_column columns[] = {
        {"name", "/name"},
        {"pool", "/pool"},
        {"model", "/hardware/model"},
        {"count", "/hardware/count"},
        {"sharing", "/hardware/sharing"},
        {"mode", ADVICE "mode"},
        {"sliceType", ADVICE "sliceType"},
        {"slicesPerGPU", ADVICE "slicesPerGPU"},
        {"totalSlices", ADVICE "totalSlices"},
        {"estimatedUtilizationGain", ADVICE "estimatedUtilizationGain"},
        {"cardsFreed", ADVICE "cardsFreed"},
        {"monthlySavingsUSD", ADVICE "monthlySavingsUSD"},
        {"confidence", ADVICE "confidence"},
        {"reason", ADVICE "reason"},
    };
    const struct sw_json items = sw_json_get(result, "items");

    sw_columns_add_csv(out, &items, columns, SW_COUNT(columns));
}

const struct sw_layouts sw_nodes_layouts = {lay_out_nodes, nodes_as_csv};
