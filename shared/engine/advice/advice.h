/* advice.h: the engine's third stage. It says what to do about each workload and each GPU node. */
#pragma once

#include "shared/engine/advice/recommend.h"

/* Both lists are in the order of the usage's. */
struct sw_advice {
    const struct sw_usage *usage;
    SW_LIST(struct sw_workload_advice) workloads;
    SW_LIST(struct sw_node_advice) nodes;
};

/* The result lives in `arena`, and borrows `costs` and its usage. */
struct sw_advice sw_advice_of(const struct sw_costs *costs, struct sw_arena *arena);

/* NULL for a node without GPUs, or one that is newer than the advice. */
const struct sw_node_advice *sw_find_node_advice(const struct sw_advice *advice, const char *name);
