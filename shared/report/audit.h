/* audit.h: which running pods break a rule, and what the rules do not cover. */
#pragma once

#include "shared/policy/verdict.h"
#include "shared/report/output.h"

/* The pods of one workload that break one rule. */
struct sw_violation {
    const char *namespace;
    struct sw_workload workload;
    struct sw_finding finding; /* that of its first pod */
    sw_texts pods, nodes;
};
typedef SW_LIST(struct sw_violation *) sw_violations;

/* Returns those with no exemption, in all namespaces. They live in `arena`. */
sw_violations sw_violations_of(const struct sw_cluster_state *cluster, int64_t now,
                               struct sw_arena *arena);

/* `namespace` is NULL for all. A violation with no exemption sets `out->found_fault`. */
void sw_audit(const struct sw_cluster_state *cluster, const char *namespace, int64_t now,
              struct sw_output *out);
