#include <math.h>
#include <stdlib.h>

#include "shared/model/packed_column.h"
#include "shared/model/packed_series.h"
#include "tests/support/testing.h"

enum {
    ROWS = 1200,
    COLUMNS = 4,
};

static unsigned short seed[3] = {1, 2, 3};

static int below(int bound)
{
    return (int)(nrand48(seed) % bound);
}

/* Steady, whole and large, in hundredths, or at one of a few levels that are far apart. */
static float value_for(int column)
{
    int level = below(1 + below(90));
    const float values[COLUMNS] = {7, (float)below(2000000), (float)(below(10001) / 100.0),
                                   (float)(level * level * 4001)};

    return values[column];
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

static void compare_with_a_plain_array(uint8_t block_bits)
{
    static float expected[ROWS][COLUMNS];
    struct sw_packed_series packed = {.columns = COLUMNS, .block_bits = block_bits};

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

static void a_packed_series_reads_as_a_plain_array_would(void **state)
{
    compare_with_a_plain_array(8);
    compare_with_a_plain_array(5);
}

static void a_few_levels_take_a_few_bits_however_far_apart(void **state)
{
    static const uint32_t levels[] = {1, 2, UINT32_MAX};
    uint32_t cells[SW_COLUMN_ROWS];
    unsigned char bytes[SW_COLUMN_MAX_BYTES + SW_COLUMN_SLACK] = {0};

    for (size_t row = 0; row < SW_COLUMN_ROWS; row++)
        cells[row] = levels[row % 3];

    const struct sw_packed_column column = sw_column_pack(cells, SW_COLUMN_ROWS, bytes);
    assert_int_equal(column.size, SW_COLUMN_ROWS * 2 / 8 + sizeof levels);
    for (size_t row = 0; row < SW_COLUMN_ROWS; row++)
        assert_int_equal(sw_column_cell(&column, bytes, row), levels[row % 3]);
}

int main(void)
{
    ADD_TEST(a_packed_series_reads_as_a_plain_array_would);
    ADD_TEST(a_few_levels_take_a_few_bits_however_far_apart);
    return run_added();
}
