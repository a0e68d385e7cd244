/* verify_bill.c: the money and the counts add up, and each pool keeps its headroom. */
#include "tests/support/truth/review.h"

#include <math.h>

static double or_zero(double money)
{
    return isnan(money) ? 0 : money;
}

static bool is_same_money(double a, double b)
{
    return fabs(or_zero(a) - or_zero(b)) < CENT;
}

static void check_bill(const struct review *review)
{
    const struct sw_fleet_plan *plan = review->plan;
    const struct totals now = true_totals_of(review->before, NULL),
                        then = true_totals_of(review->after, NULL);
    double savings = 0;
    int64_t freed = 0;

    expect(review, is_same_money(plan->bill, now.bill) && !isnan(plan->bill) == !isnan(now.bill),
           "the bill is %.2f, not %.2f", now.bill, plan->bill);
    expect(review, is_same_money(plan->planned_bill, then.bill),
           "the planned bill is %.2f, not %.2f", then.bill, plan->planned_bill);
    expect(review,
           plan->gpus == now.gpus && plan->planned_gpus == then.gpus &&
               plan->unpriced_nodes == now.unpriced,
           "the GPUs, or the nodes without a price, are miscounted");
    for (enum sw_plan_stage stage = 0; stage <= plan->options.stage; stage++) {
        savings += or_zero(plan->stages[stage].monthly_savings);
        freed += plan->stages[stage].gpus_freed;
        expect(review,
               or_zero(plan->stages[stage].monthly_savings) > -CENT ||
                   true_has_overload(review->before),
               "stage %d costs money", stage);
    }
    expect(review,
           is_same_money(savings, or_zero(now.bill) - or_zero(then.bill)) &&
               freed == now.gpus - then.gpus,
           "the stages' savings do not add up");
}

static void check_pool_counts(const struct review *review, const struct sw_planned_pool *pool)
{
    size_t nodes = 0, planned_nodes = 0;

    SW_EACH (node, review->plan->nodes) {
        nodes += node->pool_today == pool;
        planned_nodes += node->pool == pool && node->action != SW_NODE_REMOVE;
    }
    expect(review, pool->nodes == nodes && pool->planned_nodes == planned_nodes,
           "the nodes of %s are miscounted", pool->name);
}

/* A pool that grows need have none, since no pool grows for headroom's sake. */
static bool has_headroom(const struct true_fleet *after, const struct true_pool *pool,
                         double headroom)
{
    const struct true_fleet *before = after->earlier;

    return pool->is_overfull ||
           true_totals_of(after, pool).nodes > true_totals_of(before, pool).nodes ||
           true_free_percent(after, pool) + TINY >= fmin(headroom, true_free_percent(before, pool));
}

static void check_headroom(const struct review *review)
{
    const struct sw_fleet_plan *plan = review->plan;
    double least = 0, most = 0;
    size_t nodes = 0;

    SW_EACH (pool, review->after->pools)
        expect(review, has_headroom(review->after, *pool, plan->options.headroom),
               "%s is left with %.1f %% of headroom", (*pool)->name,
               true_free_percent(review->after, *pool));
    SW_EACH (pool, plan->pools) {
        double cheapest = INFINITY, dearest = 0;

        SW_EACH (node, review->after->nodes) {
            if (true_planned_node(review, *node)->pool == pool) {
                cheapest = fmin(cheapest, or_zero(true_monthly_cost(review->after, *node)));
                dearest = fmax(dearest, or_zero(true_monthly_cost(review->after, *node)));
            }
        }
        least += fmin(cheapest, dearest) * (double)pool->headroom_nodes;
        most += dearest * (double)pool->headroom_nodes;
        nodes += pool->headroom_nodes;
        expect(review, pool->headroom_nodes == 0 || pool->planned_nodes <= pool->nodes,
               "%s grows for headroom's sake", pool->name);
    }
    /* In later stages it also costs the moves that it rules out, which trial.c checks. */
    expect(review,
           (plan->options.stage > SW_PLAN_CONSOLIDATE && plan->options.headroom > 0) ||
               (or_zero(plan->headroom_cost) > least - CENT &&
                or_zero(plan->headroom_cost) < most + CENT),
           "the headroom's cost of %.2f is not that of its %zu nodes", plan->headroom_cost, nodes);
    expect(review, plan->options.headroom > 0 || nodes == 0, "nodes stay for a headroom of 0");
}

void true_verify_bill(const struct review *review)
{
    check_bill(review);
    check_headroom(review);
    SW_EACH (pool, review->plan->pools)
        check_pool_counts(review, pool);
}
