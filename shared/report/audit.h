/* audit.h: which running pods break a rule, and what the rules do not cover. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/report/output.h"

/* `namespace` is NULL for all. A violation with no exemption sets `out->found_fault`. */
void sw_audit(const struct sw_cluster_state *cluster, const char *namespace, int64_t now,
              struct sw_output *out);
