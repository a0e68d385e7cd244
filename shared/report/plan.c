#include "shared/report/plan.h"

#include "shared/engine/advice/sizing.h"

/* The most lines of each kind on the screen. */
enum {
    MAX_POOLS = 9,
    MAX_ACTIONS_OF_A_KIND = 2,
    MAX_NOTES = 3,
    MAX_REASONS = 3,
};

typedef SW_LIST(const struct sw_planned_pool *) pool_list;

static struct sw_table stage_table(const struct sw_fleet_plan *plan, struct sw_arena *arena)
{
    struct sw_table table = {.arena = arena};
    const SW_LIST(const struct sw_stage_result) stages = {plan->stages, plan->options.stage + 1U};

    SW_COLUMN(&table, stages, "name", "STAGE",
              SW_TEXT_CELL(sw_plan_stage_names[row - plan->stages]));
    if (!isnan(plan->bill))
        SW_COLUMN(&table, stages, "monthlySavingsUSD", "SAVES/MONTH",
                  SW_USD_CELL(row->monthly_savings));
    SW_COLUMN(&table, stages, "gpusFreed", "GPUS-FREED", SW_NUMBER_CELL(row->gpus_freed));
    return table;
}

static pool_list all_pools(const struct sw_fleet_plan *plan, struct sw_arena *arena)
{
    pool_list pools = {0};

    SW_EACH (pool, plan->pools)
        *SW_PUSH(arena, pools) = pool;
    return pools;
}

static const char *unless_empty(const char *text)
{
    return sw_is_set(text) ? text : NULL;
}

static struct sw_table pool_table(pool_list pools, struct sw_arena *arena)
{
    struct sw_table table = {.arena = arena};

    SW_COLUMN(&table, pools, "name", "POOL", SW_TEXT_CELL((*row)->name));
    SW_COLUMN(&table, pools, "instanceType", "INSTANCE-TYPE",
              SW_TEXT_CELL(unless_empty((*row)->instance_type)));
    SW_COLUMN(&table, pools, "nodes", "NODES", SW_NUMBER_CELL((*row)->nodes));
    SW_COLUMN(&table, pools, "plannedNodes", "PLANNED", SW_NUMBER_CELL((*row)->planned_nodes));
    SW_COLUMN(&table, pools, "layout", "EACH-GPU", SW_TEXT_CELL(sw_pool_layout_text(*row, arena)));
    SW_COLUMN(&table, pools, "gpus", NULL, SW_NUMBER_CELL((*row)->gpus));
    SW_COLUMN(&table, pools, "plannedGPUs", NULL, SW_NUMBER_CELL((*row)->planned_gpus));
    SW_COLUMN(&table, pools, "headroomNodes", NULL, SW_NUMBER_CELL((*row)->headroom_nodes));
    SW_COLUMN(&table, pools, "copyOf", NULL,
              SW_TEXT_CELL((*row)->copied_from ? (*row)->copied_from->name : NULL));
    return table;
}

static const char *sharing_of(const struct sw_planned_node *node)
{
    const struct sw_pool_layout *layout = &node->pool->layout;

    if (sw_node_has_mig(node->planned))
        return "mig";
    if (sw_is_surely_shared(layout->sharing))
        return sw_sharing_names[layout->sharing];
    return sw_sharing_names[layout->replicas > 1 ? SW_SHARING_TIME_SLICING : SW_SHARING_NONE];
}

static sw_named_numbers allocatable_of(const struct sw_node_info *node, struct sw_arena *arena)
{
    sw_named_numbers amounts = {0};

    SW_EACH (resource, node->resources)
        *SW_PUSH(arena, amounts) =
            (struct sw_named_number){resource->name, (double)resource->count};
    return amounts;
}

static struct sw_table node_table(const struct sw_fleet_plan *plan, struct sw_arena *arena)
{
    struct sw_table table = {.arena = arena};

    SW_COLUMN(&table, plan->nodes, "name", "NODE", SW_TEXT_CELL(row->info->meta.name));
    SW_COLUMN(&table, plan->nodes, "poolToday", "POOL-TODAY", SW_TEXT_CELL(row->pool_today->name));
    SW_COLUMN(&table, plan->nodes, "pool", "POOL", SW_TEXT_CELL(row->pool->name));
    SW_COLUMN(&table, plan->nodes, "action", "ACTION",
              SW_TEXT_CELL(sw_node_action_names[row->action]));
    SW_COLUMN(&table, plan->nodes, "sharing", NULL, SW_TEXT_CELL(sharing_of(row)));
    SW_COLUMN(&table, plan->nodes, "allocatable", "OFFERS",
              SW_MAP_CELL(allocatable_of(row->planned, arena)));
    SW_COLUMN(&table, plan->nodes, "monthlyCostUSD", "COST/MONTH", SW_USD_CELL(row->monthly_cost));
    SW_COLUMN(&table, plan->nodes, "reason", "REASON", SW_TEXT_CELL(row->reason));
    return table;
}

static sw_named_numbers nodes_of(const struct sw_planned_workload *workload, struct sw_arena *arena)
{
    sw_named_numbers nodes = {0};

    SW_EACH (on, workload->nodes)
        *SW_PUSH(arena, nodes) =
            (struct sw_named_number){on->node->info->meta.name, (double)on->pods};
    return nodes;
}

static const char *resource_today(const struct sw_planned_workload *workload)
{
    const sw_amounts *demand = workload->pod ? &workload->pod->gpu->demand : NULL;

    return demand && demand->count > 0 ? demand->items[0].resource : NULL;
}

static struct sw_table workload_table(const struct sw_fleet_plan *plan, struct sw_arena *arena)
{
    static const char *const changes[] = {NULL, "resize", "scale-to-zero"};
    struct sw_table table = {.arena = arena};

    SW_COLUMN(&table, plan->workloads, "namespace", "NAMESPACE", SW_TEXT_CELL(row->namespace));
    SW_COLUMN(&table, plan->workloads, "kind", "KIND", SW_TEXT_CELL(row->workload.kind));
    SW_COLUMN(&table, plan->workloads, "name", "NAME", SW_TEXT_CELL(row->workload.name));
    SW_COLUMN(&table, plan->workloads, "changed", NULL,
              SW_BOOL_CELL(row->change != SW_WORKLOAD_UNCHANGED));
    SW_COLUMN(&table, plan->workloads, "change", "CHANGE", SW_TEXT_CELL(changes[row->change]));
    SW_COLUMN(&table, plan->workloads, "resourceToday", "ASKS-FOR",
              SW_TEXT_CELL(resource_today(row)));
    SW_COLUMN(&table, plan->workloads, "resource", "WILL-ASK-FOR", SW_TEXT_CELL(row->resource));
    SW_COLUMN(&table, plan->workloads, "pool", NULL,
              SW_TEXT_CELL(row->change == SW_WORKLOAD_RESIZED ? row->pool->name : NULL));
    SW_COLUMN(&table, plan->workloads, "worstSpeedPercent", "SPEED-AT-P95%",
              SW_CELL_IF(row->change == SW_WORKLOAD_RESIZED,
                         SW_NUMBER_CELL(sw_speed_percent(row->speed))));
    SW_COLUMN(&table, plan->workloads, "peakPods", NULL, SW_NUMBER_CELL(row->peak_pods));
    SW_COLUMN(&table, plan->workloads, "nodes", "NODES", SW_MAP_CELL(nodes_of(row, arena)));
    SW_COLUMN(&table, plan->workloads, "leftAlone", "NOT-RESIZED-BECAUSE-IT",
              SW_TEXT_CELL(row->left_alone));
    return table;
}

static sw_texts notes_of(const struct sw_fleet_plan *plan, struct sw_arena *arena)
{
    sw_texts texts = {0};

    SW_EACH (note, plan->notes)
        *SW_PUSH(arena, texts) = note->text;
    return texts;
}

static int most_changed_first(const void *left, const void *right)
{
    const struct sw_planned_pool *a = *(const struct sw_planned_pool *const *)left,
                                 *b = *(const struct sw_planned_pool *const *)right;
    int64_t change_a = llabs(a->gpus - a->planned_gpus),
            change_b = llabs(b->gpus - b->planned_gpus);

    if (change_a != change_b)
        return change_a > change_b ? -1 : 1;
    return (a > b) - (a < b);
}

static void write_pools(const struct sw_fleet_plan *plan, struct sw_output *out)
{
    pool_list pools = all_pools(plan, &out->arena);
    size_t nodes = 0, planned_nodes = 0, count = pools.count;

    if (count > MAX_POOLS) {
        SW_SORT(pools, most_changed_first);
        pools.count = MAX_POOLS - 1;
    }
    for (size_t i = pools.count; i < count; i++) {
        nodes += pools.items[i]->nodes;
        planned_nodes += pools.items[i]->planned_nodes;
    }

    const struct sw_table table = pool_table(pools, &out->arena);
    sw_output_gap(out);
    sw_table_write_text(&table, &out->text);
    if (count > pools.count)
        sw_output_line(out, "The other %zu pools go from %zu nodes to %zu.", count - pools.count,
                       nodes, planned_nodes);
}

static void write_actions(const struct sw_plan_summary *summary, const char *folder,
                          struct sw_output *out)
{
    size_t shown[SW_ACTION_REMOVE + 1] = {0}, number = 0;

    if (summary->actions.count == 0)
        return;
    sw_output_gap(out);
    sw_output_line(out, "First things to do:");
    SW_EACH (action, summary->actions)
        if (shown[action->kind]++ < MAX_ACTIONS_OF_A_KIND)
            sw_output_line(out, "  %zu. %s", ++number, action->text);
    if (folder)
        sw_output_line(out, "  %s/runbook.md has every step, in a safe order and with its undo.",
                       folder);
    else
        sw_output_line(out, "  Add --out DIR for the patches, and for every step in a safe order.");
}

static void write_some(struct sw_output *out, const char *title, sw_texts lines, size_t most)
{
    size_t shown = lines.count > most + 1 ? most : lines.count;

    if (lines.count == 0)
        return;
    sw_output_gap(out);
    sw_output_line(out, "%s:", title);
    for (size_t i = 0; i < shown; i++)
        sw_output_line(out, "  %s", lines.items[i]);
    if (shown < lines.count)
        sw_output_line(out, "  -o json and -o html have %zu more.", lines.count - shown);
}

void sw_plan_write_text(const struct sw_fleet_plan *plan, const struct sw_plan_summary *summary,
                        const char *folder, struct sw_output *out)
{
    const struct sw_table stages = stage_table(plan, &out->arena);

    SW_EACH (line, summary->result)
        sw_output_line(out, "%s", *line);
    SW_EACH (line, summary->caveats)
        sw_output_line(out, "%s", *line);
    if (plan->nodes.count == 0)
        return;
    sw_output_gap(out);
    sw_table_write_text(&stages, &out->text);
    write_pools(plan, out);
    write_actions(summary, folder, out);
    write_some(out, "Left alone", notes_of(plan, &out->arena), MAX_NOTES);
    write_some(out, "Left at their size", summary->not_resized, MAX_REASONS);
}

static void encode_table(struct json_object *object, const char *key, struct sw_table table)
{
    sw_table_encode(&table, sw_json_set_array(object, key));
}

static struct sw_table action_table(const struct sw_plan_summary *summary, struct sw_arena *arena)
{
    static const char *const kinds[] = {"scale-to-zero", "add-nodes", "reslice", "resize",
                                        "remove"};
    struct sw_table table = {.arena = arena};

    SW_COLUMN(&table, summary->actions, "kind", NULL, SW_TEXT_CELL(kinds[row->kind]));
    SW_COLUMN(&table, summary->actions, "pool", NULL,
              SW_TEXT_CELL(row->pool ? row->pool->name : NULL));
    SW_COLUMN(&table, summary->actions, "message", NULL, SW_TEXT_CELL(row->text));
    SW_COLUMN(&table, summary->actions, "monthlySavingsUSD", NULL,
              SW_USD_CELL(row->monthly_savings));
    SW_COLUMN(&table, summary->actions, "gpusFreed", NULL, SW_NUMBER_CELL(row->gpus_freed));
    return table;
}

void sw_plan_encode(const struct sw_fleet_plan *plan, const struct sw_plan_summary *summary,
                    struct json_object *object)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};

    sw_json_set_number(object, "billUSD", plan->bill);
    sw_json_set_number(object, "plannedBillUSD", plan->planned_bill);
    sw_json_set_int(object, "gpus", plan->gpus);
    sw_json_set_int(object, "plannedGPUs", plan->planned_gpus);
    sw_json_set_int(object, "unpricedNodes", (int64_t)plan->unpriced_nodes);
    sw_json_set_bool(object, "knowsPeaks", plan->knows_peaks);

    struct json_object *headroom = sw_json_set_object(object, "headroom");
    sw_json_set_number(headroom, "percent", plan->options.headroom);
    sw_json_set_int(headroom, "gpus", plan->headroom_gpus);
    if (!isnan(plan->bill))
        sw_json_set_number(headroom, "monthlyCostUSD", plan->headroom_cost);

    struct json_object *could_take = sw_json_set_object(object, "couldTake");
    sw_json_set_int(could_take, "pendingPods", plan->could_take.pending_pods);
    sw_json_set_int(could_take, "sessions", plan->could_take.sessions);

    sw_json_set_texts(object, "caveats", summary->caveats);
    sw_json_set_texts(object, "notes", notes_of(plan, &arena));
    encode_table(object, "stages", stage_table(plan, &arena));
    encode_table(object, "actions", action_table(summary, &arena));
    encode_table(object, "pools", pool_table(all_pools(plan, &arena), &arena));
    encode_table(object, "nodes", node_table(plan, &arena));
    encode_table(object, "workloads", workload_table(plan, &arena));
}
