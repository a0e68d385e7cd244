/* nodes.h: the report of nodes. */
#pragma once

#include "shared/engine/advice/advice.h"
#include "shared/report/output.h"

/* With `pools` beside `items`. */
struct json_object *sw_report_nodes(const struct sw_advice *advice);

extern const struct sw_layouts sw_nodes_layouts;
