/* annotations.h: the advice in plain words, as annotations that `kubectl describe` shows whole. */
#pragma once

#include "shared/engine/advice/advice.h"

#define SW_ANNOTATION_USAGE SW_PREFIX "gpu-usage"
#define SW_ANNOTATION_ADVICE SW_PREFIX "gpu-advice"
#define SW_ANNOTATION_PLACEMENT SW_PREFIX "gpu-placement"

/* With its key before it, a line stays under 130 characters. */
#define SW_ANNOTATION_WIDTH 100

/* NULL for a note that should not be there. */
struct sw_annotations {
    const char *usage, *advice;
    const char *placement; /* only on pods */
};

struct sw_annotations sw_node_annotations(const struct sw_node_advice *node,
                                          struct sw_arena *arena);

/* For each placed pod of the workload. */
struct sw_annotations sw_pod_annotations(const struct sw_advice *advice,
                                         const struct sw_workload_profile *profile,
                                         struct sw_arena *arena);

/* Whom a placed pod shares its GPUs with, and what to expect. `pod` is from the advice's view. */
const char *sw_placement_annotation(const struct sw_advice *advice, const struct sw_pod *pod,
                                    struct sw_arena *arena);
