#include "shared/engine/usage/least_squares.h"

#include <math.h>
#include <string.h>

enum {
    TRIALS = 16, /* solved side by side, in one pass over the terms */

    /* A thorough solve visits about this many terms, within these limits on its sweeps. */
    TERM_VISITS = 4000000,
    MIN_SWEEPS = 30,
    MAX_SWEEPS = 200,
    ROUGH_DIVISOR = 4,

    MAX_DENSE_UNKNOWNS = 128,
    DENSE_SWEEP_FACTOR = 20,
};

/* Successive over-relaxation: each move goes this far past the best value, which about trebles the
 * speed at which a change travels along a chain of equations. */
#define RELAXATION 1.5F

/* A sweep that moves no unknown by more than this share of the range is the last. */
#define PRECISION 2e-5F

struct entry {
    uint32_t row;
    float count;
};

/* Unknowns that no chain of equations links are solved apart. So a small group converges at its own
 * pace, and its result does not depend on the others.
 *
 * A sweep's time goes on cache misses. So each unknown has a column and each equation a row, and
 * both are numbered in the order in which a sweep meets them. */
struct sw_system {
    size_t equations, unknowns;
    size_t sweeps;         /* of a thorough solve */
    struct entry *entries; /* by column */
    size_t *first_entry;   /* of each column, and then the end */
    uint32_t *unknown_in;  /* each column */
    uint32_t *row_of;      /* each equation */
    size_t *first_in_group;
};

/* Turns the count at each index into the offset at which that index's items end. Filling each index
 * backwards then leaves the offsets at which they start. */
static void accumulate(size_t *offsets, size_t count)
{
    for (size_t i = 1; i <= count; i++)
        offsets[i] += offsets[i - 1];
}

static uint32_t group_of(uint32_t *parents, uint32_t unknown)
{
    while (parents[unknown] != unknown) {
        parents[unknown] = parents[parents[unknown]];
        unknown = parents[unknown];
    }
    return unknown;
}

/* A group is numbered after one of its unknowns, so most numbers have an empty group. */
static void find_groups(struct sw_system *system, const sw_terms *terms)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    uint32_t *parents = SW_NEW(&scratch, uint32_t, system->unknowns);
    const struct sw_term **first_terms =
        SW_NEW(&scratch, const struct sw_term *, system->equations);

    for (uint32_t i = 0; i < system->unknowns; i++)
        parents[i] = i;
    SW_EACH (term, *terms) {
        if (!first_terms[term->equation])
            first_terms[term->equation] = term;

        uint32_t group = group_of(parents, first_terms[term->equation]->unknown);
        parents[group_of(parents, term->unknown)] = group;
    }
    for (uint32_t i = 0; i < system->unknowns; i++)
        system->first_in_group[group_of(parents, i)]++;
    accumulate(system->first_in_group, system->unknowns);
    for (uint32_t i = (uint32_t)system->unknowns; i-- > 0;)
        system->unknown_in[--system->first_in_group[group_of(parents, i)]] = i;
}

static void add_entries(struct sw_system *system, const sw_terms *terms)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    uint32_t *column_of = SW_NEW(&scratch, uint32_t, system->unknowns), rows = 0;

    for (uint32_t column = 0; column < system->unknowns; column++)
        column_of[system->unknown_in[column]] = column;
    SW_EACH (term, *terms)
        system->first_entry[column_of[term->unknown]]++;
    accumulate(system->first_entry, system->unknowns);
    SW_EACH (term, *terms)
        system->entries[--system->first_entry[column_of[term->unknown]]] =
            (struct entry){term->equation, term->count};

    /* So far an entry's row is its equation's number. */
    for (size_t i = 0; i < system->equations; i++)
        system->row_of[i] = UINT32_MAX;
    for (size_t i = 0; i < terms->count; i++) {
        uint32_t *row = &system->row_of[system->entries[i].row];

        if (*row == UINT32_MAX)
            *row = rows++;
        system->entries[i].row = *row;
    }
    for (size_t i = 0; i < system->equations; i++)
        if (system->row_of[i] == UINT32_MAX)
            system->row_of[i] = rows++;
}

const struct sw_system *sw_system_new(const sw_terms *terms, size_t equations, size_t unknowns,
                                      struct sw_arena *arena)
{
    struct sw_system *system = SW_NEW(arena, struct sw_system, 1);

    *system = (struct sw_system){
        .equations = equations,
        .unknowns = unknowns,
        .sweeps = SW_MIN(MAX_SWEEPS, SW_MAX(MIN_SWEEPS, TERM_VISITS / (terms->count + 1))),
        .entries = SW_NEW(arena, struct entry, terms->count),
        .first_entry = SW_NEW(arena, size_t, unknowns + 1),
        .unknown_in = SW_NEW(arena, uint32_t, unknowns),
        .row_of = SW_NEW(arena, uint32_t, equations),
        .first_in_group = SW_NEW(arena, size_t, unknowns + 1),
    };
    find_groups(system, terms);
    add_entries(system, terms);
    return system;
}

/* Coordinate descent on `width` problems that differ only in their totals. */
struct descent {
    const struct sw_system *system;
    const float *weights; /* of each row */
    float *values;        /* `width` for each column */
    float *residuals;     /* `width` for each row */
    float least, tolerance;
    size_t sweeps;
};

/* Moves one unknown towards its best value while the others stay. Returns true if it moved
 * noticeably. It is inlined so that `width` is a constant, and the loops over it become vector
 * instructions. */
__attribute__((always_inline)) static inline bool improve(const struct descent *descent,
                                                          size_t column, size_t width)
{
    const struct sw_system *system = descent->system;
    const struct entry *first = &system->entries[system->first_entry[column]],
                       *end = &system->entries[system->first_entry[column + 1]];
    float moves[TRIALS] = {0}, curvature = 0, *values = &descent->values[column * width];
    const float least = descent->least, tolerance = descent->tolerance;
    int moved = 0;

    for (const struct entry *entry = first; entry < end; entry++) {
        const float *residuals = &descent->residuals[entry->row * width];
        float weight = descent->weights[entry->row] * entry->count;

        curvature += weight * entry->count;
#pragma GCC unroll 4
        for (size_t i = 0; i < width; i++)
            moves[i] += weight * residuals[i];
    }
    if (curvature <= 0)
        return false;

    float gain = RELAXATION / curvature;
    for (size_t i = 0; i < width; i++) {
        float move = moves[i] * gain, limit = least - values[i];

        moves[i] = SW_MAX(move, limit);
        values[i] += moves[i];
        moved |= fabsf(moves[i]) > tolerance;
    }
    for (const struct entry *entry = first; entry < end; entry++) {
        float *residuals = &descent->residuals[entry->row * width], count = entry->count;

#pragma GCC unroll 4
        for (size_t i = 0; i < width; i++)
            residuals[i] -= count * moves[i];
    }
    return moved != 0;
}

/* A group's normal equations. Where a few workloads meet in many equations, these are far smaller
 * than the terms. Such a group is also ill-conditioned, so it needs the many sweeps that they make
 * affordable. */
struct normal_equations {
    size_t first_column, count;
    double *products;  /* of each two unknowns' columns */
    double *gradients; /* `width` for each unknown */
};

/* `column` has a zero for each of the system's rows, before and after. */
static void fill_normal_row(const struct descent *descent, const struct normal_equations *normal,
                            size_t row, size_t width, float *column)
{
    const struct entry *entries = descent->system->entries;
    const size_t *first = &descent->system->first_entry[normal->first_column];

    for (size_t at = first[row]; at < first[row + 1]; at++) {
        size_t equation = entries[at].row;

        column[equation] = descent->weights[equation] * entries[at].count;
        for (size_t i = 0; i < width; i++)
            normal->gradients[row * width + i] +=
                (double)column[equation] * descent->residuals[equation * width + i];
    }
    for (size_t other = 0; other <= row; other++) {
        double product = 0;

        for (size_t at = first[other]; at < first[other + 1]; at++)
            product += (double)column[entries[at].row] * entries[at].count;
        normal->products[row * normal->count + other] = product;
        normal->products[other * normal->count + row] = product;
    }
    for (size_t at = first[row]; at < first[row + 1]; at++)
        column[entries[at].row] = 0;
}

/* The same as improve(), but it leaves the residuals behind. */
__attribute__((always_inline)) static inline bool
improve_normal(const struct descent *descent, const struct normal_equations *normal, size_t row,
               size_t width)
{
    const double *products = &normal->products[row * normal->count];
    float *values = &descent->values[(normal->first_column + row) * width];
    double moves[TRIALS];
    bool moved = false;

    if (products[row] <= 0)
        return false;
    for (size_t i = 0; i < width; i++) {
        double move = normal->gradients[row * width + i] / products[row];
        double limit = (double)descent->least - values[i];

        moves[i] = SW_MAX(move, limit);
        values[i] += (float)moves[i];
        moved |= fabs(moves[i]) * DENSE_SWEEP_FACTOR > descent->tolerance;
    }
    for (size_t other = 0; other < normal->count; other++) {
        double product = products[other], *gradients = &normal->gradients[other * width];

        for (size_t i = 0; i < width; i++)
            gradients[i] -= product * moves[i];
    }
    return moved;
}

static bool is_dense(const struct sw_system *system, size_t first_column, size_t count)
{
    size_t terms = system->first_entry[first_column + count] - system->first_entry[first_column];

    return count > 1 && count <= MAX_DENSE_UNKNOWNS && count * count <= 2 * terms;
}

__attribute__((always_inline)) static inline void descend(const struct descent *descent,
                                                          size_t width)
{
    const struct sw_system *system = descent->system;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    float *column = SW_NEW(&scratch, float, system->equations);
    struct normal_equations normal = {
        .products = SW_NEW(&scratch, double, (size_t)MAX_DENSE_UNKNOWNS *MAX_DENSE_UNKNOWNS),
        .gradients = SW_NEW(&scratch, double, MAX_DENSE_UNKNOWNS *width)};

    for (size_t group = 0; group < system->unknowns; group++) {
        normal.first_column = system->first_in_group[group];
        normal.count = system->first_in_group[group + 1] - system->first_in_group[group];

        bool dense = is_dense(system, normal.first_column, normal.count), moved = true;
        size_t sweeps = descent->sweeps * (dense ? DENSE_SWEEP_FACTOR : 1);

        for (size_t row = 0; dense && row < normal.count; row++) {
            memset(&normal.gradients[row * width], 0, width * sizeof *normal.gradients);
            fill_normal_row(descent, &normal, row, width, column);
        }
        for (size_t sweep = 0; moved && sweep < sweeps; sweep++) {
            moved = false;
            for (size_t row = 0; row < normal.count; row++)
                moved |= dense ? improve_normal(descent, &normal, row, width)
                               : improve(descent, normal.first_column + row, width);
        }
    }
}

/* Adds each row's left-hand side to `sums`. */
static void add_sums(const struct sw_system *system, const float *values, size_t width, float *sums)
{
    for (size_t column = 0; column < system->unknowns; column++)
        for (size_t at = system->first_entry[column]; at < system->first_entry[column + 1]; at++)
            for (size_t i = 0; i < width; i++)
                sums[system->entries[at].row * width + i] +=
                    system->entries[at].count * values[column * width + i];
}

static const float *weights_of(const struct sw_system *system,
                               const struct sw_observation *observations, struct sw_arena *arena)
{
    float *weights = SW_NEW(arena, float, system->equations);

    for (size_t i = 0; i < system->equations; i++)
        weights[system->row_of[i]] = observations[i].weight;
    return weights;
}

void sw_system_solve(const struct sw_system *system, const struct sw_observation *observations,
                     float range, enum sw_effort effort, float *values, float *sums)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    float *by_column = SW_NEW(&scratch, float, system->unknowns);
    float *residuals = SW_NEW(&scratch, float, system->equations);
    float *by_row = SW_NEW(&scratch, float, system->equations);

    for (size_t column = 0; column < system->unknowns; column++)
        by_column[column] = values[system->unknown_in[column]];
    add_sums(system, by_column, 1, residuals);
    for (size_t i = 0; i < system->equations; i++) {
        float *residual = &residuals[system->row_of[i]];

        *residual = observations[i].weight > 0 ? observations[i].total - *residual : 0;
    }
    descend(&(struct descent){system, weights_of(system, observations, &scratch), by_column,
                              residuals, .least = 0, .tolerance = PRECISION * range,
                              .sweeps = system->sweeps / (effort == SW_ROUGH ? ROUGH_DIVISOR : 1)},
            1);
    add_sums(system, by_column, 1, by_row);
    for (size_t column = 0; column < system->unknowns; column++)
        values[system->unknown_in[column]] = by_column[column];
    for (size_t i = 0; i < system->equations; i++)
        sums[i] = by_row[system->row_of[i]];
}

/* Returns 1 or -1 for each trial, from the bits of SplitMix64's output function. */
static float sign_of(uint64_t seed, size_t trial)
{
    seed = (seed ^ seed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    seed = (seed ^ seed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (seed ^ seed >> 31) >> trial & 1 ? 1 : -1;
}

/* The trials have no bound at 0, so each one is linear. Starting at the made-up values with totals
 * of pure error is then the same as starting at 0 with their totals, and what is left is the miss.
 */
void sw_system_errors(const struct sw_system *system, const struct sw_observation *observations,
                      float range, const uint64_t *ids, float *errors)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    float *misses = SW_NEW(&scratch, float, system->unknowns *TRIALS);
    float *residuals = SW_NEW(&scratch, float, system->equations *TRIALS);

    for (size_t i = 0; i < system->unknowns * TRIALS; i++)
        misses[i] = range * sign_of(ids[system->unknown_in[i / TRIALS]], i % TRIALS);
    add_sums(system, misses, TRIALS, residuals);
    for (size_t i = 0; i < system->equations * TRIALS; i++) {
        const struct sw_observation *seen = &observations[i / TRIALS];
        float error = seen->noise * sign_of(seen->id, i % TRIALS) +
                      seen->misfit * sign_of(seen->source_id, TRIALS + i % TRIALS);
        float *residual = &residuals[(size_t)system->row_of[i / TRIALS] * TRIALS + i % TRIALS];

        *residual = seen->weight > 0 ? error - *residual : 0;
    }
    descend(&(struct descent){system, weights_of(system, observations, &scratch), misses, residuals,
                              .least = -INFINITY, .tolerance = 10 * PRECISION * range,
                              .sweeps = system->sweeps},
            TRIALS);
    for (size_t column = 0; column < system->unknowns; column++) {
        float squares = 0;

        for (size_t i = column * TRIALS; i < (column + 1) * TRIALS; i++)
            squares += misses[i] * misses[i];
        errors[system->unknown_in[column]] = sqrtf(squares / TRIALS);
    }
}
