/* reserve.h: judges a pod that is getting its node now, and reserves what it will hold there. This
 * is what keeps a cap exact, however many instances and requests there are. */
#pragma once

#include "shared/policy/verdict.h"
#include "webhook/review.h"

/* For a binding, at SW_STAGE_PLACEMENT, or for a new pod with nodeName, at SW_STAGE_ADMISSION. Call
 * it after sw_review_prepare(). If the reservation cannot be made, the pod is denied. If it needs a
 * worker, the context's `must_block` is set, and the verdict means nothing. */
SW_MUST_USE struct sw_verdict sw_review_and_reserve(struct sw_review *review,
                                                    const struct sw_pod *pod, enum sw_stage stage,
                                                    const char *node_name);

/* The same for a placed pod that is being changed to hold more. Only the cap is judged. */
SW_MUST_USE struct sw_verdict sw_reserve_increase(struct sw_review *review,
                                                  const struct sw_pod *pod);
