/* pool_inventory.h: the GPU resources that a node would advertise, from its GPUs and its config. */
#pragma once

#include "shared/model/inventory.h"
#include "shared/model/pool_sources.h"

struct sw_pool_config {
    const sw_labels *labels; /* the template's */
    const char *resource;    /* the name that the autoscaler gives the GPUs */
    const sw_gpu_models *models;

    struct sw_node_config node;    /* with the key of whichever device plugin the node runs */
    const sw_labels *mig_profiles; /* Bottlerocket's, or NULL */
};

/* Can we tell which slices the config's MIG layout makes? */
bool sw_pool_layout_is_known(const struct sw_node_config *config);

/* It has no resources if the MIG layout is invalid for these GPUs. The result lives in `arena`. */
struct sw_inventory sw_pool_inventory(const struct sw_gpu_set *gpus,
                                      const struct sw_pool_config *config, struct sw_arena *arena);
