/* The peak and the p95 of sw_summarize(), against those of a sorted array. */
#include <math.h>
#include <stdlib.h>

#include "shared/engine/usage/stats.h"
#include "tests/support/testing.h"

static unsigned short seed[3] = {1, 2, 3};

static int below(int bound)
{
    return (int)(nrand48(seed) % bound);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void a_summary_is_that_of_the_sorted_values(void **state)
{
    for (int round = 0; round < 300; round++) {
        float values[500];
        size_t count = 1 + (size_t)below(500);

        for (size_t i = 0; i < count; i++)
            values[i] = (float)(round % 3 == 0 ? (int)i : below(1 + round));

        const struct sw_summary summary = sw_summarize(values, count);
        double rank = 0.95 * (double)(count - 1);
        qsort(values, count, sizeof *values, compare_floats);
        assert_near(summary.peak, values[count - 1]);
        assert_near(summary.p95,
                    values[(size_t)rank] +
                        (rank - floor(rank)) * (values[(size_t)ceil(rank)] - values[(size_t)rank]));
    }
}

int main(void)
{
    ADD_TEST(a_summary_is_that_of_the_sorted_values);
    return run_added();
}
