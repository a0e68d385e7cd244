/* explain.h: every GPU node's verdict and score for one pod, with the cost terms behind them. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/output.h"

/* `pod` requests GPUs and is not bound. `runs_on` names the node that it really runs on, or is
 * empty. */
void sw_explain(const struct sw_analysis *analysis, const struct sw_pod *pod, const char *runs_on,
                struct sw_output *out);
