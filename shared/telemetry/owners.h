/* owners.h: asks kube-state-metrics which workload each pod in a history belongs to. It knows even
 * after the pod is gone. */
#pragma once

#include "shared/telemetry/draft.h"
#include "shared/telemetry/prometheus.h"

/* Looks up the series that have not been looked up yet. Finding nothing is no failure. */
SW_MUST_USE bool sw_owners_read(const struct sw_prometheus *prometheus, struct sw_draft *draft,
                                struct sw_error *err);
