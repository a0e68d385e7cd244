/* node_info.h: a node, with the facts that we derive about its GPUs. A declared pool that has no
 * node at the moment gets a node info too. It is reference-counted (refcount.h). */
#pragma once

#include "shared/model/dra_inventory.h"
#include "shared/model/future_nodes.h"

/* An unlabelled GPU node's sharing is unknown for this long, as its labels may be on their way. */
#define SW_UNKNOWN_SECONDS 120

struct sw_node_info {
    struct sw_meta meta;
    const struct sw_node *object;            /* NULL for a pool without nodes */
    const struct sw_declared_pool *declared; /* the pool that it belongs to, or NULL */

    /* The node's labels, with the last known GPU labels while those are missing. */
    sw_labels labels;
    sw_taints taints;
    int64_t cpu_milli, memory_bytes; /* 0 if unknown */
    struct sw_hardware hardware;
    sw_gpu_resources resources;
    struct sw_dra_inventory dra;
    int64_t unknown_until; /* when an unlabelled GPU resource starts to count as whole */

    /* Nodes with the same fingerprint differ only in CPU, memory and the labels in `per_node_keys`.
     */
    unsigned char fingerprint[32];
    sw_texts per_node_keys;

    /* The versions of the node that last advertised GPUs, and that last had GPU labels. */
    const struct sw_node *advertising, *describing;
    const struct sw_observed_gpus *observed; /* NULL until DCGM's series have shown its GPUs */
    const struct sw_settings *settings;

    struct sw_plugin_evidence plugin;

    /* What `dra` borrows from. While the driver restarts, these are the last slices that it had. */
    sw_slice_list slices;
    bool slices_are_away;
    const struct sw_cow_map *device_classes;
};

/* What a node info is derived from, besides the node. The maps are those of a cluster state. */
struct sw_node_context {
    const struct sw_settings *settings;
    const struct sw_cow_map *slices_by_node, *device_classes;
    struct sw_gpu_operator gpu_operator;
};

/* `previous` is the last info made for this node, or NULL. Both take their own references. */
struct sw_node_info *sw_node_info_new(const struct sw_node *node,
                                      const struct sw_node_info *previous,
                                      const struct sw_node_context *context, int64_t now);
struct sw_node_info *sw_node_info_for_pool(const struct sw_declared_pool *pool,
                                           const struct sw_settings *settings);

/* What a container that asks for this resource would get, from the device plugin or through a
 * DeviceClass. NULL if the node does not offer it. */
const struct sw_gpu_resource *sw_node_resource(const struct sw_node_info *node, const char *name);

/* Could it hand out the resource now? With NULL, any GPU. It cannot while its device plugin or its
 * DRA driver restarts. */
bool sw_node_offers_now(const struct sw_node_info *node, const char *resource);

/* How the resource is shared at `now`. An unlabelled one counts as whole after a while. */
enum sw_sharing sw_resource_sharing(const struct sw_node_info *node,
                                    const struct sw_gpu_resource *resource, int64_t now);

/* The strongest sharing among its resources. */
enum sw_sharing sw_node_sharing(const struct sw_node_info *node, int64_t now);

/* Its declared pool, else its cloud's, else its instance type or GPU model. */
const char *sw_node_pool_name(const struct sw_node_info *node);

/* NULL if the node names none. */
const char *sw_node_zone(const struct sw_node_info *node);

/* May an autoscaler add more nodes like this one? */
bool sw_node_is_autoscaled(const struct sw_node_info *node);

bool sw_node_has_mig(const struct sw_node_info *node);

/* Do its GPUs come from the DRA driver alone, and not from a device plugin? */
bool sw_node_is_dra(const struct sw_node_info *node);

/* Is it unlabelled, and does it offer more GPUs than DCGM's series show? Then it may be shared. */
bool sw_node_outnumbers_its_series(const struct sw_node_info *node);

/* Do they have the same GPUs, taints and labels, apart from labels such as the hostname? */
bool sw_nodes_are_equivalent(const struct sw_node_info *a, const struct sw_node_info *b);

/* The stated memory of a slice of this profile, or of a GPU for "". NaN if unknown. */
double sw_node_device_mib(const struct sw_node_info *node, const char *mig_profile);

/* Its resource for whole, unshared GPUs, or NULL. */
const struct sw_gpu_resource *sw_node_whole_gpus(const struct sw_node_info *node, int64_t now);

/* The part of a physical GPU that one unit of the resource holds. */
double sw_resource_gpu_share(const struct sw_node_info *node,
                             const struct sw_gpu_resource *resource);
