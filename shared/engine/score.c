/* score.c: from costs to the scheduler's eleven scores.
 *
 * One point is worth 100 of the default plugins' at the shipped weight, which is more than they
 * give for spreading. So the winner needs to lead by one, and no more: a user's own preference is
 * worth two points, and must be able to overturn anything but a risk. */
#include "shared/engine/score.h"

#include "shared/base/alloc.h"

enum {
    SCORE_RUNNER_UP = 9,
    SCORE_SAFE = 8,
    SCORE_RISKY = 6, /* and down to 0 as the risk grows */
    RUNNERS_UP = 10,
};

#define NOTABLE_RISK 1000.0
#define RISK_PER_POINT 30000.0

struct standing {
    struct sw_entrant *entrant; /* NULL if the node could not be assessed */
    double risk, cost;
};

static struct standing stand(const struct sw_contest *contest, struct sw_entrant *entrant)
{
    struct sw_assessment assessment;
    struct standing standing = {0};

    if (!sw_assess(contest, entrant->host, &assessment))
        return standing;
    standing.entrant = entrant;
    for (enum sw_cost_term term = 0; term < SW_TERM_COUNT; term++) {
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
               : strcmp(a->entrant->host->meta.name, b->entrant->host->meta.name) < 0;
}

struct podium {
    const struct standing *places[1 + RUNNERS_UP];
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
    return pod->has_preferences || !is_ahead(podium->places[podium->count - 1], standing)
               ? SCORE_RUNNER_UP
               : SCORE_SAFE;
}

const struct sw_entrant *sw_score_all(const struct sw_contest *contest, struct sw_entrant *entrants,
                                      size_t count)
{
    const struct sw_pod *pod = contest->pod;
    SW_AUTO_FREE struct standing *standings = sw_calloc(count, sizeof *standings);
    bool needs_gpus = sw_ask_count(pod) > 0, has_plain_nodes = false;
    struct podium podium = {0};

    for (size_t i = 0; i < count; i++) {
        entrants[i].score = 0;
        has_plain_nodes |= !entrants[i].host || entrants[i].host->offers.count == 0;
    }
    /* A pod with a claim may need the GPU nodes, and one without requests strands nothing. */
    if (!needs_gpus && (pod->gpu || pod->cpu_milli + pod->memory_bytes == 0))
        return NULL;

    /* How an ordinary pod is spread over ordinary nodes is none of our business. */
    if (!needs_gpus && has_plain_nodes) {
        for (struct sw_entrant *entrant = entrants; entrant < entrants + count; entrant++)
            entrant->score = !entrant->host || entrant->host->offers.count == 0 ? SW_SCORE_MAX
                             : pod->has_preferences                             ? SCORE_RUNNER_UP
                                                                                : SCORE_SAFE;
        return NULL;
    }

    for (size_t i = 0; i < count; i++) {
        standings[i] = stand(contest, &entrants[i]);
        if (standings[i].entrant)
            offer_place(&podium, &standings[i]);
    }
    if (podium.count == 0)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (standings[i].entrant)
            entrants[i].score = score_behind(pod, &standings[i], &podium);
    podium.places[0]->entrant->score = SW_SCORE_MAX;
    return podium.places[0]->entrant;
}
