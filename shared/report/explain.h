/* explain.h: every GPU node's verdict and score for one pod, with the cost terms behind them. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/output.h"

/* `pod` requests GPUs. If it is bound, it is scored as if it were placed again. */
void sw_explain(const struct sw_analysis *analysis, const struct sw_pod *pod,
                struct sw_output *out);
