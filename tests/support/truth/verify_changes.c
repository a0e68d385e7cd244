/* verify_changes.c: a plan makes only changes that pay, and removes the emptiest nodes. */
#include "tests/support/truth/review.h"

/* Would the workload, as it is today, fit the room that the plan leaves in its own pool? */
static bool could_stay(const struct review *review, const struct true_workload *changed)
{
    struct true_fleet *after = review->after;
    struct true_workload workload = *changed->earlier;
    const true_nodes nodes = true_nodes_of(after, workload.pool);
    bool fits = true;

    workload.earlier = changed->earlier;
    SW_MOVE(&after->arena, workload.pods);
    SW_EACH (pod, workload.pods) {
        pod->workload = &workload;
        pod->node = NULL;
        fits = fits && true_place_tightly(after, pod, nodes, NULL);
    }
    fits = fits && true_stays_spread(&workload) &&
           true_free_percent(after, workload.pool) >= review->plan->options.headroom + TINY;
    SW_EACH (pod, workload.pods)
        if (pod->node)
            true_unplace(pod);
    return fits;
}

/* Returns whether the node's pods would fit the others. It leaves all of them where they are. */
static bool could_go(struct true_fleet *after, size_t index, double headroom)
{
    struct true_node *node = after->nodes.items[index];
    const true_nodes same_pool = true_nodes_of(after, node->pool);
    __typeof__(node->pods) pods = node->pods;
    const struct true_pool *pool = node->pool;
    bool fits = true;

    SW_MOVE(&after->arena, pods);
    SW_EACH (pod, pods) {
        true_unplace(*pod);
        fits = fits && true_place_tightly(after, *pod,
                                          (*pod)->workload->pool ? same_pool : after->nodes, node);
    }
    node->pool = &(struct true_pool){0};
    fits = fits && true_free_percent(after, pool) + TINY >= headroom;
    node->pool = pool;
    SW_EACH (pod, pods)
        fits = fits && true_stays_spread((*pod)->workload);
    SW_EACH (pod, pods) {
        if ((*pod)->node)
            true_unplace(*pod);
        true_place(after, *pod, node);
    }
    return fits;
}

static bool is_free_to_go(const struct true_fleet *after, const struct sw_fleet_plan *plan,
                          const struct true_node *node)
{
    return !true_is_pinned(node) && !true_is_short(after, node->pool) &&
           true_may_change(plan, node->earlier->pool);
}

int true_spare_nodes(struct true_fleet *after, const struct sw_fleet_plan *plan)
{
    int spare = 0;

    for (size_t i = 0; i < after->nodes.count; i++) {
        const struct true_node *node = after->nodes.items[i];

        spare += is_free_to_go(after, plan, node) && node->pool->layout.replicas == 1 &&
                 could_go(after, i, plan->options.headroom);
    }
    return spare;
}

static bool pays(const struct sw_stage_result *stage)
{
    return stage->monthly_savings >= CENT || stage->gpus_freed > 0;
}

static void check_changes_pay(const struct review *review)
{
    const struct sw_fleet_plan *plan = review->plan;
    bool later_stages_pay = true_has_overload(review->before);

    for (enum sw_plan_stage stage = SW_PLAN_RIGHTSIZE; stage <= plan->options.stage; stage++)
        later_stages_pay |= pays(&plan->stages[stage]);
    for (size_t i = 0; i < review->after->nodes.count; i++) {
        const struct true_node *node = review->after->nodes.items[i];

        if (node->pool != node->earlier->pool)
            expect(review, later_stages_pay && node->pods.count > 0, "%s is resliced for nothing",
                   node->name);
        else if (node->pods.count == 0 && is_free_to_go(review->after, plan, node))
            expect(review, !could_go(review->after, i, plan->options.headroom),
                   "%s stays, though nothing needs it", node->name);
    }
    SW_EACH (entry, review->after->workloads) {
        const struct true_workload *workload = *entry;

        /* On a shared GPU, a plan may not know that there is room. */
        if (workload->was_resized || workload->pods.count == 0)
            expect(review,
                   later_stages_pay &&
                       (workload->earlier->device.replicas > 1 || !could_stay(review, workload)),
                   "%s is changed for nothing", workload->name);
    }
}

/* Does it lose a node, or take in a pod from elsewhere? Where loads are not known, the room that
 * there is for its own peak may not show either. */
static bool must_make_room(const struct review *review, const struct true_pool *pool)
{
    SW_EACH (node, review->before->nodes)
        if ((*node)->pool == pool && true_planned_node(review, *node)->action != SW_NODE_KEEP)
            return true;
    SW_EACH (node, review->after->nodes) {
        SW_EACH (pod, (*node)->pods) {
            const struct true_pod *earlier =
                &(*pod)->workload->earlier->pods.items[(*pod)->ordinal];

            if ((*node)->pool != pool)
                continue;
            if (!earlier->node || earlier->node->pool != pool ||
                (!true_runs(earlier, 0) && true_hides_own_use(review->before, pool)))
                return true;
        }
    }
    return pool->is_overloaded;
}

static void check_moves_pay(const struct review *review, const struct true_pool *pool)
{
    if (must_make_room(review, pool))
        return;
    SW_EACH (workload, review->after->workloads) {
        SW_EACH (pod, (*workload)->pods) {
            const struct true_pod *earlier = &(*workload)->earlier->pods.items[pod->ordinal];

            if (true_runs(earlier, 0) && earlier->node->pool == pool && !(*workload)->was_resized)
                expect(review, !pod->has_moved, "a pod of %s leaves %s for nothing",
                       (*workload)->name, earlier->node->name);
        }
    }
}

/* What the node holds now, or -1 if it is worth keeping for a session, or because batch work runs
 * there. */
static double running_gpus(const struct true_node *node, int *pods)
{
    double gpus = 0;

    *pods = 0;
    SW_EACH (pod, node->pods) {
        const struct true_workload *workload = (*pod)->workload;

        if (true_is_batch(workload) || (workload->kind == TRUE_SESSIONS && true_runs(*pod, 0)))
            return -1;
        if (!true_runs(*pod, 0))
            continue;
        gpus += workload->gpus > 0 ? workload->gpus * true_device_compute(workload->device) : 0;
        ++*pods;
    }
    return gpus;
}

static void check_emptiest_goes(const struct review *review, const struct true_node *removed)
{
    int pods, other_pods;
    double gpus = running_gpus(removed, &pods);

    SW_EACH (entry, review->before->nodes) {
        const struct true_node *other = *entry;

        if (other->pool != removed->pool || other->type != removed->type ||
            !sw_streq(other->zone, removed->zone) || true_is_pinned(other) ||
            true_planned_node(review, other)->action != SW_NODE_KEEP)
            continue;

        double other_gpus = running_gpus(other, &other_pods);
        expect(review, other_gpus < 0 || other_gpus + TINY >= gpus || other_pods >= pods,
               "%s goes, and the emptier %s stays", removed->name, other->name);
    }
}

void true_verify_changes_pay(const struct review *review)
{
    check_changes_pay(review);
    SW_EACH (pool, review->after->pools)
        check_moves_pay(review, *pool);
    SW_EACH (node, review->before->nodes)
        if (review->plan->options.stage == SW_PLAN_CONSOLIDATE &&
            true_planned_node(review, *node)->action == SW_NODE_REMOVE)
            check_emptiest_goes(review, *node);
}
