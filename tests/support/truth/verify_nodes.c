/* verify_nodes.c: pinned nodes stay, and all the layouts can be had together. */
#include "tests/support/truth/review.h"

static bool names_a_pin(const struct review *review, const struct true_node *node)
{
    SW_EACH (pod, node->pods)
        if (true_pins_node((*pod)->workload) &&
            true_has_note(review, SW_NOTE_PINNED_NODE, true_pod_name(review->before, *pod, 0).text))
            return true;
    return node->forbids_removal && true_has_note(review, SW_NOTE_PINNED_NODE, node->name);
}

static void check_node(const struct review *review, const struct true_node *node)
{
    const struct sw_planned_node *planned = true_planned_node(review, node);
    bool stays = planned->action == SW_NODE_KEEP;

    expect(review, stays || !true_is_pinned(node), "%s is pinned, and is not kept", node->name);
    expect(review,
           !true_is_pinned(node) || !true_may_change(review->plan, node->pool) ||
               names_a_pin(review, node),
           "the plan does not say what pins %s", node->name);
    expect(review, stays || true_may_change(review->plan, node->pool),
           "%s changes, and is not in the one pool that may", node->name);
    expect(review,
           planned->action != SW_NODE_RESLICE || review->plan->options.stage > SW_PLAN_CONSOLIDATE,
           "%s is resliced only to consolidate", node->name);
}

static bool has_type(const struct true_fleet *fleet, const struct true_pool *pool,
                     const struct true_type *type)
{
    SW_EACH (node, fleet->nodes)
        if ((*node)->pool == pool && (*node)->type == type)
            return true;
    return false;
}

static bool is_stock_layout(const char *name, const struct true_pool *pool)
{
    static const int most[MIG_PROFILES] = {7, 4, 3, 2, 1, 1}, balanced[MIG_PROFILES] = {2, 0, 1, 1};
    const char *rest = sw_startswith(name, "all-");
    int profiles = true_layout_profiles(&pool->layout);

    for (int i = 0; rest && profiles == 1 && i < MIG_PROFILES; i++)
        if (sw_streq(rest, pool->model->profiles[i].name))
            return pool->layout.slices[i] == most[i];
    if (sw_streq(name, "all-balanced"))
        return memcmp(pool->layout.slices, balanced, sizeof balanced) == 0;
    return sw_streq(name, "all-disabled") && profiles == 0;
}

static void check_resliced(const struct review *review, const struct true_node *node)
{
    const struct true_pool *pool = node->pool;
    const struct sw_pool_layout *stated = &true_planned_node(review, node)->pool->layout;
    const char *mig_config = sw_labels_first(&pool->labels, SW_TEXTS("nvidia.com/mig.config"));
    int profiles = true_layout_profiles(&pool->layout);

    expect(review,
           true_totals_of(review->before, pool).nodes == 0 ||
               has_type(review->before, pool, node->type),
           "%s joins a pool of another instance type", node->name);
    expect(review, profiles == 0 || sw_is_set(mig_config), "no label gives %s its slices",
           node->name);
    expect(review,
           !(sw_startswith(mig_config, "all-") || (stated->is_stock && profiles > 0)) ||
               is_stock_layout(mig_config, pool),
           "NVIDIA's layout \"%s\" is not that of %s", mig_config, node->name);
    expect(review,
           pool->layout.replicas == 1 ||
               sw_labels_get(&pool->labels, "nvidia.com/device-plugin.config"),
           "no label gives %s its replicas", node->name);
    expect(review, profiles <= 1 || !review->after->has_single_strategy,
           "%s has several profiles under the single strategy", node->name);
}

static bool have_same_label(const struct true_pool *a, const struct true_pool *b, const char *key)
{
    const char *value = sw_labels_get(&a->labels, key);

    return value && sw_labels_has(&b->labels, key, value);
}

static void check_pair_of_pools(const struct review *review, const struct true_pool *a,
                                const struct true_pool *b)
{
    const char *name = sw_labels_first(&a->labels, SW_TEXTS(SW_LABEL_POOL, SW_POOL_LABELS));
    const char *other = sw_labels_first(&b->labels, SW_TEXTS(SW_LABEL_POOL, SW_POOL_LABELS));

    expect(review,
           !sw_is_set(name) || !sw_streq(name, other) || true_layouts_equal(&a->layout, &b->layout),
           "%s has two layouts", name);
    expect(review,
           !have_same_label(a, b, "nvidia.com/device-plugin.config") ||
               (a->layout.sharing == b->layout.sharing &&
                a->layout.replicas == b->layout.replicas &&
                a->layout.is_renamed == b->layout.is_renamed),
           "one config of the device plugin would have to serve %s and %s", a->name, b->name);
    expect(review,
           !have_same_label(a, b, "nvidia.com/mig.config") || a->model != b->model ||
               memcmp(a->layout.slices, b->layout.slices, sizeof a->layout.slices) == 0,
           "one MIG layout would have to serve %s and %s", a->name, b->name);
}

static void check_strategy(const struct review *review)
{
    SW_EACH (pool, review->before->pools)
        expect(review,
               !review->plan->needs_mixed_strategy || !review->before->has_single_strategy ||
                   true_layout_profiles(&(*pool)->layout) == 0,
               "the MIG strategy changes under the slices of %s", (*pool)->name);
}

static int most_pods_on_a_gpu(const struct true_fleet *fleet, const struct true_pool *pool)
{
    int most = 1;

    SW_EACH (node, fleet->nodes) {
        int gpus = (*node)->type->gpus;

        if ((*node)->pool == pool)
            most = SW_MAX(most, (true_gpu_pods(*node) + gpus - 1) / gpus);
    }
    return most;
}

static void check_pool(const struct review *review, const struct true_pool *pool)
{
    const struct true_fleet *before = review->before, *after = review->after;

    if (true_is_short(after, pool)) {
        expect(review, true_totals_of(after, pool).nodes >= true_totals_of(before, pool).nodes,
               "%s cannot hold its pods, and loses a node", pool->name);
        expect(review, true_has_note(review, SW_NOTE_SHORT_POOL, ""),
               "the plan does not say that %s cannot hold its pods", pool->name);
    } else if (before->history_steps == 0 && pool->layout.replicas > 1) {
        expect(review, most_pods_on_a_gpu(after, pool) <= most_pods_on_a_gpu(before, pool),
               "the shared GPUs of %s are packed tighter with no history", pool->name);
    }
}

void true_verify_nodes(const struct review *review)
{
    const struct true_fleet *after = review->after;

    check_strategy(review);
    SW_EACH (node, review->before->nodes)
        check_node(review, *node);
    SW_EACH (node, after->nodes)
        if ((*node)->pool != (*node)->earlier->pool)
            check_resliced(review, *node);
    SW_EACH (pool, after->pools) {
        check_pool(review, *pool);
        for (const struct true_pool **other = after->pools.items; other < pool; other++)
            check_pair_of_pools(review, *pool, *other);
    }
}
