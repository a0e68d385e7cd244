#include "shared/model/disruption_budgets.h"

#include "shared/base/map.h"

/* A budget, with the given pods that it selects. */
struct match {
    struct sw_blocking_budget found;
    bool overlaps;
};
typedef SW_LIST(struct match) match_list;

static struct sw_map budgets_by_namespace(const struct sw_cluster_state *cluster,
                                          const sw_pod_list *pods, struct sw_arena *arena)
{
    const struct sw_disruption_budget *budget;
    struct sw_map namespaces = {0};

    SW_EACH (pod, *pods)
        if (!sw_map_get(&namespaces, (*pod)->meta.namespace))
            sw_map_set(&namespaces, arena, (*pod)->meta.namespace, SW_NEW(arena, match_list, 1));
    SW_COW_EACH (budget, cluster->objects[SW_KIND_DISRUPTION_BUDGET]) {
        match_list *matches = sw_map_get(&namespaces, budget->meta.namespace);

        if (matches && budget->has_selector)
            SW_PUSH(arena, *matches)->found.budget = budget;
    }
    return namespaces;
}

typedef SW_LIST(struct match *) match_pointers;

/* A budget goes into `selecting` when it gets its first pod. */
static void add_pod(const struct sw_pod *pod, const match_list *matches, match_pointers *selecting,
                    struct sw_arena *arena)
{
    const sw_labels *labels = sw_pod_labels(pod);
    struct match *previous = NULL;

    if (!labels || !sw_pod_is_placed(pod))
        return;
    SW_EACH (match, *matches) {
        if (!sw_label_selector_matches(&match->found.budget->selector, labels))
            continue;
        if (match->found.pods.count == 0)
            *SW_PUSH(arena, *selecting) = match;
        *SW_PUSH(arena, match->found.pods) = pod;
        if (previous)
            previous->overlaps = match->overlaps = true;
        previous = match;
    }
}

static int64_t pods_of(struct sw_pod_amount amount, int64_t expected)
{
    return amount.is_percent ? (amount.value * expected + 99) / 100 : amount.value;
}

/* This goes by the spec, since the status is empty until the controller has seen the budget. */
static bool blocks_always(const struct sw_blocking_budget *found)
{
    const struct sw_disruption_budget *budget = found->budget;
    int64_t expected = SW_MAX(budget->expected_pods, (int64_t)found->pods.count);
    int64_t limit = pods_of(budget->limit, expected);

    return budget->limits_unavailable ? limit == 0 : limit >= expected;
}

static int by_key(const void *left, const void *right)
{
    const struct sw_blocking_budget *a = left, *b = right;

    return strcmp(a->budget->meta.key, b->budget->meta.key);
}

sw_blocking_budgets sw_budgets_blocking(const struct sw_cluster_state *cluster,
                                        const sw_pod_list *pods, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_map namespaces = budgets_by_namespace(cluster, pods, &scratch);
    match_pointers selecting = {0};
    sw_blocking_budgets blocking = {0};

    SW_EACH (pod, *pods)
        add_pod(*pod, sw_map_get(&namespaces, (*pod)->meta.namespace), &selecting, &scratch);
    SW_EACH (match, selecting) {
        struct sw_blocking_budget found = (*match)->found;

        if (blocks_always(&found))
            found.cause = SW_BLOCKS_ALWAYS;
        else if ((*match)->overlaps)
            found.cause = SW_BLOCKS_OVERLAP;
        else if (found.budget->expected_pods > 0 && found.budget->disruptions_allowed == 0)
            found.cause = SW_BLOCKS_FOR_NOW;
        else
            continue;
        SW_MOVE(arena, found.pods);
        *SW_PUSH(arena, blocking) = found;
    }
    SW_SORT(blocking, by_key);
    return blocking;
}
