/* quantity.h: Kubernetes resource quantities, such as "2", "500m", "40Gi" and "1e3". */
#pragma once

#include "shared/base/error.h"

/* Larger quantities, and sums of them, stop here. */
#define SW_QUANTITY_MAX (INT64_C(1) << 60)

/* Stores the quantity times `scale` (1000 gives millicores), rounded up as Kubernetes does.
 * A negative quantity is an error. */
SW_MUST_USE bool sw_quantity_parse(const char *text, int64_t scale, int64_t *value,
                                   struct sw_error *err);

static inline int64_t sw_quantity_multiply(int64_t a, int64_t b)
{
    return b > 0 && a > SW_QUANTITY_MAX / b ? SW_QUANTITY_MAX : a * b;
}

static inline int64_t sw_quantity_add(int64_t a, int64_t b)
{
    return SW_MIN(a + b, SW_QUANTITY_MAX);
}
