/* consolidation.h: which nodes can go with no manifest changed, kept steady from one plan to the
 * next. NodeTwins, annotations, scores and `report nodes` read this. docs/removable-nodes.md has
 * the rules.
 *
 * It is reference-counted (refcount.h), and borrows nothing, so it can outlive its analysis. */
#pragma once

#include "shared/engine/planner/fleet_plan.h"

/* The leader sets this to "true" on each node that can go. Other instances, the next process and
 * the commands start from it, and so choose the same nodes. */
#define SW_ANNOTATION_REMOVABLE SW_PREFIX "removable"

/* After a pool has needed one of its removable nodes again, it gives up no more nodes for this
 * long. Each further need starts the time afresh. */
#define SW_POOL_HOLD_MINUTES 15

struct sw_node_decision {
    enum sw_node_action action; /* keep or remove */
    const char *reason;
    double monthly_savings; /* NaN if the node has no price */
    bool is_held;           /* its pool has needed it lately */
};

struct sw_consolidation {
    struct sw_map decisions;   /* by node name */
    struct sw_map holds;       /* by pool name */
    bool has_seen_annotations; /* so there is a leader that can write them */
};

struct sw_consolidation_inputs {
    const struct sw_consolidation *last; /* NULL for the first */
    bool is_leader;                      /* so the annotations lag behind `last` */

    enum sw_history_state {
        SW_HISTORY_SETTLED,    /* it is as complete as it will get, or none is configured */
        SW_HISTORY_INCOMPLETE, /* peaks may be missing, so no more nodes go */
        SW_HISTORY_AWAITED,    /* none has been read since the start, so the annotations stand */
    } history;
};

SW_MUST_USE const struct sw_consolidation *
sw_consolidation_new(const struct sw_advice *advice, const struct sw_consolidation_inputs *inputs);

/* The names of the nodes that have the annotation, as `removed_before` takes them. */
struct sw_map sw_nodes_marked_removable(const struct sw_usage *usage, struct sw_arena *arena);

/* NULL for a node that it does not know, and if `consolidation` is NULL. */
const struct sw_node_decision *sw_find_node_decision(const struct sw_consolidation *consolidation,
                                                     const char *name);

static inline bool sw_node_can_go(const struct sw_node_decision *decision)
{
    return decision && decision->action == SW_NODE_REMOVE;
}
