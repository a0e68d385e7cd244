#include "shared/engine/planner/search.h"

#include "shared/engine/planner/estimate.h"

/* A changed workload must save this part of the cost of the cheapest GPU. The rest are in such
 * changes. */
#define CHANGE_IN_GPUS 0.05
#define RESLICED_NODE 2
#define NEW_POOL 5
#define CUSTOM_LAYOUT 10

/* A search that gains less than this part of what its pools cost has found a plan of about the same
 * cost with more changes. */
#define LEAST_GAIN 0.01

/* The work that a search may take, in the estimator's units: about a second, and about 0.1 ms more
 * for each movable workload. */
#define BASE_WORK INT64_C(300000000)
#define WORK_PER_WORKLOAD INT64_C(40000)

/* Each change that is tried back takes a packing of all pods, so large fleets try few. */
#define PODS_TO_REPACK_FOR_UNDOING ((size_t)200000)

enum {
    MAX_FAILED_PACKINGS = 16, /* in one step */
    MAX_SHORT_POOLS = 4,      /* that are tried, each in a search of its own */
};

/* Where a step starts, before it takes nodes away. */
struct step {
    const struct sw_fleet_pool *grown; /* may be NULL */
    int64_t added;
    bool restores;    /* the other families get back the nodes that they have given up */
    bool keeps_grown; /* even the cheaper pools give up nodes before that one does */
    double score;     /* by the estimate; the lower, the better */
    size_t index;
};

struct search {
    const struct sw_rearrangement *from;
    const struct sw_fleet *fleet;
    struct sw_arena arena;
    struct sw_estimator *estimator;
    int64_t work_limit;

    SW_LIST(const struct sw_fleet_pool *) pools; /* the open ones, the most expensive node first */
    double *node_weights;                        /* by pool */
    int64_t *family_nodes;                       /* by family: all that its open pools may have */
    double change_weight, violation_weight;

    struct sw_arrangement *best;
    int64_t *best_counts;
    double best_score;
    int64_t *counts; /* of the step in hand */
};

static double weight_of_changes(const struct search *s, const int64_t *counts,
                                struct sw_estimate estimate)
{
    int64_t changes = estimate.changes;

    SW_EACH (entry, s->pools) {
        const struct sw_fleet_pool *pool = *entry;
        const struct sw_pool_layout *layout = &pool->about.layout;

        changes += RESLICED_NODE * SW_MAX(counts[pool->index] - (int64_t)pool->nodes.count, 0);
        if (pool->base && counts[pool->index] > 0)
            changes += NEW_POOL + (layout->mig_config && !layout->is_stock ? CUSTOM_LAYOUT : 0);
    }
    return s->change_weight * (double)changes + s->violation_weight * (double)estimate.violations;
}

static double estimated_score(const struct search *s)
{
    const struct sw_estimate estimate = sw_estimate(s->estimator, s->counts);
    double score = estimate.fits ? weight_of_changes(s, s->counts, estimate) : INFINITY;

    SW_EACH (pool, s->pools)
        score += s->node_weights[(*pool)->index] * (double)s->counts[(*pool)->index];
    return score;
}

/* Fills `counts` too. */
static double real_score(const struct search *s, const struct sw_arrangement *arrangement,
                         int64_t *counts)
{
    const struct sw_movables *movables = s->from->movables;
    struct sw_estimate changed = {0};
    double weight = 0;

    SW_EACH (entry, s->pools) {
        size_t index = (*entry)->index;
        const struct sw_node_choice *choice =
            index < arrangement->pools.count ? &arrangement->pools.items[index].choice : NULL;

        counts[index] = choice ? (int64_t)choice->packing.nodes.count : 0;
        weight += choice ? choice->weight : 0;
    }
    for (size_t i = 0; i < movables->list.count; i++) {
        const struct sw_movable *movable = &movables->list.items[i];
        bool stays = !arrangement->targets || arrangement->targets[i] == movable->home;

        changed.changes += !stays && movable->workload;
        changed.violations +=
            stays && movable->breaks_a_rule && s->node_weights[movable->demands->pool->index] > 0;
    }
    return weight + weight_of_changes(s, counts, changed);
}

/* Takes nodes from the pool while that helps, in strides that double and then halve. */
static double shrink_pool(const struct search *s, size_t index, double score)
{
    bool has_failed = false;

    for (int64_t stride = 1; stride > 0 && s->counts[index] > 0;) {
        int64_t taken = SW_MIN(stride, s->counts[index]);

        s->counts[index] -= taken;

        double smaller = estimated_score(s);
        if (smaller < score) {
            score = smaller;
            stride = has_failed ? taken / 2 : 2 * taken;
        } else {
            s->counts[index] += taken;
            has_failed = true;
            stride = taken / 2;
        }
    }
    return score;
}

static int64_t nodes_in_family(const struct search *s, size_t family)
{
    int64_t nodes = 0;

    SW_EACH (pool, s->pools)
        nodes += (*pool)->family == family ? s->counts[(*pool)->index] : 0;
    return nodes;
}

static void restore_nodes(const struct search *s, const struct sw_fleet_pool *grown)
{
    SW_EACH (entry, s->pools) {
        const struct sw_fleet_pool *pool = *entry;
        if (pool->base || (grown && pool->family == grown->family))
            continue;

        int64_t spare = s->family_nodes[pool->family] - nodes_in_family(s, pool->family);
        int64_t lost = (int64_t)pool->nodes.count - s->counts[pool->index];
        s->counts[pool->index] += SW_MAX(SW_MIN(spare, lost), 0);
    }
}

/* Leaves the step's result in `counts`, and returns its score. */
static double try_step(const struct search *s, const struct step *step)
{
    const struct sw_fleet_pool *grown = step->grown;

    SW_EACH (pool, s->pools)
        s->counts[(*pool)->index] = s->best_counts[(*pool)->index];
    if (step->restores)
        restore_nodes(s, grown);
    if (grown)
        s->counts[grown->index] += step->added;

    double score = estimated_score(s);
    if (isinf(score))
        return score;

    bool is_grown_done = !grown;
    SW_EACH (entry, s->pools) {
        size_t index = (*entry)->index;

        if (!is_grown_done && !step->keeps_grown &&
            s->node_weights[index] < s->node_weights[grown->index]) {
            score = shrink_pool(s, grown->index, score);
            is_grown_done = true;
        }
        if (*entry != grown)
            score = shrink_pool(s, index, score);
    }
    if (!is_grown_done)
        score = shrink_pool(s, grown->index, score);
    return grown && nodes_in_family(s, grown->family) > s->family_nodes[grown->family] ? INFINITY
                                                                                       : score;
}

typedef SW_LIST(struct step) step_list;

static bool is_better(const struct search *s, double score)
{
    return score < s->best_score - s->change_weight / 2;
}

static bool has_time(const struct search *s)
{
    return sw_estimator_work(s->estimator) < s->work_limit;
}

static void add_steps(const struct search *s, const struct sw_fleet_pool *grown, int64_t added,
                      step_list *steps, struct sw_arena *arena)
{
    for (int variant = 0; variant < (grown ? 4 : 2) && has_time(s); variant++) {
        struct step step = {grown, added, variant & 1, variant & 2, .index = steps->count};

        step.score = try_step(s, &step);
        if (is_better(s, step.score))
            *SW_PUSH(arena, *steps) = step;
    }
}

static step_list promising_steps(const struct search *s, struct sw_arena *arena)
{
    step_list steps = {0};

    add_steps(s, NULL, 0, &steps, arena);
    SW_EACH (entry, s->pools) {
        const struct sw_fleet_pool *pool = *entry;
        int64_t useful = sw_nodes_for_all_comers(s->estimator, pool);
        int64_t most = SW_MIN(useful, s->family_nodes[pool->family] - s->best_counts[pool->index]);

        for (int64_t added = most; added > 0; added = added > 8 ? added / 4 : added / 2)
            add_steps(s, pool, added, &steps, arena);
    }
    return steps;
}

/* A correction can only make a step worse, so only the one that looks best is estimated again. It
 * is left as the estimator's last. Returns false if no step is better than what we have. */
static bool find_best_step(const struct search *s, const step_list *steps)
{
    for (;;) {
        struct step *best = NULL;

        SW_EACH (step, *steps)
            if (is_better(s, step->score) && (!best || step->score < best->score))
                best = step;
        if (!best)
            return false;

        double score = try_step(s, best);
        bool holds = score <= best->score;
        best->score = score;
        if (holds)
            return estimated_score(s) == score;
    }
}

/* Returns false if the estimate was right about each pool's number of nodes. */
static bool correct_estimator(const struct search *s, const struct sw_arrangement *tried)
{
    bool has_corrected = false;

    SW_EACH (entry, s->pools) {
        const struct sw_fleet_pool *pool = *entry;
        const struct sw_pool_arrangement *real = &tried->pools.items[pool->index];
        double nodes = (double)s->counts[pool->index], pods = (double)real->packer.demands.count;
        double more = (double)real->choice.packing.nodes.count - nodes;
        if (more <= 0 && (real->choice.is_complete || real->is_short))
            continue;

        /* The last node may hold a single pod. */
        more = fmax(more - 1, 0) +
               nodes * (double)SW_MAX(real->choice.packing.unplaced, 1) / fmax(pods, 1);
        sw_estimator_correct(s->estimator, pool, more);
        has_corrected = true;
    }
    return has_corrected;
}

/* If it is taken, `tried` is left with the arrangement that it replaces. */
static bool take_if_better(struct search *s, struct sw_arrangement *tried)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_arrangement replaced = *s->best;

    if (!tried->is_complete ||
        !is_better(s, real_score(s, tried, SW_NEW(&scratch, int64_t, s->fleet->pools.count))))
        return false;
    *s->best = *tried;
    *tried = replaced;
    s->best_score = real_score(s, s->best, s->best_counts);
    return true;
}

static bool take_best_step(struct search *s)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t *targets = SW_NEW(&scratch, size_t, s->from->movables->list.count);

    sw_estimator_drop_corrections(s->estimator);

    const step_list steps = promising_steps(s, &scratch);
    for (int failures = 0; failures < MAX_FAILED_PACKINGS && find_best_step(s, &steps);
         failures++) {
        sw_estimated_targets(s->estimator, targets);

        SW_AUTO_ARRANGEMENT struct sw_arrangement tried = sw_rearrange(s->from, targets, s->counts);
        if (take_if_better(s, &tried))
            return true;
        if (!correct_estimator(s, &tried))
            SW_EACH (step, steps)
                if (step->score <= estimated_score(s))
                    step->score = INFINITY;
    }
    return false;
}

/* The estimate may have moved a workload for which a real packing has room where it is. */
static void undo_needless_changes(struct search *s)
{
    const struct sw_movables *movables = s->from->movables;
    size_t pods = s->from->demand->without_gpus.count + s->from->demand->workloads.count;
    size_t tries = PODS_TO_REPACK_FOR_UNDOING / SW_MAX(pods, 1);
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t *targets = SW_NEW(&scratch, size_t, movables->list.count);

    for (size_t i = 0; s->best->targets && i < movables->list.count && tries > 0; i++) {
        const struct sw_movable *movable = &movables->list.items[i];
        if (!movable->workload || s->best->targets[i] == movable->home ||
            s->best_counts[movable->demands->pool->index] == 0)
            continue;

        memcpy(targets, s->best->targets, movables->list.count * sizeof *targets);
        targets[i] = movable->home;
        tries--;

        SW_AUTO_ARRANGEMENT struct sw_arrangement tried =
            sw_rearrange(s->from, targets, s->best_counts);
        take_if_better(s, &tried);
    }
}

struct weighed_pool {
    const struct sw_fleet_pool *pool;
    double weight;
};

static int by_weight(const void *left, const void *right)
{
    const struct weighed_pool *a = left, *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return (a->pool->index > b->pool->index) - (a->pool->index < b->pool->index);
}

static void add_pools(struct search *s, const bool *is_open)
{
    SW_LIST(struct weighed_pool) sorted = {0};

    SW_EACH (entry, s->fleet->pools) {
        const struct sw_fleet_pool *pool = *entry;
        double weight = pool->example_node->weight;
        if (!is_open[pool->index])
            continue;

        SW_EACH (node, pool->nodes)
            weight += ((*node)->weight - pool->example_node->weight) / (double)pool->nodes.count;
        s->node_weights[pool->index] = weight;
        s->family_nodes[pool->family] += (int64_t)pool->nodes.count;
        s->violation_weight = fmax(s->violation_weight, 2 * weight);
        *SW_PUSH(&s->arena, sorted) = (struct weighed_pool){pool, weight};
    }
    SW_SORT(sorted, by_weight);
    SW_EACH (entry, sorted)
        *SW_PUSH(&s->arena, s->pools) = entry->pool;
}

static void search_among(const struct sw_rearrangement *from, const bool *is_open, bool may_scale,
                         struct sw_arrangement *best)
{
    const struct sw_fleet *fleet = from->fleet;
    struct search s = {from, fleet, .best = best,
                       .work_limit =
                           BASE_WORK + WORK_PER_WORKLOAD * (int64_t)from->demand->workloads.count,
                       .change_weight = CHANGE_IN_GPUS * fleet->least_gpu_weight};

    s.node_weights = SW_NEW(&s.arena, double, fleet->pools.count);
    s.family_nodes = SW_NEW(&s.arena, int64_t, fleet->pools.count);
    s.best_counts = SW_NEW(&s.arena, int64_t, fleet->pools.count);
    s.counts = SW_NEW(&s.arena, int64_t, fleet->pools.count);
    add_pools(&s, is_open);
    s.estimator = sw_estimator_new(from, is_open, may_scale, &s.arena);
    s.best_score = real_score(&s, best, s.best_counts);

    const double first_score = s.best_score;
    struct sw_arrangement first = *best;
    best->arena = (struct sw_arena){0}; /* It borrows from `first`, until it is replaced. */
    while (has_time(&s) && take_best_step(&s)) {
    }
    undo_needless_changes(&s);
    if (s.best_score < first_score * (1 - LEAST_GAIN)) {
        sw_arrangement_done(&first);
    } else {
        sw_arrangement_done(best);
        *best = first;
    }
    sw_arena_done(&s.arena);
}

/* No estimate fits while a short pool stays short, which must not stop the other pools. So those go
 * first, and then each short pool joins them to see whether its pods can be made to fit. */
void sw_search(const struct sw_rearrangement *from, bool may_scale, struct sw_arrangement *best)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t count = from->fleet->pools.count;
    bool *is_open = SW_NEW(&scratch, bool, count);
    int short_pools = 0;

    for (size_t i = 0; i < count; i++)
        is_open[i] = from->movables->first_targets[i] != SIZE_MAX &&
                     !(i < best->pools.count && best->pools.items[i].is_short);
    search_among(from, is_open, may_scale, best);
    for (size_t i = 0; i < count && short_pools < MAX_SHORT_POOLS; i++) {
        if (is_open[i] || from->movables->first_targets[i] == SIZE_MAX)
            continue;
        short_pools++;
        is_open[i] = true;
        search_among(from, is_open, may_scale, best);
        is_open[i] = !best->pools.items[i].is_short;
    }
}
