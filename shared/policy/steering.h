/* steering.h: node affinity that keeps a pod off the nodes that the filter would refuse. It serves
 * clusters whose scheduler does not call the extender. */
#pragma once

#include "shared/policy/policy_input.h"

/* A pod's spec is stored and watched whole, so the list of names must not grow with the cluster. */
#define SW_STEERING_MAX_NAMES 50

/* The NotIn requirements that every term of the pod's required affinity should have. Empty for a
 * pod that may share, that is bound already, or that admission would deny. */
sw_selector_term sw_steering_exclusions(const struct sw_policy_input *input,
                                        struct sw_arena *arena);

/* Those of `exclusions` that `term` does not imply already. */
sw_selector_term sw_steering_missing(const sw_selector_term *exclusions,
                                     const sw_selector_term *term, struct sw_arena *arena);

/* Is `resource` shared, with no label by which steering could exclude the node? */
bool sw_steering_needs_name(const struct sw_cluster_state *cluster, const struct sw_node_info *node,
                            const struct sw_gpu_resource *resource);

/* Is the pool shared, with no label that tells it from nodes with whole GPUs? */
bool sw_steering_misses_pool(const struct sw_cluster_state *cluster,
                             const struct sw_declared_pool *pool);
