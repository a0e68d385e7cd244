/* explain.h: every node's verdict and score for one pod, with the terms behind them. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/output.h"

/* `pod` asks for GPUs and is not bound. `runs_on` names the node that it really has, or
 * is empty. */
struct json_object *sw_explain(const struct sw_analysis *analysis, const struct sw_pod *pod,
                               const char *runs_on);

extern const struct sw_layouts sw_explain_layouts;
