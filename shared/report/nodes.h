/* nodes.h: the report of nodes. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/output.h"

/* With `pools` beside `items`. */
struct json_object *sw_report_nodes(const struct sw_analysis *analysis);

extern const struct sw_layouts sw_nodes_layouts;
