/* waves.h: puts a fleet plan's changes in an order that leaves no pod without a place.
 *
 * The nodes that go or are resliced are cordoned first. Each wave then does what the free capacity
 * allows at that moment, as sw_pod_fit() judges it. docs/runbook.md explains the order. */
#pragma once

#include "shared/engine/planner/fleet_plan.h"

typedef SW_LIST(const struct sw_planned_node *) sw_planned_nodes;

/* Nodes that are added for the while, because the fleet is too full to change without them. */
struct sw_added_nodes {
    const struct sw_planned_pool *pool;
    const struct sw_node_info *like;
    size_t count;
};

struct sw_wave {
    enum sw_wave_kind {
        SW_WAVE_SCALE_TO_ZERO, /* `workloads` */
        SW_WAVE_RESIZE,        /* `workloads` */
        SW_WAVE_EVICT,         /* `pods`, which are on `nodes` */
        SW_WAVE_DRAIN,         /* `nodes`, which have `pods` by then */
        SW_WAVE_RESLICE,       /* `nodes`, which are empty */
        SW_WAVE_REMOVE,        /* likewise */
        SW_WAVE_ADD,           /* `added` */
        SW_WAVE_REMOVE_ADDED,  /* `added`: all that are there */
    } kind;
    SW_LIST(const struct sw_planned_workload *) workloads;
    sw_planned_nodes nodes;
    sw_pod_list pods; /* as they are today; one that an earlier wave has moved is left out */
    SW_LIST(struct sw_added_nodes) added;

    sw_planned_nodes borrowed; /* cordoned nodes that take pods during this wave */
    bool lacks_room;           /* no order was found that gives all of its pods a place */
};

struct sw_waves {
    SW_LIST(struct sw_wave) all;
    sw_planned_nodes kept_free; /* empty nodes that stay for pods that do not run now */
    size_t added_nodes;
};

/* The result lives in `arena`, and borrows from the plan. `now` is that of the plan's usage. */
struct sw_waves sw_waves_of(const struct sw_fleet_plan *plan, int64_t now, struct sw_arena *arena);
