/* nodes.h: the nodes and pools that `report nodes`, the page and the read API show. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/table.h"

/* Sums the nodes by pool. The table lives in `arena`. */
struct sw_table sw_pools_table(const struct sw_analysis *analysis, struct sw_arena *arena);

/* Both return a new object: one of the report's `items`, or the report with its `pools`. */
struct json_object *sw_node_encode(const struct sw_analysis *analysis,
                                   const struct sw_node_advice *node);
struct json_object *sw_nodes_encode(const struct sw_analysis *analysis);
