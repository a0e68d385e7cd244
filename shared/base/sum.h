/* sum.h: sums of figures that may be unknown. */
#pragma once

#include <math.h>

/* Adds to a sum that is NaN until it has a first term. A term that is NaN is left out. */
static inline void sw_accumulate(double *sum, double term)
{
    if (!isnan(term))
        *sum = isnan(*sum) ? term : *sum + term;
}
