#include "shared/report/nodes.h"

#include <inttypes.h>

#include "shared/codec/status.h"
#include "shared/report/waste.h"

struct pool {
    const char *name;
    int64_t nodes, gpus, gpus_freed;
    double savings;   /* NaN if a node that frees GPUs has no price */
    bool has_savings; /* some node has both advice and a price */
    sw_named_numbers nodes_by_advice;
};

static const char *short_advice(const struct sw_node_advice *node, struct sw_arena *arena)
{
    const struct sw_recommendation *layout = node->target ? node->target : &node->recommendation;

    if (layout->mode == SW_SLICING_NO_ADVICE)
        return "no advice";
    if (!node->target && (!layout->in_place || layout->is_overruled))
        return "no change";
    if (layout->mode == SW_SLICING_NONE)
        return "none";
    return sw_arena_printf(arena, "%s x%" PRId64,
                           layout->mig_profile ? layout->mig_profile->name
                                               : sw_replica_mechanism(layout),
                           layout->slices_per_gpu);
}

static void add_to_pool(struct pool *pool, const struct sw_node_advice *node,
                        struct sw_arena *arena)
{
    const char *advice = short_advice(node, arena);

    pool->nodes++;
    pool->gpus += node->info->hardware.gpus;
    pool->gpus_freed += node->recommendation.gpus_freed;
    pool->has_savings |= node->recommendation.mode != SW_SLICING_NO_ADVICE &&
                         !isnan(node->recommendation.monthly_savings);
    if (node->recommendation.gpus_freed > 0)
        pool->savings += node->recommendation.monthly_savings;
    SW_EACH (count, pool->nodes_by_advice) {
        if (sw_streq(count->name, advice)) {
            count->value++;
            return;
        }
    }
    *SW_PUSH(arena, pool->nodes_by_advice) = (struct sw_named_number){advice, 1};
}

struct sw_table sw_pools_table(const struct sw_analysis *analysis, struct sw_arena *arena)
{
    struct sw_table table = {.arena = arena};
    SW_LIST(struct pool) pools = {0};

    SW_EACH (node, analysis->advice.nodes) {
        const char *name = sw_node_pool_name(node->info);
        struct pool *pool = NULL;

        SW_EACH (existing, pools)
            if (sw_streq(existing->name, name))
                pool = existing;
        if (!pool) {
            pool = SW_PUSH(arena, pools);
            pool->name = name;
        }
        add_to_pool(pool, node, arena);
    }
    SW_COLUMN(&table, pools, "name", "POOL", SW_TEXT_CELL(row->name));
    SW_COLUMN(&table, pools, "nodes", "NODES", SW_NUMBER_CELL(row->nodes));
    SW_COLUMN(&table, pools, "gpus", "GPUS", SW_NUMBER_CELL(row->gpus));
    SW_COLUMN(&table, pools, "cardsFreed", "GPUS-FREED", SW_NUMBER_CELL(row->gpus_freed));
    SW_COLUMN(&table, pools, "monthlySavingsUSD", NULL,
              SW_CELL_IF(row->has_savings, SW_USD_CELL(row->savings)));
    SW_COLUMN(&table, pools, "nodesByAdvice", "NODES-BY-ADVICE", SW_MAP_CELL(row->nodes_by_advice));
    return table;
}

struct json_object *sw_node_encode(const struct sw_analysis *analysis,
                                   const struct sw_node_advice *node)
{
    struct json_object *item = sw_json_new_object();

    sw_json_set_text(item, "name", node->info->meta.name);
    sw_json_set_text(item, "pool", sw_node_pool_name(node->info));
    sw_json_set_number(item, "idleGPUHours", analysis->costs.idle_gpu_hours[node->profile->index]);
    sw_node_status_fill(item, analysis, node);
    return item;
}

struct json_object *sw_nodes_encode(const struct sw_analysis *analysis)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_table pools = sw_pools_table(analysis, &scratch);
    const struct sw_table waste = sw_waste_table(analysis, NULL, &scratch);
    struct json_object *result = sw_json_new_object();
    struct json_object *items = sw_json_set_array(result, "items");

    SW_EACH (node, analysis->advice.nodes)
        sw_json_append(items, sw_node_encode(analysis, node));
    sw_table_encode(&pools, sw_json_set_array(result, "pools"));
    sw_table_encode(&waste, sw_json_set_array(result, "idleByModel"));
    return result;
}
