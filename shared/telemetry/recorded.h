/* recorded.h: reads what sliceward and kube-state-metrics have recorded about nodes and pods. */
#pragma once

#include "shared/model/history.h"
#include "shared/telemetry/prometheus.h"

/* Sets the records of a history that is not shared yet. If `previous`, which may be NULL, has some,
 * only the steps since then are read. It tries at most once a step, and on failure the history gets
 * those of `previous`, unless its window began later.
 *
 * `label` may be NULL. Otherwise its values on pods and namespaces are read too. */
SW_MUST_USE bool sw_records_read(const struct sw_prometheus *prometheus, struct sw_history *history,
                                 const struct sw_history *previous, const char *label,
                                 struct sw_error *err);
