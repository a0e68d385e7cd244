/* audit.h: which running pods break a rule, and where the rules do not reach. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/report/output.h"

/* `namespace` is NULL for all. `breached` says whether a pod breaks a rule with no exemption. */
struct json_object *sw_audit(const struct sw_cluster_state *cluster, const char *namespace,
                             int64_t now, bool *violated);

extern const struct sw_layouts sw_audit_layouts;
