/* workload.h: judges a workload's pod template, so that its author sees the verdict at `kubectl
 * apply`. */
#pragma once

#include "webhook/review.h"

/* It reviews any kind that has `spec.template` or `spec.jobTemplate`. */
sw_reviewer sw_review_workload;
