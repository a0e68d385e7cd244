/* promql.h: builds selectors in which users' text stays text. */
#pragma once

#include "shared/model/labels.h"

/* Returns `METRIC{MATCHERS,EXTRA...}`. `matchers` is PromQL of our own, and may be empty. */
const char *sw_promql_selector(struct sw_arena *arena, const char *metric, const char *matchers,
                               const sw_labels *extra);

/* Returns `LABEL=~"..."`, which matches exactly the given values. */
const char *sw_promql_one_of(struct sw_arena *arena, const char *label, const sw_texts *values);
