/* notes.h: the advice in plain words, as annotations that `kubectl describe` shows whole. */
#pragma once

#include "shared/engine/advice.h"

#define SW_NOTE_USAGE SW_PREFIX "gpu-usage"
#define SW_NOTE_ADVICE SW_PREFIX "gpu-advice"

/* With its key before it, a line stays under 130 characters. */
#define SW_NOTE_WIDTH 100

/* NULL for a note that should not be there. */
struct sw_notes {
    const char *usage, *advice;
};

struct sw_notes sw_node_notes(const struct sw_node_advice *node, struct sw_arena *arena);

/* For each placed pod of the workload. */
struct sw_notes sw_pod_notes(const struct sw_advice *advice, const struct sw_profile *profile,
                             struct sw_arena *arena);
