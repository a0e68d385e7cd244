/* recommend.h: how a node's GPUs should be sliced for the workloads seen on it. */
#pragma once

#include "shared/engine/advice/advice.h"

/* Reads all of `node` but its recommendation. Leaves the confidence at 0. */
struct sw_recommendation sw_recommend(const struct sw_node_advice *node,
                                      const struct sw_engine_settings *settings,
                                      struct sw_arena *arena);
