/* recommend.h: how a node's GPUs should be sliced for the workloads seen on it. */
#pragma once

#include "shared/engine/advice.h"

/* A workload's presence on one node, at its largest. */
struct sw_stay {
    const struct sw_profile *profile;
    int64_t gpus; /* cards, slices or replicas */
    double cards; /* the physical cards that those amount to */
    bool is_there_now;
    double presence; /* 1 if it is; else the share of the node's history that it was there for */
};
typedef SW_LIST(struct sw_stay) sw_stays;

/* Reads all of `node` but its recommendation. Leaves the confidence at 0. */
struct sw_recommendation sw_recommend(const struct sw_node_advice *node, const sw_stays *stays,
                                      const struct sw_engine_settings *settings,
                                      struct sw_arena *arena);
