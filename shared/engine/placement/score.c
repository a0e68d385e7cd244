/* score.c: from costs to the scheduler's eleven scores.
 *
 * One point is worth 100 of the default plugins' at the shipped weight. They give up to 100 for an
 * emptier node, and up to 200 for spreading a Deployment's pods, so our favourite leads by three.
 * A user's own preference is worth 200, so for such a pod it leads by one. A risk outweighs both.
 */
#include "shared/engine/placement/score.h"

#include "shared/base/alloc.h"

enum {
    SCORE_UP_TO_THE_USER = 9,
    SCORE_RUNNER_UP = 7,
    SCORE_GPU_NODE = 6, /* for a pod that has no use for it */
    SCORE_RISKY = 4,    /* and down to 0 as the risk grows */
};

#define NOTABLE_RISK 1000.0
#define RISK_PER_POINT 40000.0

struct standing {
    struct sw_scored_node *entrant; /* NULL if the node could not be assessed */
    double risk, cost;
};

static struct standing stand(const struct sw_score_context *contest, struct sw_scored_node *entrant)
{
    struct sw_assessment assessment;
    struct standing standing = {0};

    if (!sw_assess(contest, entrant->info, &assessment))
        return standing;
    standing.entrant = entrant;
    for (enum sw_cost_term term = 0; term < SW_COST_COUNT; term++) {
        standing.cost += assessment.terms[term];
        if (term <= SW_LAST_RISK)
            standing.risk = standing.cost;
    }
    return standing;
}

/* The name settles a tie, so that we know the winner. */
static bool is_ahead(const struct standing *a, const struct standing *b)
{
    return a->cost != b->cost
               ? a->cost < b->cost
               : strcmp(a->entrant->info->meta.name, b->entrant->info->meta.name) < 0;
}

struct podium {
    const struct standing *places[SW_SCORED_NODES];
    size_t count;
};

static void offer_place(struct podium *podium, const struct standing *standing)
{
    size_t at = podium->count;

    if (at < SW_COUNT(podium->places))
        podium->count++;
    for (; at > 0 && is_ahead(standing, podium->places[at - 1]); at--)
        if (at < podium->count)
            podium->places[at] = podium->places[at - 1];
    if (at < podium->count)
        podium->places[at] = standing;
}

static int score_behind(const struct sw_pod *pod, const struct standing *standing,
                        const struct podium *podium)
{
    double risk = standing->risk - podium->places[0]->risk;

    if (risk >= NOTABLE_RISK)
        return (int)fmax(0, SCORE_RISKY - floor(risk / RISK_PER_POINT));
    return pod->has_preferences ? SCORE_UP_TO_THE_USER : SCORE_RUNNER_UP;
}

static bool is_plain(const struct sw_scored_node *entrant)
{
    return !entrant->info || entrant->info->resources.count == 0;
}

/* How an ordinary pod is spread over ordinary nodes is none of our business. */
static void favour_plain_nodes(const struct sw_pod *pod, struct sw_scored_node *entrants,
                               size_t count)
{
    int for_gpu_nodes = pod->has_preferences ? SCORE_UP_TO_THE_USER : SCORE_GPU_NODE;

    for (size_t i = 0; i < count; i++)
        entrants[i].score = is_plain(&entrants[i]) ? SW_SCORE_MAX : for_gpu_nodes;
}

static const struct sw_scored_node *rank_by_cost(const struct sw_score_context *contest,
                                                 struct sw_scored_node *entrants, size_t count)
{
    const struct sw_pod *pod = contest->pod;
    SW_AUTO_FREE struct standing *standings = sw_calloc(count, sizeof *standings);
    struct podium podium = {0};

    for (size_t i = 0; i < count; i++) {
        standings[i] = stand(contest, &entrants[i]);
        if (standings[i].entrant)
            offer_place(&podium, &standings[i]);
    }
    if (podium.count == 0)
        return NULL;
    /* Only a pod's own preference can take it far down the list. */
    for (size_t i = 0; i < count; i++)
        if (standings[i].entrant &&
            (pod->has_preferences || !is_ahead(podium.places[podium.count - 1], &standings[i])))
            entrants[i].score = score_behind(pod, &standings[i], &podium);
    podium.places[0]->entrant->score = SW_SCORE_MAX;
    return podium.places[0]->entrant;
}

const struct sw_scored_node *sw_score_all(const struct sw_score_context *contest,
                                          struct sw_scored_node *entrants, size_t count)
{
    const struct sw_pod *pod = contest->pod;
    bool needs_gpus = sw_ask_count(pod) > 0, has_plain_nodes = false, has_gpu_nodes = false;

    for (size_t i = 0; i < count; i++) {
        entrants[i].score = 0;
        *(is_plain(&entrants[i]) ? &has_plain_nodes : &has_gpu_nodes) = true;
    }
    /* A pod with a claim may need the GPU nodes, and one without requests strands nothing. */
    if (!has_gpu_nodes || (!needs_gpus && (pod->gpu || pod->cpu_milli + pod->memory_bytes == 0)))
        return NULL;
    if (needs_gpus || !has_plain_nodes)
        return rank_by_cost(contest, entrants, count);
    favour_plain_nodes(pod, entrants, count);
    return NULL;
}
