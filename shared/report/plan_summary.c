#include "shared/report/plan_summary.h"

#include <inttypes.h>

#include "shared/engine/advice/sizing.h"
#include "shared/report/plan_obstacles.h"
#include "shared/report/table.h"

#define ADD(arena, list, ...) (*SW_PUSH(arena, list) = sw_arena_printf(arena, __VA_ARGS__))

struct reason {
    const char *text;
    sw_texts workloads;
};

static const char *dollars(double amount, struct sw_arena *arena)
{
    return sw_cell_text(SW_USD_CELL(amount), arena);
}

static const char *counted(int64_t count, const char *noun, struct sw_arena *arena)
{
    return sw_arena_printf(arena, "%" PRId64 " %s%s", count, noun, sw_plural((size_t)count));
}

static const char *examples(const sw_texts *names, struct sw_arena *arena)
{
    if (names->count == 1)
        return names->items[0];
    if (names->count == 2)
        return sw_arena_printf(arena, "%s and %s", names->items[0], names->items[1]);
    return sw_arena_printf(arena, "%s and %zu more", names->items[0], names->count - 1);
}

const char *sw_pool_layout_text(const struct sw_planned_pool *pool, struct sw_arena *arena)
{
    const struct sw_node_info *node = pool->example;
    SW_AUTO_BUF struct sw_buf text = {0};

    SW_EACH (resource, node->resources) {
        if (!sw_is_set(resource->mig_profile))
            continue;
        sw_buf_separate(&text, " ");
        if (node->hardware.gpus > 0 && resource->devices >= node->hardware.gpus)
            sw_buf_printf(&text, "%" PRId64 "x", resource->devices / node->hardware.gpus);
        sw_buf_add(&text, resource->mig_profile);
    }
    if (pool->layout.replicas > 1) {
        sw_buf_separate(&text, " ");
        sw_buf_printf(&text, "%s x%" PRId64,
                      pool->layout.sharing == SW_SHARING_MPS ? "mps" : "time-slicing",
                      pool->layout.replicas);
    }
    return sw_arena_printf(arena, "%s%s", text.length > 0 ? text.data : "whole",
                           sw_node_is_dra(node) ? " (DRA)" : "");
}

static void describe_could_take(const struct sw_fleet_plan *plan, sw_texts *lines,
                                struct sw_arena *arena)
{
    const struct sw_planned_workload *sessions = plan->could_take.of_sessions;
    SW_AUTO_BUF struct sw_buf line = {0};

    if (plan->could_take.pending_pods > 0)
        sw_buf_add(&line, counted(plan->could_take.pending_pods, "waiting pod", arena));
    if (sessions && plan->could_take.sessions > 0) {
        sw_buf_separate(&line, ", or ");
        sw_buf_printf(&line, "%s like %s/%s",
                      counted(plan->could_take.sessions, "more notebook session", arena),
                      sessions->namespace, sessions->workload.name);
    }
    if (line.length > 0)
        ADD(arena, *lines, "The freed GPUs could take %s.", line.data);
}

static void describe_result(const struct sw_fleet_plan *plan, sw_texts *lines,
                            struct sw_arena *arena)
{
    int64_t removed = 0, resliced = 0, changed = 0, freed = plan->gpus - plan->planned_gpus;
    double saving = plan->bill - plan->planned_bill;

    SW_EACH (node, plan->nodes) {
        removed += node->action == SW_NODE_REMOVE;
        resliced += node->action == SW_NODE_RESLICE;
    }
    SW_EACH (workload, plan->workloads)
        changed += workload->change != SW_WORKLOAD_UNCHANGED;

    const char *nodes = counted((int64_t)plan->nodes.count, "GPU node", arena);
    if (plan->nodes.count == 0) {
        ADD(arena, *lines, "The cluster has no GPU nodes, so there is nothing to plan.");
        return;
    }
    if (saving > 0)
        ADD(arena, *lines, "The bill is %s a month, and would be %s. That saves %s (%.0f%%).",
            dollars(plan->bill, arena), dollars(plan->planned_bill, arena), dollars(saving, arena),
            100 * saving / plan->bill);
    else if (saving < 0)
        ADD(arena, *lines,
            "The bill is %s a month, and would rise to %s, so that no rule is broken.",
            dollars(plan->bill, arena), dollars(plan->planned_bill, arena));
    else if (!isnan(plan->bill) && removed > 0 && plan->unpriced_nodes > 0)
        ADD(arena, *lines,
            "The bill is at least %s a month. The saving is unknown, since the nodes that go have "
            "no price.",
            dollars(plan->bill, arena));
    else if (!isnan(plan->bill))
        ADD(arena, *lines, "The bill is %s a month, and stays so.", dollars(plan->bill, arena));
    if (removed + resliced + changed == 0) {
        ADD(arena, *lines, "There is nothing to change: the plan keeps %s with %s.", nodes,
            counted(plan->gpus, "GPU", arena));
        return;
    }
    ADD(arena, *lines,
        "The plan frees %" PRId64 " of %s. It empties %" PRId64 " of %s, reslices %" PRId64
        ", and changes %s.",
        freed, counted(plan->gpus, "GPU", arena), removed, nodes, resliced,
        counted(changed, "workload", arena));
    if (plan->unpriced_nodes > 0)
        describe_could_take(plan, lines, arena);
}

static void describe_caveats(const struct sw_fleet_plan *plan, sw_texts *lines,
                             struct sw_arena *arena)
{
    const char *gpus = counted(plan->headroom_gpus, "GPU", arena);

    if (plan->options.headroom > 0 && plan->headroom_cost > 0)
        ADD(arena, *lines, "Headroom of %g%% keeps %s, and costs %s a month.",
            plan->options.headroom, gpus, dollars(plan->headroom_cost, arena));
    else if (plan->options.headroom > 0 && plan->headroom_gpus > 0)
        ADD(arena, *lines, "Headroom of %g%% keeps %s that could go.", plan->options.headroom,
            gpus);
    else if (plan->options.headroom > 0)
        ADD(arena, *lines, "Headroom of %g%% keeps no extra node.", plan->options.headroom);
    if (plan->unpriced_nodes > 0 && !isnan(plan->bill))
        ADD(arena, *lines, "The bill leaves out %s with no price.",
            counted((int64_t)plan->unpriced_nodes, "node", arena));
    if (plan->options.pool)
        ADD(arena, *lines, "Only pool %s may change.", plan->options.pool);
    if (!plan->knows_peaks)
        ADD(arena, *lines,
            "There is no history, so peaks are unknown: the plan makes room only for today's "
            "pods.");
    if (!plan->has_day_of_history && plan->options.stage > SW_PLAN_CONSOLIDATE)
        ADD(arena, *lines, "Resizing needs a day of history, so every workload stays as it is.");
}

static const char *action_text(const struct sw_plan_action *action, struct sw_arena *arena)
{
    int64_t count = (int64_t)action->names.count;
    const char *names = examples(&action->names, arena);

    if (action->kind == SW_ACTION_SCALE_TO_ZERO)
        return sw_arena_printf(arena, "Scale %s to zero (%s).",
                               counted(count, "idle workload", arena), names);
    if (action->kind == SW_ACTION_RESLICE)
        return sw_arena_printf(arena, "Reslice %s for pool %s (%s).", counted(count, "node", arena),
                               action->pool->name, names);
    if (action->kind == SW_ACTION_RESIZE)
        return sw_arena_printf(
            arena, "Move %s to pool %s (%s)%s.", counted(count, "workload", arena),
            action->pool->name, names,
            isnan(action->speed) ? ""
                                 : sw_arena_printf(arena, ", at %.0f%% speed or better at p95 load",
                                                   sw_speed_percent(action->speed)));
    return sw_arena_printf(
        arena, "Remove %s from pool %s (%s), which %s.", counted(count, "node", arena),
        action->pool->name, names,
        isnan(action->monthly_savings)
            ? sw_arena_printf(arena, "frees %s", counted(action->gpus_freed, "GPU", arena))
            : sw_arena_printf(arena, "saves %s a month", dollars(action->monthly_savings, arena)));
}

static int compare_actions(const void *left, const void *right)
{
    const struct sw_plan_action *a = left, *b = right;
    const double keys[][2] = {
        {b->kind, a->kind},
        {fmax(a->monthly_savings, 0), fmax(b->monthly_savings, 0)},
        {(double)a->gpus_freed, (double)b->gpus_freed},
        {(double)a->names.count, (double)b->names.count},
    };

    for (size_t i = 0; i < SW_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] > keys[i][1] ? -1 : 1;
    return (a->pool > b->pool) - (a->pool < b->pool);
}

/* `table` has an action for each kind and each pool. */
static struct sw_plan_action *action_for(struct sw_plan_action *table,
                                         const struct sw_fleet_plan *plan,
                                         enum sw_plan_action_kind kind,
                                         const struct sw_planned_pool *pool)
{
    struct sw_plan_action *action =
        &table[kind * plan->pools.count + (pool ? (size_t)(pool - plan->pools.items) : 0)];

    if (action->names.count == 0)
        *action = (struct sw_plan_action){kind, pool, .monthly_savings = NAN, .speed = NAN};
    return action;
}

static const char *name_of(const struct sw_planned_workload *workload, struct sw_arena *arena)
{
    return sw_arena_printf(arena, "%s/%s", workload->namespace, workload->workload.name);
}

static void find_actions(const struct sw_fleet_plan *plan, const struct sw_waves *waves,
                         struct sw_plan_summary *summary, struct sw_arena *arena)
{
    size_t size = (SW_ACTION_REMOVE + 1) * plan->pools.count + 1;
    struct sw_plan_action *table = SW_NEW(arena, struct sw_plan_action, size);

    SW_EACH (node, plan->nodes) {
        if (node->action == SW_NODE_KEEP)
            continue;

        bool goes = node->action == SW_NODE_REMOVE;
        struct sw_plan_action *action =
            action_for(table, plan, goes ? SW_ACTION_REMOVE : SW_ACTION_RESLICE, node->pool);
        *SW_PUSH(arena, action->names) = node->info->meta.name;
        action->gpus_freed += goes ? node->info->hardware.gpus : 0;
        if (goes && !isnan(node->monthly_cost))
            action->monthly_savings = fmax(action->monthly_savings, 0) + node->monthly_cost;
    }
    SW_EACH (workload, plan->workloads) {
        if (workload->change == SW_WORKLOAD_UNCHANGED)
            continue;

        bool is_resized = workload->change == SW_WORKLOAD_RESIZED;
        struct sw_plan_action *action =
            is_resized ? action_for(table, plan, SW_ACTION_RESIZE, workload->pool)
                       : action_for(table, plan, SW_ACTION_SCALE_TO_ZERO, NULL);
        *SW_PUSH(arena, action->names) = name_of(workload, arena);
        if (is_resized)
            action->speed = fmin(action->speed, workload->speed);
    }
    for (size_t i = 0; i < size; i++) {
        if (table[i].names.count == 0)
            continue;
        table[i].text = action_text(&table[i], arena);
        *SW_PUSH(arena, summary->actions) = table[i];
    }

    sw_texts to_stop = {0};
    SW_EACH (wave, waves->all)
        SW_EACH (workload, wave->to_stop)
            *SW_PUSH(arena, to_stop) = name_of(*workload, arena);
    if (waves->added_nodes > 0)
        *SW_PUSH(arena, summary->actions) = (struct sw_plan_action){
            SW_ACTION_ADD_NODES, .monthly_savings = NAN, .speed = NAN,
            .text = sw_arena_printf(arena,
                                    "Add %s temporarily, because the fleet is too full to change "
                                    "as it is. Or stop %s briefly%s.",
                                    counted((int64_t)waves->added_nodes, "node", arena),
                                    counted((int64_t)to_stop.count, "workload", arena),
                                    to_stop.count > 0
                                        ? sw_arena_printf(arena, " (%s)", examples(&to_stop, arena))
                                        : "")};
    SW_SORT(summary->actions, compare_actions);
}

static int commonest_first(const void *left, const void *right)
{
    const struct reason *a = *(struct reason *const *)left, *b = *(struct reason *const *)right;

    if (a->workloads.count != b->workloads.count)
        return a->workloads.count > b->workloads.count ? -1 : 1;
    return strcmp(a->text, b->text);
}

static void describe_not_resized(const struct sw_fleet_plan *plan, sw_texts *lines,
                                 struct sw_arena *arena)
{
    SW_LIST(struct reason *) reasons = {0};
    struct sw_map by_text = {0};

    SW_EACH (workload, plan->workloads) {
        if (!workload->left_alone || workload->change != SW_WORKLOAD_UNCHANGED)
            continue;

        struct reason *reason = sw_map_get(&by_text, workload->left_alone);
        if (!reason) {
            reason = *SW_PUSH(arena, reasons) = SW_NEW(arena, struct reason, 1);
            reason->text = workload->left_alone;
            sw_map_set(&by_text, arena, reason->text, reason);
        }
        *SW_PUSH(arena, reason->workloads) = name_of(workload, arena);
    }
    SW_SORT(reasons, commonest_first);
    SW_EACH (reason, reasons)
        ADD(arena, *lines, "%s: %s %s.", examples(&(*reason)->workloads, arena),
            (*reason)->workloads.count == 1 ? "it" : "each", (*reason)->text);
}

struct sw_plan_summary sw_plan_summary_of(const struct sw_fleet_plan *plan,
                                          const struct sw_waves *waves, struct sw_arena *arena)
{
    struct sw_plan_summary summary = {0};

    describe_result(plan, &summary.result, arena);
    summary.caveats = sw_plan_obstacles(plan, waves, arena);
    if (plan->nodes.count > 0)
        describe_caveats(plan, &summary.caveats, arena);
    find_actions(plan, waves, &summary, arena);
    if (plan->options.stage > SW_PLAN_CONSOLIDATE && plan->has_day_of_history)
        describe_not_resized(plan, &summary.not_resized, arena);
    return summary;
}
