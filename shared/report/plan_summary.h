/* plan_summary.h: what a fleet's plan comes to, in a few sentences. */
#pragma once

#include "shared/report/runbook/waves.h"

/* One kind of change to one pool. */
struct sw_plan_action {
    enum sw_plan_action_kind {
        SW_ACTION_SCALE_TO_ZERO,
        SW_ACTION_ADD_NODES,
        SW_ACTION_RESLICE,
        SW_ACTION_RESIZE,
        SW_ACTION_REMOVE,
    } kind;
    const struct sw_planned_pool *pool; /* that gains or loses; NULL for the first two kinds */
    sw_texts names;                     /* of its nodes, or "NAMESPACE/NAME" of its workloads */
    double monthly_savings;             /* only removing nodes saves anything; else NaN */
    int64_t gpus_freed;
    double speed;     /* the least that a resized workload should keep; else NaN */
    const char *text; /* a sentence */
};

struct sw_plan_summary {
    sw_texts result;  /* the bill or the GPUs, now and after, and what changes */
    sw_texts caveats; /* what is in its way, what headroom costs, and what the plan does not know */

    /* By kind, which is the order to do them in, and then with the largest first. */
    SW_LIST(struct sw_plan_action) actions;

    sw_texts not_resized; /* one for each reason, with the commonest first */
};

/* The result lives in `arena`. Its texts are not yet safe for a terminal. */
struct sw_plan_summary sw_plan_summary_of(const struct sw_fleet_plan *plan,
                                          const struct sw_waves *waves, struct sw_arena *arena);

/* Such as "whole", "time-slicing x4" or "2x3g.40gb". */
const char *sw_pool_layout_text(const struct sw_planned_pool *pool, struct sw_arena *arena);
