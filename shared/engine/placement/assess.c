/* assess.c: the terms of one node's cost for one pod. */
#include "shared/engine/placement/score.h"

#include "shared/policy/candidates.h"
#include "shared/policy/verdict.h"

/* When certain, each risk outweighs the most that the next can come to. */
#define COST_OF_OVERFLOW 200000.0
#define COST_PER_CARD_OF_OVERFLOW 50000.0
#define COST_OF_XID 100000.0
#define COST_OF_BROKEN_RULE 100000.0
#define COST_OF_OVERLOAD 10000.0
#define COST_PER_POINT_OF_OVERLOAD 800.0

/* The scheduler offers only nodes that it knows to have room, so our count may be behind. */
#define COST_OF_SEEMING_FULL 8000.0

/* The scheduler weighs these itself. They are here so that our favourite is the one that
 * it picks. */
#define COST_OF_NO_PREFERENCE 1000.0
#define COST_OF_SOFT_TAINT 2000.0

/* A card without data counts as this much busier than its pods suggest. So does one of several, for
 * each pod on it: a wrong guess at who is where hurts more on a fuller card. */
#define DOUBT_POINTS 25.0

/* A heavy pod leaves little to share, so a card of its own is the better deal. */
#define COST_OF_HEAVY_SHARING 500.0

#define COST_OF_UNSUITED_ADVICE 25.0
#define COST_PER_IDLE_CARD 5.0
#define COST_PER_CARD_OF_A_BROKEN_SET 15.0

const char *sw_cost_term_name(enum sw_cost_term term)
{
    static const char *const names[SW_COST_COUNT] = {
        "memory",     "xid",      "rule",          "overload", "full",
        "preference", "crowding", "fragmentation", "advice",   "packing"};

    return names[term];
}

struct sw_score_context sw_score_context_of(const struct sw_cluster_state *cluster,
                                            const struct sw_advice *advice,
                                            const struct sw_map *assumed, const struct sw_pod *pod,
                                            int64_t now)
{
    struct sw_score_context contest = {
        .cluster = cluster, .advice = advice, .assumed = assumed, .pod = pod, .now = now};

    if (sw_ask_count(pod) > 0) {
        contest.input = sw_policy_input_uncapped(cluster, pod, SW_STAGE_PLACEMENT, now);
        contest.estimate = sw_estimate_pod(advice, pod);
    }
    return contest;
}

static enum sw_intensity intensity_of(const struct sw_score_context *contest)
{
    return sw_intensity_of_load(&contest->cluster->settings->engine, contest->estimate.load);
}

/* The heaviest pods that a node's recommendation is meant for. */
static enum sw_intensity intensity_advised(const struct sw_recommendation *advice)
{
    if (advice->mode == SW_SLICING_NONE)
        return SW_INTENSITY_HIGH;
    return advice->slices_per_gpu <= 3 ? SW_INTENSITY_MEDIUM : SW_INTENSITY_LOW;
}

/* An empty node's advice follows from no workload, so it draws no pod and repels none. */
static double advice_cost(const struct sw_score_context *contest, const struct sw_node_advice *node)
{
    if (contest->estimate.load_from == SW_FROM_DEFAULT)
        return 0;
    if (!node || node->workloads == 0 || node->recommendation.mode == SW_SLICING_NO_ADVICE)
        return COST_OF_UNSUITED_ADVICE / 2;
    return intensity_advised(&node->recommendation) == intensity_of(contest)
               ? 0
               : COST_OF_UNSUITED_ADVICE;
}

static double preference_cost(const struct sw_pod *pod, const struct sw_node_info *info)
{
    double cost = COST_OF_NO_PREFERENCE * (1 - sw_pod_preference(pod, info));

    SW_EACH (taint, info->object->temporary_taints)
        cost += sw_pod_tolerates(pod, taint) ? 0 : COST_OF_SOFT_TAINT;
    return cost;
}

/* How much of a card is in use where the pod would run. A device of its own is all in use. */
static double crowding_cost(const struct sw_score_context *contest, const struct sw_ask *ask,
                            const struct sw_forecast *forecast)
{
    if (!sw_stock_has_replicas(ask->stock))
        return (double)ask->each * (double)SW_MIN(ask->count, SW_ROOM_DEVICES);

    double load =
        forecast->load + DOUBT_POINTS * (!forecast->measured + forecast->guessed_neighbours);
    return load / 100 * ask->stock->size +
           (intensity_of(contest) == SW_INTENSITY_HIGH ? COST_OF_HEAVY_SHARING : 0);
}

static void assess_ask(const struct sw_score_context *contest, const struct sw_outlook *outlook,
                       const struct sw_ask *ask, struct sw_assessment *assessment)
{
    const struct sw_forecast forecast = sw_forecast_of(outlook, ask->stock, &contest->estimate);
    double *terms = assessment->terms;

    assessment->forecast = forecast;
    terms[SW_COST_MEMORY] =
        fmax(terms[SW_COST_MEMORY], COST_OF_OVERFLOW * forecast.overflow_chance +
                                        COST_PER_CARD_OF_OVERFLOW * fmin(forecast.overflow, 2));
    terms[SW_COST_OVERLOAD] =
        fmax(terms[SW_COST_OVERLOAD],
             COST_OF_OVERLOAD * forecast.overload_chance +
                 COST_PER_POINT_OF_OVERLOAD * fmin(forecast.added_overload, 100));
    terms[SW_COST_CROWDING] += crowding_cost(contest, ask, &forecast);
    if (sw_stock_has_replicas(ask->stock) &&
        sw_violates_any_rule(&contest->input, outlook->room.info))
        terms[SW_COST_RULE] = COST_OF_BROKEN_RULE;
}

/* The advice's outlook serves while the node and its GPU pods are the same. */
static struct sw_outlook current_outlook(const struct sw_score_context *contest,
                                         const struct sw_node_info *info,
                                         const struct sw_node_advice *node, struct sw_arena *arena)
{
    const struct sw_occupancy *occupancy = sw_cluster_occupancy(contest->cluster, info->meta.name);
    const sw_pod_list *assumed =
        contest->assumed ? sw_map_get(contest->assumed, info->meta.name) : NULL;

    if (assumed || !node || node->gpu_pods != (occupancy ? occupancy->gpu_pods : 0) ||
        !sw_node_is_like(info, node->info))
        return sw_outlook_of(contest->cluster, contest->advice, info, assumed, arena);

    struct sw_outlook outlook = node->outlook;
    outlook.room.info = info;
    sw_room_set_occupancy(&outlook.room, occupancy);
    return outlook;
}

static double fragmentation_growth(const struct sw_node_advice *node, const struct sw_room *room,
                                   const struct sw_space *after)
{
    if (!node || !sw_node_is_like(room->info, node->info))
        return 0;

    const struct sw_space *known = &node->outlook.room.space, *before = &room->space;
    bool unchanged = before->free == known->free && before->cpu_milli == known->cpu_milli &&
                     before->memory_bytes == known->memory_bytes;
    return sw_fragmentation(node->takers, room, after) -
           (unchanged ? node->fragmentation : sw_fragmentation(node->takers, room, before));
}

static bool is_untouched(const struct sw_room *room)
{
    SW_EACH (stock, room->stocks)
        for (size_t i = stock->first; i < stock->first + stock->count; i++)
            if (sw_stock_has_replicas(stock) || room->space.free[i] < stock->size)
                return false;
    return true;
}

/* The GPU and the CPU that would be left, the CPU counted as the cards that it usually feeds.
 * A job that takes a whole node is too rare to weigh much in the mix, so the first pod on one pays
 * extra. */
static double packing_cost(const struct sw_score_context *contest, const struct sw_room *room,
                           const struct sw_space *after)
{
    double per_gpu = contest->advice ? contest->advice->mix.cpu_milli_per_card : 0;
    double cards = (double)sw_space_idle(after, room->devices) / SW_WHOLE_CARD;
    double fed = per_gpu > 0 && after->cpu_milli != INT64_MAX
                     ? fmin((double)after->cpu_milli / per_gpu, 2 * (double)room->devices)
                     : cards;

    return COST_PER_IDLE_CARD * (cards + fed) / 2 +
           (is_untouched(room) ? COST_PER_CARD_OF_A_BROKEN_SET * floor(cards) : 0);
}

bool sw_assess(const struct sw_score_context *contest, const struct sw_node_info *info,
               struct sw_assessment *assessment)
{
    const struct sw_pod *pod = contest->pod;

    if (!info || info->resources.count == 0)
        return false;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_node_advice *node =
        contest->advice ? sw_advice_node(contest->advice, info->meta.name) : NULL;
    const struct sw_outlook outlook = current_outlook(contest, info, node, &scratch);
    const struct sw_room *room = &outlook.room;
    int32_t free[SW_ROOM_DEVICES];
    struct sw_space after = {room->space.cpu_milli, room->space.memory_bytes, free};
    double *terms = assessment->terms;

    *assessment = (struct sw_assessment){.fits = pod->cpu_milli <= after.cpu_milli &&
                                                 pod->memory_bytes <= after.memory_bytes};
    memcpy(free, room->space.free, room->devices * sizeof *free);
    sw_space_take_cpu_and_memory(&after, pod);

    for (size_t i = sw_ask_count(pod); i-- > 0;) {
        const struct sw_ask ask = sw_ask_of(room, pod, i);

        if (!ask.stock)
            return false;
        assessment->fits &= sw_space_usable(&after, &ask) > 0;
        assess_ask(contest, &outlook, &ask, assessment);
        sw_space_take(&after, &ask);
    }
    if (sw_ask_count(pod) > 0) {
        terms[SW_COST_XID] = node && node->recent_xid > 0 ? COST_OF_XID : 0;
        terms[SW_COST_PREFERENCE] = preference_cost(pod, info);
        terms[SW_COST_ADVICE] = advice_cost(contest, node);
    }
    terms[SW_COST_FULL] = assessment->fits ? 0 : COST_OF_SEEMING_FULL;
    terms[SW_COST_FRAGMENTATION] = fragmentation_growth(node, room, &after);
    terms[SW_COST_PACKING] = packing_cost(contest, room, &after);
    return true;
}
