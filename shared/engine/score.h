/* score.h: how well a node suits a pod. */
#pragma once

#include "shared/engine/advice.h"

#define SW_SCORE_MAX 10

/* From 0 to SW_SCORE_MAX. `cluster` may be newer than `advice`, which may be NULL. */
int sw_score(const struct sw_cluster *cluster, const struct sw_advice *advice,
             const struct sw_pod *pod, const struct sw_host *host);
