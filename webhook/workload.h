/* workload.h: gives a workload its pods' verdict at `kubectl apply`, where its author sees it. */
#pragma once

#include "webhook/review.h"

/* For any kind with `spec.template` or `spec.jobTemplate`. */
sw_reviewer sw_review_workload;
