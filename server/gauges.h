/* gauges.h: the engine's totals, as metrics. No label names a workload or a node. */
#pragma once

#include "shared/engine/engine.h"

void sw_gauges_export(const struct sw_analysis *analysis);
