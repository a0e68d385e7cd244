/* stats.h: summaries of a series of steps. */
#pragma once

#include "shared/engine/advice.h"

/* Skips NaN, and reorders `values`. The p95 is interpolated as PromQL's quantile_over_time does. */
struct sw_summary sw_summarize(float *values, size_t count);
