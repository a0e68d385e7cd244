/* workload.h: judges a workload's pod template, so that `kubectl apply` shows the verdict. */
#pragma once

#include "webhook/review.h"

/* It reviews any kind that has `spec.template` or `spec.jobTemplate`. */
sw_reviewer sw_review_workload;
