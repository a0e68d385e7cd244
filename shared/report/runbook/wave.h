/* wave.h: a set of a fleet plan's changes that can be made together. */
#pragma once

#include "shared/engine/planner/fleet_plan.h"

typedef SW_LIST(const struct sw_planned_node *) sw_planned_nodes;

/* Nodes that are added temporarily, because the fleet is too full to change without them. */
struct sw_added_nodes {
    const struct sw_planned_pool *pool;
    const struct sw_node_info *like;
    size_t count;
};

/* A workload whose selectors accept a pool that is unfit for it. */
struct sw_stray {
    const struct sw_planned_workload *workload;
    const struct sw_pod *pod;
    const struct sw_planned_pool *home, *unfit;
    enum sw_unfitness {
        SW_UNFIT_NOT,
        SW_UNFIT_TOO_SMALL, /* or smaller than today's device, where its use is not known */
        SW_UNFIT_SPOT,
    } cause;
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

    sw_planned_nodes borrowed; /* nodes that will go or change, but take pods in this wave */

    /* These are cordoned while the wave's pods move, because one of them could land there. Each
     * will go or change, or is unfit for a workload in `strays`. */
    sw_planned_nodes fenced;
    SW_LIST(const struct sw_node_info *) fenced_added; /* the added nodes that are like these */
    SW_LIST(struct sw_stray) strays;

    /* For SW_WAVE_ADD, those that use the added nodes. Stopping them would do as well. */
    SW_LIST(const struct sw_planned_workload *) to_stop;

    bool lacks_room; /* no order was found that gives all of its pods a place */
};

struct sw_waves {
    SW_LIST(struct sw_wave) all;
    sw_planned_nodes kept_free; /* empty nodes that stay for pods that do not run now */
    size_t added_nodes;
};
