/* annotations.h: the advice in plain words, for `kubectl describe`. */
#pragma once

#include "shared/engine/engine.h"

#define SW_ANNOTATION_USAGE SW_PREFIX "gpu-usage"
#define SW_ANNOTATION_ADVICE SW_PREFIX "gpu-advice"
#define SW_ANNOTATION_PLACEMENT SW_PREFIX "gpu-placement"

/* kubectl cuts longer lines short. With the key before it, this keeps one under 130 characters. */
#define SW_ANNOTATION_WIDTH 100

/* An annotation that should not be there has no text. */
struct sw_annotations {
    struct sw_message usage, advice;
    struct sw_message placement; /* only on pods */
    struct sw_message removable; /* only on nodes */
};

/* `decision` may be NULL. */
struct sw_annotations sw_node_annotations(const struct sw_node_advice *node,
                                          const struct sw_node_decision *decision,
                                          struct sw_arena *arena);

/* These are the same for every placed pod of the workload, and lack `placement`. */
struct sw_annotations sw_pod_annotations(const struct sw_analysis *analysis,
                                         const struct sw_workload_advice *workload,
                                         struct sw_arena *arena);

/* Whom a placed pod shares its GPUs with, and what to expect. `pod` is from the analysis. There is
 * no message for a pod whose GPUs NVIDIA's device plugin did not hand out. */
struct sw_message sw_placement_annotation(const struct sw_analysis *analysis,
                                          const struct sw_pod *pod, struct sw_arena *arena);

/* Returns a message's text as it is written: in lines of at most SW_ANNOTATION_WIDTH bytes. */
const char *sw_annotation_wrap(const char *text, struct sw_arena *arena);
