/* mixed_layout.h: a MIG layout that differs from GPU to GPU, with the smallest slice for each of a
 * node's workloads. */
#pragma once

#include "shared/engine/advice/layout_fit.h"
#include "shared/engine/usage/node_profile.h"

struct sw_planned_slice {
    const struct sw_mig_profile *mig_profile;
    const struct sw_workload_profile *workload;
};

/* One GPU, which is cut into slices or kept whole for a workload. */
struct sw_gpu_layout {
    SW_LIST(struct sw_planned_slice) slices;
    const struct sw_workload_profile *whole_for;
};

typedef SW_LIST(struct sw_gpu_layout) sw_gpu_layouts;

/* Returns the GPUs that the workloads that are there now need, sliced ones first. A workload that
 * no slice holds gets whole GPUs. */
sw_gpu_layouts sw_mixed_layout(const struct sw_engine_settings *settings,
                               const struct sw_gpu_model *model, const sw_node_workloads *workloads,
                               struct sw_arena *arena);
