/* testing.h: cmocka, and tables whose rows each run as a named test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "shared/base/text.h"

#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)
#define assert_near(actual, expected) check_near(actual, expected, __FILE__, __LINE__)

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);

/* Passes within 0.01. NaN is near only to NaN. */
void check_near(double actual, double expected, const char *file, int line);

/* Each row starts with its name. The test gets its row in `*state`. */
#define ADD_ROWS(rows, test) add_rows(rows, SW_COUNT(rows), sizeof(rows)[0], test)
#define ADD_TEST(test) add_rows(&(const char *){#test}, 1, 0, test)
void add_rows(const void *rows, size_t count, size_t size, CMUnitTestFunction test);

/* Runs what was added, and gives main() its result. It fails if nothing was added. */
int run_added(void);
