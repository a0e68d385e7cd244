/* node_metrics.h: what each GPU node is at this moment, as metrics. Prometheus keeps them, so that
 * a report can price each hour by what the node was then (docs/costs.md). */
#pragma once

#include "shared/base/buf.h"
#include "shared/model/cluster_state.h"

/* Writes Prometheus's text format. Every instance writes the same series. While
 * `awaits_opencost` is set, only the config's prices are written. */
void sw_node_metrics_write(struct sw_buf *out, const struct sw_cluster_state *cluster,
                           bool awaits_opencost, int64_t now);
