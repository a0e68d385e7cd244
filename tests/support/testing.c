#include "tests/support/testing.h"

#include <math.h>

#include "shared/base/arena.h"

static struct sw_arena arena;
static SW_LIST(struct CMUnitTest) tests;

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if (!text || (strstr(text, part) != NULL) != wanted)
        fail_msg("%s:%d: expected %s\"%s\" in: %s", file, line, wanted ? "" : "no ", part,
                 text ? text : "NULL");
}

void check_near(double actual, double expected, const char *file, int line)
{
    if (isnan(expected) ? !isnan(actual) : !(fabs(actual - expected) <= 0.01))
        fail_msg("%s:%d: expected %g, got %g", file, line, expected, actual);
}

void add_rows(const void *rows, size_t count, size_t size, CMUnitTestFunction test)
{
    for (size_t i = 0; i < count; i++) {
        const void *row = (const char *)rows + i * size;

        *SW_PUSH(&arena, tests) = (struct CMUnitTest){
            .name = *(const char *const *)row, .test_func = test, .initial_state = (void *)row};
    }
}

int run_added(void)
{
    return tests.count == 0 ||
           _cmocka_run_group_tests("tests", tests.items, tests.count, NULL, NULL) != 0;
}
