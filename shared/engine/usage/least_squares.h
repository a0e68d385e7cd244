/* least_squares.h: weighted non-negative least squares for a large, sparse system, and how far each
 * unknown can be trusted. Time and memory grow with the number of terms. */
#pragma once

#include "shared/base/arena.h"

/* An equation holds an unknown `count` times. No two terms have the same equation and unknown. */
struct sw_term {
    uint32_t equation, unknown;
    float count;
};

typedef SW_LIST(struct sw_term) sw_terms;

/* One equation's right-hand side. An equation of weight 0 is ignored, whatever else it holds. */
struct sw_observation {
    float total, weight;
    float noise;  /* the standard error of `total` */
    float misfit; /* an error that repeats in every equation of the same source */
    uint64_t id;  /* these two seed the random trials, so that a result is repeatable */
    uint64_t source_id;
};

struct sw_system;

/* The system lives in `arena`, and does not keep `terms`. */
const struct sw_system *sw_system_new(const sw_terms *terms, size_t equations, size_t unknowns,
                                      struct sw_arena *arena);

enum sw_effort {
    SW_ROUGH, /* a few sweeps, for a result that is refined later */
    SW_THOROUGH,
};

/* Improves `values`, which may start at 0 or at an earlier solution. `range` is the most that an
 * unknown could be, and sets the precision. It stores each equation's left-hand side in `sums`. */
void sw_system_solve(const struct sw_system *system, const struct sw_observation *observations,
                     float range, enum sw_effort effort, float *values, float *sums);

/* Stores each unknown's standard error. It makes up values across the whole range, works out their
 * totals, adds each equation's errors, and sees how closely the solver gets the values back. So an
 * unknown that the equations do not determine has an error of the order of `range`, even if they
 * hold exactly. One that a thorough solve does not reach in time has a large error too. `ids` has a
 * seed for each unknown. */
void sw_system_errors(const struct sw_system *system, const struct sw_observation *observations,
                      float range, const uint64_t *ids, float *errors);
