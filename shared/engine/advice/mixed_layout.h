/* mixed_layout.h: a MIG layout that differs from card to card, made to measure for a node's
 * workloads. */
#pragma once

#include "shared/engine/advice/advice.h"

/* The cards that are needed, sliced ones first. A workload that no slice holds gets whole cards. */
sw_card_layouts sw_layout_mixed(const struct sw_gpu_model *model, const sw_stays *stays,
                                struct sw_arena *arena);
