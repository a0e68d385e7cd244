#include "shared/engine/planner/search.h"

#include "shared/engine/planner/estimate.h"

/* A changed workload must save this part of the cost of the cheapest GPU. The next three are in
 * such changes. */
#define CHANGE_IN_GPUS 0.05
#define RESLICED_NODE 2
#define NEW_POOL 5
#define CUSTOM_LAYOUT 10

/* A search that gains less than this part of what its pools cost has found a plan of about the same
 * cost with more changes. */
#define LEAST_GAIN 0.01

/* The work that a search may take, in the estimator's units. Its first round gets half. */
#define BASE_WORK INT64_C(40000000)
#define WORK_PER_WORKLOAD INT64_C(30000)

/* Each change that is tried back takes a packing of all pods, so large fleets try few. */
#define PODS_TO_REPACK_FOR_UNDOING ((size_t)50000)

enum {
    MAX_ROUNDS = 6,      /* of searching, packing and correcting */
    MAX_SHORT_POOLS = 4, /* that are tried, each in a search of its own */
};

struct step {
    const struct sw_fleet_pool *grown; /* may be NULL */
    int64_t added;
    bool restores;    /* the other families get back the nodes that they have given up */
    bool keeps_grown; /* even the cheaper pools give up nodes before that one does */
};

/* How many nodes each pool has, by its index. A lower score is better. */
struct state {
    int64_t *counts;
    double score;
    double cost;        /* of a real packing: its nodes' weight */
    int64_t violations; /* likewise */
};

struct search {
    const struct sw_rearrangement *from;
    const struct sw_fleet *fleet;
    struct sw_arena arena;
    struct sw_estimator *estimator;
    int64_t work_limit;

    SW_LIST(const struct sw_fleet_pool *) pools; /* the open ones, the most expensive node first */
    double *node_weights;                        /* by pool; 0 unless it is open */
    int64_t *family_nodes, *family_use;          /* what its open pools may have; and scratch */
    double change_weight, violation_weight;

    struct state current, trial; /* by the estimate */
    struct state packed;         /* of `best` */
    struct sw_arrangement best;
};

static struct state state_new(struct search *s)
{
    return (struct state){SW_NEW(&s->arena, int64_t, s->fleet->pools.count), .score = INFINITY};
}

static void copy_state(const struct search *s, struct state *to, const struct state *from)
{
    SW_EACH (pool, s->pools)
        to->counts[(*pool)->index] = from->counts[(*pool)->index];
    to->score = from->score;
}

static bool is_better(const struct search *s, double score, const struct state *than)
{
    return score < than->score - s->change_weight / 2;
}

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

/* The family of the node that the pool gets after `count` others. */
static size_t family_at(const struct sw_fleet_pool *pool, int64_t count)
{
    size_t family = (size_t)count < pool->nodes.count ? pool->nodes.items[count]->family : SIZE_MAX;

    return family == SIZE_MAX ? pool->family : family;
}

static void count_families(const struct search *s, const int64_t *counts)
{
    memset(s->family_use, 0, s->fleet->family_count * sizeof *s->family_use);
    SW_EACH (pool, s->pools)
        for (int64_t i = 0; i < counts[(*pool)->index]; i++)
            s->family_use[family_at(*pool, i)]++;
}

/* A step starts with more nodes than a family has, and must end without them. */
static bool has_the_nodes(const struct search *s, const int64_t *counts)
{
    count_families(s, counts);
    for (size_t family = 0; family < s->fleet->family_count; family++)
        if (s->family_use[family] > s->family_nodes[family])
            return false;
    return true;
}

static double estimated_score(const struct search *s, const int64_t *counts)
{
    const struct sw_estimate estimate = sw_estimate(s->estimator, counts);
    double score = estimate.fits ? weight_of_changes(s, counts, estimate) : INFINITY;

    SW_EACH (pool, s->pools)
        score += sw_sum_of_nodes(*pool, counts[(*pool)->index]).weight;
    return score;
}

static void read_state(const struct search *s, const struct sw_arrangement *arrangement,
                       struct state *state)
{
    const struct sw_movables *movables = s->from->movables;
    struct sw_estimate changed = {0};

    state->score = 0;
    SW_EACH (entry, s->pools) {
        size_t index = (*entry)->index;
        const struct sw_node_choice *choice =
            index < arrangement->pools.count ? &arrangement->pools.items[index].choice : NULL;

        state->counts[index] = choice ? sw_count_like(*entry, &choice->packing.nodes) : 0;
        state->score += choice ? choice->weight : 0;
        /* Owned nodes cannot be added to, so making room for waiting pods is a gain by itself. */
        changed.violations += choice && arrangement->pools.items[index].is_short &&
                              isnan((*entry)->example_node->monthly_cost) &&
                              sw_pending_without_place(&arrangement->pools.items[index]) > 0;
    }
    for (size_t i = 0; i < movables->list.count; i++) {
        const struct sw_movable *movable = &movables->list.items[i];
        bool stays = !arrangement->targets || arrangement->targets[i] == movable->home;

        changed.changes += !stays && movable->workload;
        changed.violations +=
            stays && movable->breaks_a_rule && s->node_weights[movable->demands->pool->index] > 0;
    }
    state->cost = state->score;
    state->violations = changed.violations;
    state->score += weight_of_changes(s, state->counts, changed);
}

/* Takes nodes from the pool while that helps, in strides that double and then halve. */
static void shrink_pool(const struct search *s, struct state *state, size_t index)
{
    bool has_failed = false;

    for (int64_t stride = 1; stride > 0 && state->counts[index] > 0;) {
        int64_t taken = SW_MIN(stride, state->counts[index]);

        state->counts[index] -= taken;

        double smaller = estimated_score(s, state->counts);
        if (smaller < state->score) {
            state->score = smaller;
            stride = has_failed ? taken / 2 : 2 * taken;
        } else {
            state->counts[index] += taken;
            has_failed = true;
            stride = taken / 2;
        }
    }
}

static void restore_nodes(const struct search *s, int64_t *counts,
                          const struct sw_fleet_pool *grown)
{
    count_families(s, counts);
    SW_EACH (entry, s->pools) {
        const struct sw_fleet_pool *pool = *entry;
        for (int64_t *count = &counts[pool->index]; *count < (int64_t)pool->nodes.count; ++*count) {
            size_t family = family_at(pool, *count);
            if (s->family_use[family] >= s->family_nodes[family] ||
                (grown && family == grown->family))
                break;

            s->family_use[family]++;
        }
    }
}

static bool has_time(const struct search *s)
{
    return sw_estimator_work(s->estimator) < s->work_limit;
}

/* Returns whether it has improved the current state. */
static bool try_step(struct search *s, struct step step)
{
    const struct sw_fleet_pool *grown = step.grown;
    struct state *trial = &s->trial;

    copy_state(s, trial, &s->current);
    if (step.restores)
        restore_nodes(s, trial->counts, grown);
    if (grown)
        trial->counts[grown->index] += step.added;
    trial->score = estimated_score(s, trial->counts);
    if (isinf(trial->score))
        return false;

    bool is_grown_done = !grown;
    SW_EACH (pool, s->pools) {
        if (!is_grown_done && !step.keeps_grown &&
            s->node_weights[(*pool)->index] < s->node_weights[grown->index]) {
            shrink_pool(s, trial, grown->index);
            is_grown_done = true;
        }
        if (*pool != grown)
            shrink_pool(s, trial, (*pool)->index);
    }
    if (!is_grown_done)
        shrink_pool(s, trial, grown->index);
    if (!is_better(s, trial->score, &s->current) || !has_the_nodes(s, trial->counts))
        return false;
    copy_state(s, &s->current, trial);
    return true;
}

/* The first sweep tries one step for each pool, so that a large fleet gets through it. */
static bool sweep(struct search *s, bool is_thorough)
{
    bool has_improved = try_step(s, (struct step){0});

    if (is_thorough || isinf(s->current.score))
        has_improved |= try_step(s, (struct step){.restores = true});
    for (size_t i = 0; i < s->pools.count && has_time(s); i++) {
        const struct sw_fleet_pool *pool = s->pools.items[i];
        int64_t useful = sw_nodes_for_all_eligible(s->estimator, pool);
        int64_t most =
            SW_MIN(useful, SW_MAX(s->family_nodes[pool->family], (int64_t)pool->nodes.count) -
                               s->current.counts[pool->index]);

        if (most > 0 && !is_thorough)
            has_improved |= try_step(s, (struct step){pool, .added = most});
        for (int64_t added = most; added > 0 && is_thorough; added /= added > 8 ? 4 : 2)
            for (int variant = 0; variant < 4 && has_time(s); variant++)
                has_improved |= try_step(s, (struct step){pool, added, variant & 1, variant & 2});
    }
    return has_improved;
}

/* If it is taken, `tried` is left with the arrangement that it replaces. */
static void take_if_better(struct search *s, struct sw_arrangement *tried)
{
    const struct sw_arrangement replaced = s->best;

    read_state(s, tried, &s->trial);
    if (!is_better(s, s->trial.score, &s->packed))
        return;
    copy_state(s, &s->packed, &s->trial);
    s->best = *tried;
    *tried = replaced;
}

/* The estimator's last estimate must be of the current state. Returns false if that was right. */
static bool correct(struct search *s, const struct sw_pool_outcome *outcomes)
{
    bool has_corrected = false;

    SW_EACH (entry, s->pools) {
        const struct sw_pool_outcome *real = &outcomes[(*entry)->index];
        int64_t *count = &s->current.counts[(*entry)->index];
        double more = (double)real->nodes - (double)*count;
        if (more <= 0 && real->is_complete)
            continue;

        /* The last node may hold a single pod. */
        more = fmax(more - 1, 0) +
               (double)*count * fmax((double)real->unplaced, 1) / fmax((double)real->pods, 1);
        sw_estimator_correct(s->estimator, *entry, more);
        *count = SW_MAX(*count, (int64_t)real->nodes);
        has_corrected = true;
    }
    return has_corrected;
}

/* After a correction the current state may not fit any more. Then we go on from one that does. */
static void resume(struct search *s, const struct state *first)
{
    const struct state *const states[] = {&s->current, &s->packed, first};

    for (size_t i = 0; i < SW_COUNT(states); i++) {
        copy_state(s, &s->trial, states[i]);
        restore_nodes(s, s->trial.counts, NULL);
        if (has_the_nodes(s, s->trial.counts) && !isinf(estimated_score(s, s->trial.counts)))
            break;
    }
    copy_state(s, &s->current, &s->trial);
    s->current.score = estimated_score(s, s->current.counts);
}

static void run_rounds(struct search *s, const struct state *first, int64_t work)
{
    size_t *targets = SW_NEW(&s->arena, size_t, s->from->movables->list.count);
    struct sw_pool_outcome *outcomes =
        SW_NEW(&s->arena, struct sw_pool_outcome, s->fleet->pools.count);

    copy_state(s, &s->current, first);
    s->current.score = estimated_score(s, s->current.counts);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        s->work_limit += (work - s->work_limit) / 2;
        sweep(s, false);
        while (has_time(s) && sweep(s, true)) {
        }
        if (!is_better(s, estimated_score(s, s->current.counts), &s->packed))
            return;
        sw_estimated_targets(s->estimator, targets);

        SW_AUTO_ARRANGEMENT struct sw_arrangement tried =
            sw_rearrange(s->from, targets, s->current.counts, SW_EFFORT_COUNT, outcomes);
        for (size_t i = 0; i < s->from->movables->list.count; i++)
            if (tried.targets[i] != targets[i] && targets[i] != SW_SCALED_TO_ZERO &&
                s->from->movables->list.items[i].workload)
                sw_estimator_rule_out(s->estimator, i, targets[i]);
        take_if_better(s, &tried);
        if (!correct(s, outcomes))
            return;
        resume(s, first);
    }
}

/* The estimate may have moved a workload for which a real packing has room where it is. */
static void undo_needless_changes(struct search *s)
{
    const struct sw_movables *movables = s->from->movables;
    size_t pods = s->from->demand->without_gpus.count + s->from->demand->workloads.count;
    size_t tries = PODS_TO_REPACK_FOR_UNDOING / SW_MAX(pods, 1);
    size_t *targets = SW_NEW(&s->arena, size_t, movables->list.count);

    for (size_t i = 0; i < movables->list.count && tries > 0; i++) {
        const struct sw_movable *movable = &movables->list.items[i];
        if (!movable->workload || s->best.targets[i] == movable->home ||
            s->packed.counts[movable->demands->pool->index] == 0)
            continue;

        memcpy(targets, s->best.targets, movables->list.count * sizeof *targets);
        targets[i] = movable->home;
        tries--;

        SW_AUTO_ARRANGEMENT struct sw_arrangement tried =
            sw_rearrange(s->from, targets, s->packed.counts, SW_EFFORT_COUNT, NULL);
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

    s->node_weights = SW_NEW(&s->arena, double, s->fleet->pools.count);
    s->family_nodes = SW_NEW(&s->arena, int64_t, s->fleet->family_count);
    s->family_use = SW_NEW(&s->arena, int64_t, s->fleet->family_count);
    SW_EACH (entry, s->fleet->pools) {
        const struct sw_fleet_pool *pool = *entry;
        double weight = pool->per_node.weight;
        if (!is_open[pool->index])
            continue;

        for (size_t i = 0; i < pool->nodes.count; i++)
            s->family_nodes[family_at(pool, (int64_t)i)]++;
        s->node_weights[pool->index] = weight;

        s->violation_weight = fmax(s->violation_weight, 2 * weight);
        *SW_PUSH(&s->arena, sorted) = (struct weighed_pool){pool, weight};
    }
    SW_SORT(sorted, by_weight);
    SW_EACH (entry, sorted)
        *SW_PUSH(&s->arena, s->pools) = entry->pool;
}

static void search_among(const struct sw_rearrangement *from, const bool *is_open, bool may_scale,
                         int64_t work, struct sw_arrangement *best)
{
    struct search s = {from, from->fleet,
                       .change_weight = CHANGE_IN_GPUS * from->fleet->least_gpu_weight};
    struct state first = state_new(&s);

    add_pools(&s, is_open);
    s.estimator = sw_estimator_new(from, is_open, may_scale, &s.arena);
    s.current = state_new(&s);
    s.trial = state_new(&s);
    s.packed = state_new(&s);
    read_state(&s, best, &first);
    copy_state(&s, &s.packed, &first);
    run_rounds(&s, &first, work);
    if (s.best.targets) {
        undo_needless_changes(&s);

        struct sw_arrangement full =
            sw_rearrange(from, s.best.targets, s.packed.counts, SW_EFFORT_FULL, NULL);
        read_state(&s, &full, &s.packed);
        if (s.packed.violations < first.violations ||
            (s.packed.score < first.score * (1 - LEAST_GAIN) && s.packed.cost < first.cost)) {
            sw_arrangement_done(best);
            *best = full;
        } else {
            sw_arrangement_done(&full);
        }
    }
    sw_arrangement_done(&s.best);
    sw_arena_done(&s.arena);
}

/* No estimate fits while a short pool stays short, which must not stop the other pools. So those go
 * first, and then each short pool joins them to see whether its pods can be made to fit. */
void sw_search(const struct sw_rearrangement *from, bool may_scale, struct sw_arrangement *best)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t count = from->fleet->pools.count;
    bool *is_open = SW_NEW(&scratch, bool, count);
    int64_t work = BASE_WORK + WORK_PER_WORKLOAD * (int64_t)from->demand->workloads.count;
    int short_pools = 0;

    for (size_t i = 0; i < count; i++)
        is_open[i] = from->movables->first_targets[i] != SIZE_MAX &&
                     !(i < best->pools.count && best->pools.items[i].is_short);
    search_among(from, is_open, may_scale, work, best);
    for (size_t i = 0; i < count && short_pools < MAX_SHORT_POOLS; i++) {
        if (is_open[i] || from->movables->first_targets[i] == SIZE_MAX)
            continue;
        short_pools++;
        is_open[i] = true;
        search_among(from, is_open, may_scale, work / MAX_SHORT_POOLS / 2, best);
        is_open[i] = !best->pools.items[i].is_short;
    }
}
