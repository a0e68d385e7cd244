/* stats.h: summaries of a series of steps. NaN stands for no data. */
#pragma once

#include <math.h>

#include "shared/base/macros.h"

struct sw_summary {
    size_t samples; /* the steps that have data */
    double mean, p95, peak;
};

/* Reorders `values`. The p95 is interpolated as PromQL's quantile_over_time does. */
struct sw_summary sw_summarize(float *values, size_t count);

/* A weighted mean. A zeroed one is empty, and its value is NaN. */
struct sw_mean {
    double sum, weight;
};

void sw_mean_add(struct sw_mean *mean, double value, double weight);
double sw_mean_of(const struct sw_mean *mean);

/* The same as fmaxf(), which the compiler cannot inline: NaN loses to any number. */
static inline float sw_larger(float a, float b)
{
    return a > b || isnan(b) ? a : b;
}
