/* score.c: turns the nodes' costs into the scheduler's scores, which run from 0 to 10.
 *
 * At the shipped weight, one of our points is worth 100 of the default plugins'. Those give up to
 * 100 for an emptier node and up to 200 for spreading a Deployment's pods, so our best node leads
 * by three points. A pod's own preferences are worth 200 and should win, so for a pod that has some
 * it leads by one. A pod's own spreading can be worth any amount, however small, so for such a pod
 * it does not lead at all. A risk to the pod outweighs all of these. */
#include "shared/engine/placement/score.h"

#include "shared/engine/placement/spread.h"
#include "shared/model/selection.h"

enum {
    SCORE_WITH_PREFERENCES = 9,
    SCORE_RUNNER_UP = 7,
    SCORE_GPU_NODE = 6, /* for a pod that needs no GPU */
    SCORE_RISKY = 4,    /* and down to 0 as the risk grows */
};

#define NOTABLE_RISK 1000.0
#define RISK_PER_POINT 40000.0
#define MARGIN 25.0 /* by which spreading and removal put a node behind another */

struct node_score {
    struct sw_scored_node *node;               /* NULL if the node could not be assessed */
    const struct sw_node_placement *unchanged; /* NULL unless the node is as the placement has it */
    double risk, preference, cost;
    double above_removal; /* the part of the cost that counts for more than emptying a node */
    double concentration;
    bool can_go;
};

/* Sets each node's `info` and `name`, and starts a score for it. A large request's time would go to
 * cache misses, so this reads only the placement's array for the nodes that have not changed. */
static struct node_score *find_nodes(const struct sw_score_context *context,
                                     struct sw_scored_node *nodes, size_t count,
                                     struct sw_arena *arena)
{
    const struct sw_placement *placement = context->placement;
    const bool *has_changed =
        placement ? sw_placement_changes(placement, context->cluster, context->assumed, arena)
                  : NULL;
    struct node_score *scores = SW_NEW(arena, struct node_score, count);

    for (size_t i = 0; i < count; i++) {
        const struct sw_node_info *info = nodes[i].info;
        const char *name = info ? info->meta.name : nodes[i].name;
        const struct sw_node_placement *known =
            placement ? sw_find_node_placement(placement, name) : NULL;

        if (known && !has_changed[known - placement->nodes] && (!info || info == known->info)) {
            scores[i].unchanged = known;
            info = known->info;
        }
        nodes[i] = (struct sw_scored_node){
            .info = info ? info : sw_cluster_node(context->cluster, name), .name = name};
        scores[i].node = &nodes[i];
    }
    return scores;
}

static bool prefers_single_nodes(const struct sw_pod *pod, const struct sw_node_placement *node)
{
    return pod->has_preferences && pod->gpu &&
           sw_pod_prefers_by_per_node_label(pod, node->load.capacity.node);
}

static void add_up(struct node_score *node_score, const struct sw_assessment *assessment)
{
    double cost = 0;

    for (enum sw_cost_term term = 0; term < SW_COST_COUNT; term++) {
        cost += assessment->terms[term];
        if (term <= SW_LAST_RISK)
            node_score->risk = cost;
        if (term <= SW_LAST_ABOVE_REMOVAL)
            node_score->above_removal = cost;
    }
    node_score->cost = cost;
    node_score->preference = assessment->terms[SW_COST_PREFERENCE];
    node_score->can_go = assessment->can_go;
}

static void assess_all(const struct sw_score_context *context, struct node_score *scores,
                       size_t count, struct sw_arena *arena)
{
    const size_t numbers = context->placement ? context->placement->usage->nodes.count : 0;
    struct sw_alike_assessment **alike = SW_NEW(arena, struct sw_alike_assessment *, numbers);

    for (size_t i = 0; i < count; i++) {
        const struct sw_node_placement *unchanged = scores[i].unchanged;
        const struct sw_assessment *assessment = NULL;
        struct sw_assessment own;

        if (unchanged && !prefers_single_nodes(context->pod, unchanged))
            assessment = sw_assess_unchanged(context, unchanged, &alike[unchanged->alike], arena);
        else if (sw_assess(context, scores[i].node->info, &own))
            assessment = &own;
        if (assessment)
            add_up(&scores[i], assessment);
        else
            scores[i].node = NULL;
    }
}

/* The name settles a tie, so that we can tell which node the scheduler will pick. */
static bool is_ahead(const struct node_score *a, const struct node_score *b)
{
    return a->cost != b->cost ? a->cost < b->cost : strcmp(a->node->name, b->node->name) < 0;
}

static const char *zone_of(const struct node_score *node_score)
{
    return node_score->unchanged ? node_score->unchanged->zone
                                 : sw_node_zone(node_score->node->info);
}

/* The node that spreads the pod's service best, among those that are no worse for the pod itself
 * than `cheapest` is. */
static const struct node_score *best_for_spread(const struct node_score *cheapest,
                                                const struct node_score *scores, size_t count)
{
    const struct node_score *best = cheapest;

    for (size_t i = 0; i < count; i++) {
        if (!scores[i].node || scores[i].risk >= cheapest->risk + NOTABLE_RISK ||
            scores[i].preference > cheapest->preference)
            continue;
        if (scores[i].concentration < best->concentration ||
            (scores[i].concentration == best->concentration && is_ahead(&scores[i], best)))
            best = &scores[i];
    }
    return best;
}

/* The nodes that would concentrate the pod's service more fall just behind the best for its spread.
 */
static void keep_service_spread(const struct sw_score_context *context, struct node_score *scores,
                                size_t count)
{
    SW_CLEANUP(sw_spread_done)
    struct sw_spread spread = sw_spread_of(context->cluster, context->assumed, context->pod);
    const struct node_score *cheapest = NULL;

    if (spread.need == SW_SPREAD_NONE)
        return;
    for (size_t i = 0; i < count; i++) {
        if (!scores[i].node)
            continue;
        sw_spread_add_offered(&spread, zone_of(&scores[i]));
        if (!cheapest || is_ahead(&scores[i], cheapest))
            cheapest = &scores[i];
    }
    if (!cheapest)
        return;
    for (size_t i = 0; i < count; i++)
        if (scores[i].node)
            scores[i].concentration =
                sw_concentration(&spread, scores[i].node->name, zone_of(&scores[i]));

    const struct node_score *best = best_for_spread(cheapest, scores, count);
    double cost = best->cost - cheapest->cost + MARGIN;

    for (size_t i = 0; i < count; i++) {
        if (scores[i].node && scores[i].concentration > best->concentration) {
            scores[i].node->spread_cost = cost;
            scores[i].cost += cost;
        }
    }
}

/* The nodes that can go fall just behind the best node that stays, if that is no worse in the terms
 * that count for more, or for spreading. No fixed cost could do that: it would have to be above any
 * fragmentation, and below the least overload. */
static void spare_nodes_that_can_go(struct node_score *scores, size_t count)
{
    const struct node_score *going = NULL, *staying = NULL;
    double safest = INFINITY;

    for (size_t i = 0; i < count; i++) {
        if (!scores[i].node || !scores[i].can_go)
            continue;
        safest = fmin(safest, scores[i].above_removal);
        if (!going || is_ahead(&scores[i], going))
            going = &scores[i];
    }
    if (!going)
        return;
    for (size_t i = 0; i < count; i++)
        if (scores[i].node && !scores[i].can_go && scores[i].above_removal <= safest + 1 &&
            scores[i].node->spread_cost <= going->node->spread_cost &&
            (!staying || is_ahead(&scores[i], staying)))
            staying = &scores[i];
    if (!staying)
        return;

    double cost = fmax(0, staying->cost - going->cost) + MARGIN;
    for (size_t i = 0; i < count; i++) {
        struct sw_scored_node *node = scores[i].node;

        if (node && scores[i].can_go) {
            node->removal_cost = cost;
            scores[i].cost += cost;
        } else if (node && node->spread_cost > going->node->spread_cost) {
            node->spread_cost += cost; /* so that it stays behind them */
            scores[i].cost += cost;
        }
    }
}

struct top_nodes {
    const struct node_score *ranked[SW_SCORED_NODES];
    size_t count;
};

static void insert_by_rank(struct top_nodes *top_nodes, const struct node_score *node_score)
{
    size_t at = top_nodes->count;

    if (at < SW_COUNT(top_nodes->ranked))
        top_nodes->count++;
    for (; at > 0 && is_ahead(node_score, top_nodes->ranked[at - 1]); at--)
        if (at < top_nodes->count)
            top_nodes->ranked[at] = top_nodes->ranked[at - 1];
    if (at < top_nodes->count)
        top_nodes->ranked[at] = node_score;
}

static int score_behind(const struct sw_pod *pod, const struct node_score *node_score,
                        const struct top_nodes *top_nodes)
{
    double risk = node_score->risk - top_nodes->ranked[0]->risk;

    if (risk >= NOTABLE_RISK)
        return (int)fmax(0, SCORE_RISKY - floor(risk / RISK_PER_POINT));
    if (pod->spreads_itself)
        return SW_SCORE_MAX;
    return pod->has_preferences ? SCORE_WITH_PREFERENCES : SCORE_RUNNER_UP;
}

static bool lacks_gpus(const struct node_score *node_score)
{
    const struct sw_node_info *info = node_score->node->info;

    return !node_score->unchanged && (!info || info->resources.count == 0);
}

/* All nodes without GPUs get the same score, so the default plugins choose among them. */
static void prefer_nodes_without_gpus(const struct sw_pod *pod, const struct node_score *scores,
                                      size_t count)
{
    int for_gpu_nodes = pod->has_preferences ? SCORE_WITH_PREFERENCES : SCORE_GPU_NODE;

    for (size_t i = 0; i < count; i++)
        scores[i].node->score = lacks_gpus(&scores[i]) ? SW_SCORE_MAX : for_gpu_nodes;
}

static const struct sw_scored_node *rank_by_cost(const struct sw_score_context *context,
                                                 struct node_score *scores, size_t count,
                                                 struct sw_arena *arena)
{
    const struct sw_pod *pod = context->pod;
    struct top_nodes top_nodes = {0};

    assess_all(context, scores, count, arena);
    keep_service_spread(context, scores, count);
    spare_nodes_that_can_go(scores, count);
    for (size_t i = 0; i < count; i++)
        if (scores[i].node)
            insert_by_rank(&top_nodes, &scores[i]);
    if (top_nodes.count == 0)
        return NULL;
    /* Only its own preferences can send a pod to a node that is not among the best. */
    for (size_t i = 0; i < count; i++)
        if (scores[i].node &&
            (pod->has_preferences || !is_ahead(top_nodes.ranked[top_nodes.count - 1], &scores[i])))
            scores[i].node->score = score_behind(pod, &scores[i], &top_nodes);
    top_nodes.ranked[0]->node->score = SW_SCORE_MAX;
    return top_nodes.ranked[0]->node;
}

/* We do not know the workload of a pod without GPUs, so only the scheduler can spread it. Would
 * keeping it to the nodes without GPUs, or packing it if there are none, prevent that? */
static bool needs_every_node(const struct sw_score_context *context, size_t nodes_without_gpus)
{
    const enum sw_spread_need need = sw_spread_need_of(context->cluster, context->pod);

    return context->pod->spreads_itself || need == SW_SPREAD_FULL ||
           (need == SW_SPREAD_TWO_NODES && nodes_without_gpus < 2);
}

const struct sw_scored_node *sw_score_all(const struct sw_score_context *context,
                                          struct sw_scored_node *nodes, size_t count)
{
    const struct sw_pod *pod = context->pod;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct node_score *scores = find_nodes(context, nodes, count, &scratch);
    size_t nodes_without_gpus = 0;

    for (size_t i = 0; i < count; i++)
        nodes_without_gpus += lacks_gpus(&scores[i]);
    if (nodes_without_gpus == count)
        return NULL;
    if (sw_allocation_count(pod) > 0)
        return rank_by_cost(context, scores, count, &scratch);
    /* A pod with another claim may need a GPU node, and one with no requests cannot strand a GPU.
     */
    if (pod->gpu || pod->cpu_milli + pod->memory_bytes == 0 ||
        needs_every_node(context, nodes_without_gpus))
        return NULL;
    if (nodes_without_gpus == 0)
        return rank_by_cost(context, scores, count, &scratch);
    prefer_nodes_without_gpus(pod, scores, count);
    return NULL;
}
