/* stats.h: summaries of a series of steps. */
#pragma once

#include "shared/engine/advice/advice.h"

/* Skips NaN, and reorders `values`. The p95 is interpolated as PromQL's quantile_over_time does. */
struct sw_summary sw_summarize(float *values, size_t count);

/* A zeroed one is empty. */
struct sw_mean {
    double sum, weight;
};

/* NaN adds nothing. */
void sw_mean_add(struct sw_mean *mean, double value, double weight);

/* NaN if it is empty. */
double sw_mean_of(const struct sw_mean *mean);

/* As fmaxf(), which the compiler cannot inline: NaN loses to any number. */
static inline float sw_larger(float a, float b)
{
    return a > b || isnan(b) ? a : b;
}
