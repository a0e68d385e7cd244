#include "tests/support/truth/review.h"

#include <math.h>

const struct sw_planned_node *true_planned_node(const struct review *review,
                                                const struct true_node *node)
{
    return sw_map_get(&review->planned_nodes, node->name);
}

bool true_has_note(const struct review *review, enum sw_plan_note_kind kind, const char *name)
{
    SW_EACH (note, review->plan->notes)
        if (note->kind == kind && strstr(note->text, name))
            return true;
    return false;
}

struct totals true_totals_of(const struct true_fleet *fleet, const struct true_pool *pool)
{
    struct totals totals = {.bill = NAN};

    SW_EACH (node, fleet->nodes) {
        double cost = true_monthly_cost(fleet, *node);

        if (pool && (*node)->pool != pool)
            continue;
        if (!isnan(cost))
            totals.bill = fmax(totals.bill, 0) + cost;
        totals.unpriced += isnan(cost) != 0;
        totals.gpus += (*node)->type->gpus;
        totals.nodes++;
    }
    return totals;
}

double true_free_percent(const struct true_fleet *fleet, const struct true_pool *pool)
{
    double least = 100;

    for (int shift = 0; shift < SHIFTS; shift++) {
        double held = 0, offered = 0;

        SW_EACH (node, fleet->nodes) {
            if ((*node)->pool == pool) {
                held += true_held_gpus(*node, shift);
                offered += true_offered_gpus(*node);
            }
        }
        least = offered > 0 ? fmin(least, 100 - 100 * held / offered) : least;
    }
    return least;
}

bool true_is_pinned(const struct true_node *node)
{
    SW_EACH (pod, node->pods)
        if (true_pins_node((*pod)->workload) && true_runs(*pod, 0))
            return true;
    return node->forbids_removal;
}

bool true_may_change(const struct sw_fleet_plan *plan, const struct true_pool *pool)
{
    return !plan->options.pool || sw_streq(plan->options.pool, pool->name);
}

bool true_stays_spread(const struct true_workload *workload)
{
    const struct true_spread now = true_spread_of(workload->earlier, true);
    const struct true_spread then = true_spread_of(workload, false);

    return !workload->namespace->is_production || true_is_batch(workload) ||
           (then.nodes >= now.nodes && then.zones >= now.zones);
}

bool true_has_overload(const struct true_fleet *fleet)
{
    SW_EACH (pool, fleet->pools)
        if ((*pool)->is_overloaded)
            return true;
    return false;
}

bool true_is_short(const struct true_fleet *after, const struct true_pool *pool)
{
    SW_EACH (workload, after->workloads)
        SW_EACH (pod, (*workload)->pods)
            if ((*workload)->pool == pool && pod->was_left_out && !(*workload)->fits_nowhere)
                return true;
    return false;
}

struct true_fleet *true_verify(const struct true_fleet *fleet, const struct sw_fleet_plan *plan,
                               struct true_faults *faults)
{
    struct true_fleet *after = true_apply(fleet, plan, faults);
    struct review review = {fleet, after, plan, faults};

    SW_EACH (node, plan->nodes)
        sw_map_set(&review.planned_nodes, &after->arena, node->info->meta.name, node);
    SW_EACH (node, fleet->nodes)
        if (!true_planned_node(&review, *node))
            return after;

    true_verify_bill(&review);
    true_verify_nodes(&review);
    true_verify_workloads(&review);
    true_verify_changes_pay(&review);
    return after;
}
