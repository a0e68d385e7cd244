#include <math.h>
#include <stdlib.h>

#include "shared/model/packed_series.h"
#include "tests/support/testing.h"

enum {
    ROWS = 1200,
    COLUMNS = 3,
};

static unsigned short seed[3] = {1, 2, 3};

static int below(int bound)
{
    return (int)(nrand48(seed) % bound);
}

/* Steady, whole and large, or in hundredths. */
static float value_for(int column)
{
    return column == 0 ? 7 : column == 1 ? (float)below(2000000) : (float)(below(10001) / 100.0);
}

static void assert_holds(const struct sw_packed_series *packed, float expected[ROWS][COLUMNS])
{
    for (int row = 0; row < ROWS; row++) {
        float values[COLUMNS];

        sw_packed_series_read(packed, row, values);
        for (int column = 0; column < COLUMNS; column++)
            if (values[column] != expected[row][column] &&
                !(isnan(values[column]) && isnan(expected[row][column])))
                fail_msg("row %d holds %f, not %f", row, values[column], expected[row][column]);
    }
}

static void blank(float expected[ROWS][COLUMNS], int first, int end)
{
    for (int row = first; row < end; row++)
        for (int column = 0; column < COLUMNS; column++)
            expected[row][column] = NAN;
}

static void a_packed_series_reads_as_a_plain_array_would(void **state)
{
    static float expected[ROWS][COLUMNS];
    struct sw_packed_series packed = {.columns = COLUMNS};

    blank(expected, 0, ROWS);
    for (int round = 0; round < 400; round++) {
        struct sw_packed_value values[60];
        int count = below(60), span = 1 + below(round % 2 ? 20 : 600), first = below(ROWS - span);

        for (int i = 0; i < count; i++) {
            int row = first + below(span), column = below(COLUMNS);

            values[i] = (struct sw_packed_value){row, (uint8_t)column, value_for(column)};
            expected[row][column] = fmaxf(expected[row][column], values[i].value);
        }
        sw_packed_series_add(&packed, values, (size_t)count);
        if (below(8) == 0) {
            int from = below(ROWS / 2), end = from + below(ROWS - from);
            struct sw_packed_series part = sw_packed_series_part(&packed, from, end);

            assert_holds(&packed, expected);
            sw_packed_series_done(&packed);
            packed = part;
            blank(expected, 0, from);
            blank(expected, end, ROWS);
        }
        assert_holds(&packed, expected);
    }
    sw_packed_series_done(&packed);
}

int main(void)
{
    ADD_TEST(a_packed_series_reads_as_a_plain_array_would);
    return run_added();
}
