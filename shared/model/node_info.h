/* node_info.h: a place where a pod can run, and what its GPUs really are. A host is made from a
 * node, or from a declared pool that has no node at the moment. An object (refcount.h). */
#pragma once

#include "shared/model/inventory.h"

/* How long a GPU node that nothing describes may be waiting for its labels. */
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
    int64_t unknown_until;

    /* Hosts with one fingerprint differ only in size and in the labels named by `own_keys`. */
    unsigned char fingerprint[32];
    sw_texts own_keys;

    /* The versions of the node that last offered GPUs, and that last described them. */
    const struct sw_node *advertising, *describing;
    const struct sw_settings *settings;
};

/* `previous`, which may be NULL, is the host made for this node before. Takes its
 * own references. */
struct sw_node_info *sw_node_info_new(const struct sw_node *node,
                                      const struct sw_node_info *previous,
                                      const struct sw_settings *settings, int64_t now);
struct sw_node_info *sw_node_info_for_pool(const struct sw_declared_pool *pool,
                                           const struct sw_settings *settings);

/* NULL if it does not offer the resource. */
const struct sw_gpu_resource *sw_node_resource(const struct sw_node_info *node, const char *name);

/* An undescribed offer counts as whole once its labels are overdue. */
enum sw_sharing sw_resource_sharing(const struct sw_node_info *node,
                                    const struct sw_gpu_resource *resource, int64_t now);

/* The strongest sharing among its offers. */
enum sw_sharing sw_node_sharing(const struct sw_node_info *node, int64_t now);

/* Its declared pool, else its cloud's, else its instance type or GPU model. */
const char *sw_node_pool_name(const struct sw_node_info *node);

bool sw_node_has_mig(const struct sw_node_info *node);

/* Do they offer the same GPUs, under the same labels but for those that each node has its
 * own of? */
bool sw_node_is_like(const struct sw_node_info *a, const struct sw_node_info *b);

/* The stated memory of a slice of this profile, or of a card for "". NaN if unknown. */
double sw_node_device_mib(const struct sw_node_info *node, const char *mig_profile);

/* Its offer of whole cards, or NULL. */
const struct sw_gpu_resource *sw_node_whole_gpus(const struct sw_node_info *node, int64_t now);

/* The part of a physical card that one unit of the offer holds. */
double sw_resource_gpu_share(const struct sw_node_info *node,
                             const struct sw_gpu_resource *resource);
