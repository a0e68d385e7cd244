/* inventory.h: works out what a node's GPUs are, and how they are shared, from its labels and its
 * allocatable resources. */
#pragma once

#include "shared/model/dra.h"
#include "shared/model/observed_gpus.h"
#include "shared/model/plugin_evidence.h"
#include "shared/model/settings.h"

/* A GPU resource that a node advertises, such as nvidia.com/gpu or nvidia.com/mig-1g.10gb. */
struct sw_gpu_resource {
    const char *name;
    int64_t count;            /* the most that one pod can get */
    int64_t devices;          /* the GPUs or MIG slices behind it; 0 if unknown */
    int64_t replicas;         /* per device; 0 if unknown */
    enum sw_sharing sharing;  /* read it with sw_resource_sharing() */
    bool sharing_is_guessed;  /* only because the node advertises more than its labels count */
    bool several_replicas_ok; /* GKE's MPS on one GPU adds replicas up, as the user expects */
    const char *mig_profile;  /* empty for a whole GPU */

    /* These are for the devices of ResourceSlices. See dra_inventory.h. */
    bool from_dra;
    const struct sw_claim *class; /* that serves it as an extended resource, or NULL */
};
typedef SW_LIST(struct sw_gpu_resource) sw_gpu_resources;

struct sw_hardware {
    const char *product;              /* without -SHARED or -MIG-...; empty if unknown */
    const struct sw_gpu_model *model; /* NULL if it is not in the catalogue */
    int64_t gpus, gpu_mib;            /* physical GPUs, and the memory of each; 0 if unknown */
    bool mig_disallowed;              /* the node says that it cannot do MIG, whatever its model */
    bool hami;                        /* HAMi, or Volcano's port of it, divides the GPUs */
    bool several_models;              /* the series show other GPUs beside those of `product` */
};

static inline bool sw_supports_mig(const struct sw_hardware *hardware)
{
    return hardware->model && hardware->model->profiles.count > 0 && !hardware->mig_disallowed;
}

/* What the inventory is read from. Every pointer but `models` may be NULL. */
struct sw_inventory_source {
    sw_labels labels;
    const struct sw_node *advertising; /* the version of the node that gives the resources */
    const struct sw_node *describing;  /* the version whose labels or annotations describe GPUs */
    const struct sw_declared_pool *declared;
    struct sw_plugin_evidence plugin;
    const struct sw_observed_gpus *observed;
    const sw_gpu_models *models; /* those that the config adds to the catalogue */
    const sw_renamed_keys *renamed;
    bool has_dra_devices; /* so labels alone are no sign of a device plugin */
};

struct sw_inventory {
    struct sw_hardware hardware;
    sw_gpu_resources resources;
};

/* The result lives in `arena`, and borrows from what `source` points to. */
struct sw_inventory sw_inventory_read(const struct sw_inventory_source *source,
                                      struct sw_arena *arena);

/* Is this one of the labels that GPU feature discovery writes, and may take away for a while? */
bool sw_label_is_discovered(const char *key);

/* Is it one of those, and does it give the GPUs' model, number or sharing? */
bool sw_label_describes_gpus(const char *key);

/* Do the node's own labels or annotations say what its GPUs are? */
bool sw_node_describes_gpus(const struct sw_node *node);
