#include "shared/model/quantity.h"
#include "tests/support/testing.h"

static const struct quantity_row {
    const char *text;
    int64_t value;
    const char *error;
} quantities[] = {
    {"2", .value = 2},
    {"+2", .value = 2},
    {"2.", .value = 2},
    {"1e0", .value = 1},
    {"2000m", .value = 2},
    {"0", .value = 0},
    {"-0", .value = 0},
    {"0e99999999999", .value = 0},
    {".5", .value = 1},
    {"1001m", .value = 2},
    {"1e-400", .value = 1},
    {"1k", .value = 1000},
    {"1Ki", .value = 1024},
    {"1.5Gi", .value = INT64_C(3) << 29},
    {"1E", .value = INT64_C(1000000000000000000)},
    {"1E3", .value = 1000},
    {"1e30", .value = SW_QUANTITY_MAX},
    {"99Ei", .value = SW_QUANTITY_MAX},
    {"1.00000000000000000000001", .value = 2},
    {"99999999999999999999999999999999999999999", .value = SW_QUANTITY_MAX},
    {"40GB", .error = "unknown suffix \"GB\""},
    {"1,5", .error = "unknown suffix"},
    {"1 ", .error = "unknown suffix"},
    {"two", .error = "not a quantity"},
    {".", .error = "not a quantity"},
    {"-1", .error = "negative"},
};

static void test_quantity(void **state)
{
    const struct quantity_row *row = *state;
    struct sw_error err = {0};
    int64_t value = 0;

    assert_int_equal(sw_quantity_parse(row->text, 1, &value, &err), row->error == NULL);
    assert_int_equal(value, row->value);
    assert_contains(err.message, row->error ? row->error : "");
}

int main(void)
{
    ADD_ROWS(quantities, test_quantity);
    return run_added();
}
