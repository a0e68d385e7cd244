/* accounts.h: the scorecard and the chargeback report. */
#pragma once

#include "shared/engine/usage/join.h"
#include "shared/report/output.h"
#include "shared/telemetry/scorecard_queries.h"

/* One window of the scorecard. */
struct sw_period {
    const struct sw_join *join;
    struct sw_scorecard_queries queries;
    bool is_now; /* the cluster keeps no history, so only then is the queue known */
};

/* `baseline` may be NULL. */
struct json_object *sw_report_scorecard(const struct sw_period *period,
                                        const struct sw_period *baseline);

/* By namespace if `label` is NULL. With `namespace` set, only that row. */
struct json_object *sw_report_chargeback(const struct sw_join *join, const char *label,
                                         const char *namespace);

extern const struct sw_layouts sw_scorecard_layouts, sw_chargeback_layouts;
