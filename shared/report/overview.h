/* overview.h: what `sliceward report` says first: the bill, its idle part, what the fleet plan
 * saves, what to do, and which rules are broken. The screen, the JSON and the page are made from
 * it.
 *
 * Money is in USD a month, and NaN where it is unknown. No text is safe for a terminal or for HTML
 * yet. A command is a line for the shell, with the flags that name this cluster and this window. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/audit.h"
#include "shared/report/plan_summary.h"

enum {
    SW_OVERVIEW_MAX_ACTIONS = 3
};

struct sw_overview_inputs {
    const struct sw_analysis *analysis;

    /* Words for the shell, such as "--context staging". Each may be NULL. */
    const char *cluster_flags; /* which every command takes */
    const char *window_flags;  /* which only the commands that read a window take */

    const char *prometheus; /* where the history is from; NULL if there is none */

    bool lacks_pods; /* the snapshot was made without them */

    /* A plan to describe in place of the default one, or NULL. The overview then has no actions. */
    const struct sw_fleet_plan *plan;
};

struct sw_overview_action {
    /* The first three are the plan's stages, and each counts on those before it. */
    enum sw_overview_action_kind {
        SW_DO_CONSOLIDATE,
        SW_DO_RIGHTSIZE,
        SW_DO_SCALE_TO_ZERO,
        SW_DO_FIX_TELEMETRY,
        SW_DO_ADD_PRICES,
        SW_DO_UNPIN_NODES,
    } kind;
    const char *text; /* a sentence, without the saving */
    double monthly_savings;
    int64_t gpus_freed;
    const char *command;
};

struct sw_broken_rule {
    const char *rule; /* first, for sorting */
    size_t workloads, pods;
    const char *example; /* "NAMESPACE/NAME" of its first workload */
};

struct sw_overview {
    size_t nodes, unpriced_nodes, unmeasured_nodes;
    int64_t gpus;
    double bill; /* of today's nodes that have a price */

    /* The GPU time that did no work during the window, held or not, on today's nodes. It counts
     * only nodes that were measured, so it is at most the bill. */
    double idle_cost, idle_gpus;

    /* The GPUs that no pod holds now. This needs no history. */
    double unallocated_cost, unallocated_gpus;

    /* If this is set, only the bill is known. The plan would remove every node, so never show it.
     */
    bool lacks_pods;

    /* What `sliceward plan` gives with no flag of its own. */
    const struct sw_fleet_plan *plan;
    struct sw_plan_summary summary;
    double monthly_savings;

    SW_LIST(struct sw_overview_action) actions; /* in the order to do them; there may be none */

    sw_violations violations;
    SW_LIST(struct sw_broken_rule) broken_rules; /* by name */

    const char *prometheus; /* as in the inputs */
    sw_texts price_sources; /* a phrase for each source that priced a node */

    struct {
        const char *bill, *idle, *plan, *rules; /* each says more about that figure */
    } commands;

    struct sw_arena arena;
};

/* The result borrows from the inputs' analysis and texts. */
SW_MUST_USE struct sw_overview sw_overview_of(const struct sw_overview_inputs *inputs);

void sw_overview_done(struct sw_overview *overview);
#define SW_AUTO_OVERVIEW SW_CLEANUP(sw_overview_done)
