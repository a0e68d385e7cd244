#include "shared/engine/usage/least_squares.h"

#include <math.h>

#include "tests/support/testing.h"

enum {
    SIZE = 3
};

static const struct row {
    const char *name;
    float counts[SIZE][SIZE], totals[SIZE], weights[SIZE], noise;
    float values[SIZE]; /* NaN for one that the equations do not determine */
    float error;        /* of the first unknown, to within a half */
} rows[] = {
    /* clang-format off */
    {"an exact solution", {{1, 1, 0}, {0, 1, 1}, {1, 0, 1}}, {65, 30, 85}, {1, 1, 1}, .values = {60, 5, 25}},
    {"an unknown that counts twice", {{2, 1, 0}, {0, 1, 0}, {0, 0, 1}}, {50, 10, 7}, {1, 1, 1}, .values = {20, 10, 7}},
    {"no value is negative", {{1, 0, 0}, {1, 1, 0}, {0, 0, 1}}, {30, 20, 0}, {1, 1, 1}, .values = {25, 0, 0}},
    {"weights", {{1, 0, 0}, {1, 0, 0}, {0, 1, 0}}, {10, 20, 5}, {3, 1, 1}, .values = {12.5F, 5, NAN}},
    {"an equation of weight 0 is ignored", {{1, 0, 0}, {1, 1, 0}, {0, 0, 1}}, {10, NAN, 5}, {1, 0, 1}, .values = {10, NAN, 5}},
    {"two that are always together", {{1, 0, 0}, {1, 1, 1}, {0, 2, 2}}, {10, 50, 80}, {1, 1, 1}, .values = {10, NAN, NAN}},
    {"a group's unknowns and equations are not neighbours", {{1, 0, 1}, {0, 1, 0}, {0, 0, 1}}, {30, 7, 20}, {1, 1, 1}, .values = {10, 7, 20}},
    {"an equation with no terms", {{0, 0, 0}, {0, 0, 1}, {1, 0, 0}}, {9, 7, 20}, {1, 1, 1}, .values = {20, NAN, 7}},
    {"noise adds up in a difference", {{1, 1, 1}, {0, 1, 0}, {0, 0, 1}}, {30, 10, 10}, {1, 1, 1}, 2, .values = {10, 10, 10}, .error = 3.46F},
    /* clang-format on */
};

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_observation observations[SIZE];
    float values[SIZE] = {0}, sums[SIZE], errors[SIZE];
    sw_terms terms = {0};

    for (uint32_t i = 0; i < SIZE; i++) {
        observations[i] =
            (struct sw_observation){row->totals[i], row->weights[i], row->noise, .id = 10 + i};
        for (uint32_t j = 0; j < SIZE; j++)
            if (row->counts[i][j] > 0)
                *SW_PUSH(&arena, terms) = (struct sw_term){i, j, row->counts[i][j]};
    }

    const struct sw_system *system = sw_system_new(&terms, SIZE, SIZE, &arena);
    sw_system_solve(system, observations, 100, SW_THOROUGH, values, sums);
    sw_system_errors(system, observations, 100, (const uint64_t[]){1, 2, 3}, errors);
    for (size_t i = 0; i < SIZE; i++) {
        const float *counts = row->counts[i];

        assert_float_equal(
            sums[i], counts[0] * values[0] + counts[1] * values[1] + counts[2] * values[2], 0.001);
        assert_int_equal(errors[i] > 30, isnan(row->values[i]) != 0);
        if (!isnan(row->values[i]))
            assert_float_equal(values[i], row->values[i], 0.05);
    }
    assert_float_equal(errors[0], row->error, 0.1 + row->error / 2);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
