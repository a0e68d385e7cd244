/* owners.h: asks kube-state-metrics which workload each pod in a history belongs to. It knows even
 * after the pod is gone. */
#pragma once

#include "shared/telemetry/history_builder.h"
#include "shared/telemetry/prometheus.h"

/* Looks up the series that have not been looked up yet. It succeeds even if it finds nothing. */
SW_MUST_USE bool sw_owners_read(const struct sw_prometheus *prometheus,
                                struct sw_history_builder *builder, struct sw_error *err);
